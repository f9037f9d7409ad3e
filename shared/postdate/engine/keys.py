"""Making, checking and revoking API keys."""

import hmac

from postdate.app import App
from postdate.model.errors import Forbidden, NotFound, Unauthorized
from postdate.model.keys import ApiKey, Scope, covers, hash_key, id_of


def create(app: App, scope: Scope, name: str | None) -> tuple[ApiKey, str]:
    key_id = app.chance.new_id()
    key = f"{key_id}_{app.chance.token(30)}"
    record = ApiKey(id=key_id, name=name, scope=scope, hashed=hash_key(key), created_at=app.clock.now())
    return app.keys.save(record), key


def authorize(app: App, header: str, needed: Scope) -> Scope:
    """The scope of the key in an Authorization header, if that is enough."""
    scheme, _, key = header.strip().partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthorized("Send your API key in the header `Authorization: Bearer KEY`.")
    scope = _scope_of(app, key.strip())
    if not covers(scope, needed):
        raise Forbidden(f"This needs a key with the scope `{needed}`, and yours has `{scope}`.")
    return scope


def _scope_of(app: App, key: str) -> Scope:
    if hmac.compare_digest(hash_key(key), hash_key(app.secrets.root_key())):
        return "admin"
    if key_id := id_of(key):
        record = app.cache.get(f"key:{key_id}", lambda: app.keys.get(key_id))
        if record and record.matches(key):
            return record.scope
    raise Unauthorized("The API key is wrong or has been revoked; check the Authorization header.")


def revoke(app: App, key_id: str) -> ApiKey:
    record = app.keys.get(key_id)
    if record is None:
        raise NotFound(f"There is no key {key_id}; list the keys to find its id.")
    app.keys.delete(key_id)
    app.cache.forget(f"key:{key_id}")
    return record
