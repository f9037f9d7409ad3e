"""Making, checking and revoking API keys."""

import hmac

from postdate.contract.enums import Scope
from postdate.contract.errors import Forbidden, NotFound, Unauthorized
from postdate.server.aws.cache import Cache
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.credentials.keys import ApiKey, Caller, covers, hash_key, id_of
from postdate.server.credentials.store import KeyStore
from postdate.server.service import service


@service
class ApiKeys:
    keys: KeyStore
    secrets: Secrets
    cache: Cache
    clock: Clock
    random: RandomSource

    def create(self, scope: Scope, name: str | None) -> tuple[ApiKey, str]:
        """Gives the record, and the key itself, of which only a hash is stored."""
        key_id = self.random.new_id()
        key = f"{key_id}_{self.random.token(30)}"
        record = ApiKey(id=key_id, name=name, scope=scope, hashed=hash_key(key), created_at=self.clock.now())
        return self.keys.save(record), key

    def authorize(self, header: str, needed: Scope) -> Caller:
        """Who holds the key in an Authorization header. Raises unless the key's scope covers `needed`."""
        scheme, _, key = header.strip().partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise Unauthorized("Send your API key in the header `Authorization: Bearer KEY`.")
        caller = self._holder_of(key.strip())
        if not covers(caller.scope, needed):
            raise Forbidden(f"This needs a key with the scope `{needed}`, and yours has `{caller.scope}`.")
        return caller

    def revoke(self, key_id: str) -> ApiKey:
        record = self.keys.get(key_id)
        if record is None:
            raise NotFound(f"There is no key {key_id}; list the keys to find its id.")
        self.keys.delete(key_id)
        self.cache.forget(f"key:{key_id}")
        return record

    def _holder_of(self, key: str) -> Caller:
        if hmac.compare_digest(hash_key(key), hash_key(self.secrets.root_key())):
            return Caller("admin", "root")
        if key_id := id_of(key):
            record = self.cache.get(f"key:{key_id}", lambda: self.keys.get(key_id))
            if record and record.matches(key):
                return Caller(record.scope, record.name or record.id)
        raise Unauthorized("The API key is wrong or has been revoked; check the Authorization header.")
