"""The secret that signs a tenant's deliveries to a bare URL, and its callbacks. That of `default` is the stack's."""

from dataclasses import dataclass, replace

from postdate.contract.signing_secrets import secret_text
from postdate.server.aws.cache import Cache
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.credentials.signing import Salts, signing_key
from postdate.server.credentials.tenants import Tenants
from postdate.server.names import TenantId
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.keys import Key
from postdate.server.store.records import Store

_CACHE_NAME = "signing"
_FIRST_SALTS = Salts(current="stack")


@dataclass(frozen=True, kw_only=True)
class StackSigning(Record):
    """For `default`. Any other tenant has its salts in its own record."""

    salts: Salts = _FIRST_SALTS


class SigningStore(Store[StackSigning]):
    record_type = StackSigning
    format_version = 1

    def key(self, record: StackSigning) -> Key:
        return keys.SIGNING_SALTS

    def get(self) -> StackSigning:
        return self._get(keys.SIGNING_SALTS) or StackSigning()


@service
class TenantSecrets:
    store: SigningStore
    tenants: Tenants
    secrets: Secrets
    cache: Cache
    clock: Clock
    random: RandomSource

    def cached_salts(self, tenant: TenantId) -> Salts:
        return (self.tenants.find(tenant) if tenant else self.cache.get(_CACHE_NAME, self.store.get)).salts

    def read(self, tenant: TenantId) -> str:
        salts = (self.tenants.read(tenant) if tenant else self.store.get()).salts
        return secret_text(signing_key(self.secrets.master(), salts.current))

    def rotate(self, tenant: TenantId, overlap_ms: int) -> str:
        """Workers cache the salts. The caller gets the new secret only when every worker signs with it."""
        master, salt = self.secrets.master(), self.random.token(15)

        def rotated(salts: Salts) -> Salts:
            return salts.rotated(salt, overlap_ms, self.clock.now())

        if tenant:
            self.tenants.change_salts(tenant, rotated)
        else:
            self.store.change(self.store.get, lambda stack: replace(stack, salts=rotated(stack.salts)))
            self.cache.expire_everywhere(_CACHE_NAME)
        return secret_text(signing_key(master, salt))
