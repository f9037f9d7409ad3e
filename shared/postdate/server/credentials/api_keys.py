"""Making, checking and revoking API keys. A caller shows a key's secret, or is an IAM role that has a key."""

import hashlib
import hmac
import re
from contextlib import suppress
from functools import partial

from postdate.contract.aws_names import Role, parse_role_arn, role_of_session
from postdate.contract.errors import Conflict, Forbidden, Invalid, Unauthorized, Unavailable, quoted
from postdate.contract.limits import HOUR_MS
from postdate.contract.names import OWN_PREFIX, derived_id
from postdate.contract.requests.credentials import CreateKey
from postdate.contract.times import format_time
from postdate.server.aws.cache import Cache
from postdate.server.aws.clients import one_try
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.aws.telemetry import Telemetry
from postdate.server.credentials.key_store import ApiKey, KeyStore, KeyUse
from postdate.server.credentials.scopes import Caller, Reach
from postdate.server.credentials.tenants import Tenants
from postdate.server.record import service
from postdate.server.store.table import VersionConflict

_KEY = re.compile(r"(pd_[a-z2-7]{24})_[a-z2-7]{48}")
_ROOT = Caller(scope="admin", key_id="root", name="root")


def hash_key(key: str) -> str:
    """A plain hash is enough for 240 random bits."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def bearer_token(header: str) -> str:
    """From an Authorization header. Empty if it has none."""
    scheme, _, token = header.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def id_of(key: str) -> str | None:
    parts = _KEY.fullmatch(key)
    return parts[1] if parts else None


def id_for(role: Role) -> str:
    """It follows from the role, so a role cannot have two keys."""
    return derived_id("role", *role)


@service
class ApiKeys:
    store: KeyStore
    tenants: Tenants
    secrets: Secrets
    cache: Cache
    telemetry: Telemetry
    clock: Clock
    random: RandomSource

    def new_key(self, given: CreateKey, maker: Caller, account: str | None) -> tuple[ApiKey, str | None]:
        """Gives the record to store, and the secret, which is stored only as a hash. It never exceeds its maker."""
        now = self.clock.now()
        role = parse_role_arn(given.role_arn) if given.role_arn else None
        if role:
            maker.require_whole_stack("Making a key with a `role_arn`")
            if account and role.account != account:
                fix = f"let it assume a role in this one, {account}, and give that role the key"
                raise Invalid(f"is in another account, which API Gateway refuses; {fix}", field="role_arn")
        if given.name and (given.name == _ROOT.name or given.name.startswith(OWN_PREFIX)):
            maker.require_whole_stack("A `name` that would pass for the root key, or for another key's id,")
        expires_at = given.expiry(now) or maker.expires_at
        if expires_at and maker.expires_at and expires_at > maker.expires_at:
            raise Forbidden(
                f"Your key expires at {format_time(maker.expires_at)}, and cannot make one that lasts longer."
            )
        key_id = id_for(role) if role else self.random.new_id()
        secret = None if role else f"{key_id}_{self.random.token(30)}"
        record = ApiKey(
            id=key_id,
            name=given.name,
            scope=given.scope,
            hashed=hash_key(secret) if secret else "",
            created_at=now,
            reach=self._reach(given.tenant, maker),
            role_arn=given.role_arn,
            expires_at=expires_at,
        )
        return record, secret

    def add(self, record: ApiKey) -> None:
        for _ in self.store.table.tries():
            with suppress(VersionConflict):
                self.store.save(record)
                return
            if self.store.get(record.id):
                break
        raise Conflict(f"has the key {record.id} already; revoke that first", field="role_arn", code="role_has_key")

    def revoke(self, record: ApiKey) -> None:
        for _ in self.store.table.tries():
            try:
                self.store.delete(record)
                break
            except VersionConflict:
                if self.store.get(record.id) != record:  # It is gone already.
                    break
        self.cache.forget(f"key:{record.id}")

    def holder_of(self, header: str) -> Caller:
        """Who holds the key in an Authorization header."""
        if not (key := bearer_token(header)):
            raise Unauthorized("Send your API key in the header `Authorization: Bearer KEY`.")
        if hmac.compare_digest(hash_key(key), hash_key(self.secrets.root_key())):
            return _ROOT
        if (record := self._cached(id_of(key))) and hmac.compare_digest(record.hashed, hash_key(key)):
            return self._caller(record)
        raise Unauthorized("The API key is wrong or has been revoked; check the Authorization header.")

    def exists(self, key_id: str) -> bool:
        return key_id == _ROOT.key_id or self._cached(key_id) is not None

    def iam_caller(self, arn: str) -> Caller:
        """`arn` is that of a caller whose signature API Gateway has checked."""
        if (role := role_of_session(arn)) is None:
            raise Unauthorized(f"{quoted(arn)} has not assumed a role; call as a role that has a key.")
        if record := self._cached(id_for(role)):
            return self._caller(record)
        raise Unauthorized(f"The role {role.name} of account {role.account} has no key; make one with its `role_arn`.")

    def _reach(self, text: str | None, maker: Caller) -> Reach:
        if text and not text.endswith("*"):
            maker.require_tenant(text)
            return Reach(tenant=self.tenants.id_of(text))
        reach = Reach(prefix=text and text.removesuffix("*"))
        if not maker.reach.includes(reach):
            fix = "give a `tenant` within that"
            raise Forbidden(f"Your key is for `{maker.reach.text}`, and cannot make one that reaches further; {fix}.")
        return reach

    def _cached(self, key_id: str | None) -> ApiKey | None:
        return self.cache.get(f"key:{key_id}", lambda: self.store.get(key_id)) if key_id else None

    def _caller(self, key: ApiKey) -> Caller:
        now = self.clock.now()
        if key.expires_at and now >= key.expires_at:
            raise Unauthorized(f"The API key expired at {format_time(key.expires_at)}; use a new one.")
        if key.reach.tenant and not self.tenants.is_active(key.reach.tenant):
            raise Unauthorized(f"The API key was for the tenant {key.reach.text}, which has been deleted.")
        use = KeyUse(key_id=key.id, key_version=key.version, hour=now - now % HOUR_MS)
        self.cache.get(f"use:{key.id}:{key.version}:{use.hour}", partial(self._note, use), HOUR_MS)
        return Caller(
            scope=key.scope, key_id=key.id, name=key.name or key.id, reach=key.reach, expires_at=key.expires_at
        )

    def _note(self, use: KeyUse) -> KeyUse | None:
        """A request does not fail for this. The next one tries again."""
        try:
            with one_try():
                self.store.table.commit(self.store.uses.overwrite(use))
        except Unavailable as error:
            self.telemetry.log_error("key_use_not_noted", error, key=use.key_id)
            return None
        return use
