"""Standard Webhooks signatures, the salts of signing secrets, and receipt tokens."""

import base64
import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from postdate.contract.errors import Forbidden
from postdate.contract.names import letters
from postdate.contract.signing_secrets import key_in
from postdate.server.credentials.encryption import Encrypted, decrypt
from postdate.server.hashes import derive
from postdate.server.names import Qualified

MAX_OLD_SECRETS = 4  # How many signatures are sent beside the current one.

Salt = str | Encrypted
"""What a signing secret is derived from or, for one that was imported, the secret itself, encrypted."""


@dataclass(frozen=True, kw_only=True)
class Salts:
    """A signing secret takes both its salt and the master secret, so the table never holds a usable secret."""

    current: Salt
    old: tuple[tuple[Salt, int], ...] = ()
    """Each with the time at which its overlap ends."""

    def in_use(self, now: int) -> list[Salt]:
        return [self.current, *(salt for salt, until in self.old if until > now)]

    def rotated(self, salt: str, overlap_ms: int, now: int) -> "Salts":
        """A new salt that is already in use means that this rotation has been applied."""
        return self if salt in self.in_use(now) else self.with_current(salt, overlap_ms, now)

    def with_current(self, salt: Salt, overlap_ms: int, now: int) -> "Salts":
        # People pass a short overlap after a leak, so it also shortens the overlaps of earlier rotations.
        ends = now + overlap_ms
        old = [(self.current, ends), *((earlier, min(until, ends)) for earlier, until in self.old)]
        still_signing = [(earlier, until) for earlier, until in old if until > now and earlier != salt]
        return Salts(current=salt, old=tuple(still_signing[:MAX_OLD_SECRETS]))


@lru_cache(maxsize=128)
def signing_key(master: bytes, salt: Salt) -> bytes:
    if isinstance(salt, Encrypted):
        return key_in(decrypt(master, salt))
    return derive(master, "signing", salt.encode())


def signature_headers(keys: Iterable[bytes], webhook_id: str, unix_seconds: int, body: bytes) -> dict[str, str]:
    signed = f"{webhook_id}.{unix_seconds}.".encode() + body
    signatures = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
    return {
        "webhook-id": webhook_id,
        "webhook-timestamp": str(unix_seconds),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def receipt_token(master: bytes, delivery_id: Qualified, created_at: int, number: int) -> str:
    """It includes the creation time, so that it does not work on a later delivery that takes the same id."""
    claims = f"{created_at}-{number}"
    return f"{claims}-{letters(derive(master, 'receipt', f'{delivery_id}/{claims}'.encode())[:20])}"


def read_receipt_token(master: bytes, delivery_id: Qualified, token: str) -> tuple[int, int]:
    """The creation time and the attempt number that the token was made for."""
    if parts := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,9})-[a-z2-7]{32}", token):
        created_at, number = int(parts[1]), int(parts[2])
        if hmac.compare_digest(token, receipt_token(master, delivery_id, created_at, number)):
            return created_at, number
    raise bad_receipt_url()


def bad_receipt_url() -> Forbidden:
    return Forbidden(
        "This is not a receipt URL; use the Postdate-Receipt-Url header as it came.", code="bad_receipt_url"
    )
