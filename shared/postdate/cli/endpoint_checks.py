"""Checking a row or a schedule in a file against its endpoint, as the server will."""

from dataclasses import dataclass

from postdate.contract.arn_limits import require_carriable
from postdate.contract.aws_names import parse_arn
from postdate.contract.endpoint_rules import require_allowed_path, require_free_headers, require_same_origin
from postdate.contract.enums import BodyKind, Method
from postdate.contract.masking import has_user
from postdate.contract.requests.endpoints import PutEndpoint
from postdate.contract.requests.messages import AddressedInput
from postdate.contract.requests.schedules import PutSchedule
from postdate.contract.views.endpoints import EndpointView


@dataclass(frozen=True)
class _Content:
    method: Method
    headers: dict[str, str]
    body_kind: BodyKind | None
    body: bytes
    check_url: str | None
    path: str | None


def check_against_endpoint(given: AddressedInput, endpoint: PutEndpoint | EndpointView) -> None:
    """Raises Invalid. A masked URL will do, because it keeps its origin and the names in its query."""
    name, url = str(given.endpoint), endpoint.url or ""
    if endpoint.arn:
        body_kind, body = given.body_bytes()
        if body_kind is None and isinstance(given, PutSchedule):  # Its batches still say which run they are of.
            body_kind, body = "payload", b"{}"
        content = _Content(given.method, given.headers, body_kind, body, given.check_url, given.path)
        require_carriable(content, parse_arn(endpoint.arn))
    if not endpoint.portal:  # A customer's header refuses nothing: its value is sent instead.
        implied = ["Authorization"] if endpoint.auth or (url and has_user(url)) else []
        require_free_headers(given.headers, name, {header.lower() for header in (*endpoint.headers, *implied)})
    if given.path and url:
        require_allowed_path(given.path, name, url, allow_paths=endpoint.allow_paths)
    require_same_origin(given.check_url, url)
