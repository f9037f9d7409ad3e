"""A body, and what a record holds in its place when it is kept in the bucket. Everything here is pure.

An object's key has the hour of its first check, a token, and the table key of its owner, which is the delivery, event
or schedule that it was stored for: `2027-01-14T11/q7w2mfz5k3v9x2ma/delivery/pd_abc/-`. So a listing of the bucket is
enough to find an object whose owner was never written. The token starts with a hash of the owner, and ends at random.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

from postdate.contract import jsontext
from postdate.contract.names import digest, letters
from postdate.contract.times import to_datetime
from postdate.server.names import TenantId, tenant_of
from postdate.server.store.keys import SCHEDULES, Key


@dataclass(frozen=True, kw_only=True)
class StoredBody:
    key: str
    size: int
    """Of the body before compression, without the envelope."""
    digest: str
    envelope: str | None = None
    """For a schedule's batch: the JSON object that is sent, with the stored body as its `payload`."""

    def as_sent(self, body: bytes) -> bytes:
        return jsontext.with_member(self.envelope.encode(), "payload", body) if self.envelope else body


@dataclass(frozen=True, kw_only=True)
class HasBody:
    body: bytes = b""
    stored_body: StoredBody | None = None
    """Set in place of `body` when that is kept in the bucket."""

    @property
    def body_key(self) -> str | None:
        return self.stored_body.key if self.stored_body else None

    @property
    def body_digest(self) -> str:
        """The same wherever the body is kept."""
        return self.stored_body.digest if self.stored_body else body_digest(self.body)

    def with_body_of(self, other: "HasBody") -> Self:
        return replace(self, body=other.body, stored_body=other.stored_body)


def body_digest(body: bytes) -> str:
    return letters(hashlib.sha256(body).digest()[:15])


def key_prefix(first_check_at: int) -> str:
    return f"{to_datetime(first_check_at):%Y-%m-%dT%H}/"


def owner_prefix(first_check_at: int, owner: Key) -> str:
    return key_prefix(first_check_at) + digest(*owner)[:8]


def object_key(first_check_at: int, token: str, owner: Key) -> str:
    return f"{owner_prefix(first_check_at, owner)}{token}/{owner.pk.replace('#', '/')}/{owner.sk}"


def owner_of(key: str) -> Key:
    *partition, sort_key = key.split("/")[2:]
    return Key("#".join(partition), sort_key)


def tenant_of_object(key: str) -> TenantId:
    owner = owner_of(key)
    return TenantId(owner.name) if owner.kind == SCHEDULES else tenant_of(owner.name)  # Schedules share a partition.


def is_shared(key: str) -> bool:
    """An event's copies share its object, and so do a schedule's batches."""
    return owner_of(key).kind != "delivery"
