"""Cursors that only work with the request, and so the tenant, that they were given out for.

Their check is a keyed hash. A bulk action's cursor says where it reads next, so nobody may be able to write one.
"""

import base64
import hmac
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

from postdate.contract.errors import bad_cursor
from postdate.contract.names import letters
from postdate.server.aws.secrets import Secrets
from postdate.server.hashes import derive
from postdate.server.record import codec, service

_ValueT = TypeVar("_ValueT")


@service
class CursorCodec:
    secrets: Secrets

    def encode(self, request: object, *values: str | int | None) -> str:
        """`request` stands for all that has to be the same when the cursor comes back."""
        text = json.dumps([*values, self._check(request, values)], separators=(",", ":"))
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    def decode(self, request: object, cursor: str, shape: type[_ValueT]) -> _ValueT:
        with suppress(ValueError, TypeError, RecursionError):
            *values, check = json.loads(base64.urlsafe_b64decode(cursor + "=="))
            if hmac.compare_digest(check, self._check(request, values)):
                return codec(shape).validate_python(tuple(values), strict=True)
        raise bad_cursor()

    def _check(self, request: object, values: Sequence[Any]) -> str:
        return letters(derive(self.secrets.master(), "cursor", json.dumps([repr(request), *values]).encode())[:10])
