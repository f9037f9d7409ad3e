"""API keys, and the stack's signing secret."""

from postdate.engine import keys, signing_secrets
from postdate.model.wire import present
from postdate.model.wire.control import CreateKey, Paging, Rotate
from postdate.model.wire.views import KeyPage, KeyView, SecretView
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("POST", "/v1/keys", "admin", {201: KeyView})
def create_key(call: Call, body: CreateKey) -> Reply:
    """Make an API key. It is shown this once."""
    record, key = keys.create(call.app, body.scope, body.name)
    return reply(present.key(record).model_copy(update={"key": key}), 201)


@routes.add("GET", "/v1/keys", "admin", {200: KeyPage})
def list_keys(call: Call, query: Paging) -> Reply:
    """List API keys, other than the root key."""
    records, cursor = call.app.keys.page(query.after_name(), query.limit)
    return reply(KeyPage(items=[present.key(record) for record in records], cursor=cursor))


@routes.add("DELETE", "/v1/keys/{id}", "admin", {200: KeyView})
def revoke_key(call: Call, id: str) -> Reply:
    """Revoke an API key."""
    return reply(present.key(keys.revoke(call.app, id)))


@routes.add("GET", "/v1/signing-secret", "admin", {200: SecretView})
def get_signing_secret(call: Call) -> Reply:
    """Read the secret that signs deliveries to a bare URL, and callbacks."""
    return reply(SecretView(secret=signing_secrets.read(call.app, None)))


@routes.add("POST", "/v1/signing-secret/rotate", "admin", {200: SecretView})
def rotate_signing_secret(call: Call, body: Rotate) -> Reply:
    """Make a new signing secret. The answer waits, about 10 seconds, until every worker signs with it."""
    return reply(SecretView(secret=signing_secrets.rotate(call.app, None, body.overlap_ms())))
