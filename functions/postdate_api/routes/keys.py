"""API keys, and the signing secret for bare URLs."""

from postdate.contract.errors import Invalid, NotFound
from postdate.contract.requests.credentials import CreateKey, Rotate
from postdate.contract.requests.paging import Paging
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.contract.views.credentials import KeyPage, KeyView, SecretView
from postdate.server.credentials.key_store import ApiKey
from postdate.server.credentials.scopes import Reach
from postdate.server.credentials.views import key_view
from postdate.server.names import DEFAULT, tenant_name
from postdate_api.access import same_tenant
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("POST", "/v1/keys", "admin", {201: KeyView}, tenancy="filter")
def create_key(call: Call, body: CreateKey) -> Reply:
    """Make an API key, within the reach and lifetime of your own. It is shown this once."""
    if call.caller.reach.tenant and body.tenant:
        call.caller.require_tenant(body.tenant)  # A 403, before it is found to differ from the key's own tenant.
    tenant = same_tenant(None if call.selected is None else tenant_name(call.selected), body.tenant)
    if tenant == DEFAULT_TENANT:
        raise Invalid("cannot be `default`; only a key with no `tenant` reaches that", field="tenant")
    record, secret = call.app.api_keys.new_key(body.model_copy(update={"tenant": tenant}), call.caller, call.account)
    with call.audited_in("create_key", record.reach.text, record.id):
        call.app.api_keys.add(record)
    view = key_view(record, None)
    return reply(view.model_copy(update={"key": secret}) if secret else view, 201)


@routes.add("GET", "/v1/keys", "admin", {200: KeyPage}, tenancy="filter")
def list_keys(call: Call, query: Paging) -> Reply:
    """List the API keys within your reach, other than the root key."""
    store, within = call.app.api_keys.store, _within(call)
    records, last = store.page(within, call.after(("keys", within), query), query.limit)
    used_at = store.uses.hours_of(records)
    items = [key_view(record, used_at.get(record.id)) for record in records if _is_selected(call, record)]
    return reply(KeyPage(items=items, cursor=call.cursor(("keys", within), last)))


@routes.add("DELETE", "/v1/keys/{id}", "admin", {200: KeyView}, tenancy="filter")
def revoke_key(call: Call, id: str) -> Reply:
    """Revoke an API key."""
    record = call.app.api_keys.store.get(id)
    if record is None or not _is_selected(call, record):
        raise NotFound(f"There is no key {id}; list the keys to find its id.")
    used_at = call.app.api_keys.store.uses.hours_of([record])
    with call.audited_in("revoke_key", record.reach.text, id):
        call.app.api_keys.revoke(record)
    return reply(key_view(record, used_at.get(id)))


@routes.add("GET", "/v1/signing-secret", "admin", {200: SecretView})
def get_signing_secret(call: Call) -> Reply:
    """Read the secret that signs the tenant's deliveries to a bare URL, and callbacks."""
    with call.audited("read_signing_secret", None):
        return reply(SecretView(secret=call.app.tenant_secrets.read(call.tenant)))


@routes.add("POST", "/v1/signing-secret/rotate", "admin", {200: SecretView})
def rotate_signing_secret(call: Call, body: Rotate) -> Reply:
    """Make a new signing secret. The answer waits, about 10 seconds, until every worker signs with it."""
    with call.audited("change_stack_secret", None):
        return reply(SecretView(secret=call.app.tenant_secrets.rotate(call.tenant, body.overlap_ms())))


def _within(call: Call) -> Reach:
    return Reach(tenant=call.selected) if call.selected else call.caller.reach


def _is_selected(call: Call, key: ApiKey) -> bool:
    """The keys of `default` are those of the whole stack, since no other reaches it."""
    return key.reach.is_whole_stack if call.selected == DEFAULT else _within(call).includes(key.reach)
