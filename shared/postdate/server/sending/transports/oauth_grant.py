"""Asking a token URL for a token, with the client credentials grant of RFC 6749, section 4.4.

oauthlib writes the request's body and reads the answer. Our own transport sends it, so the address policy applies.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from postdate.contract.headers import basic_credentials
from postdate.contract.limits import DAY_MS, MINUTE_MS, SECOND_MS
from postdate.server.endpoints.record import OAuth2
from postdate.server.sending import excerpts
from postdate.server.sending.scrubbing import credentials_in
from postdate.server.sending.transports.exchange import Answer, Request, Transport
from postdate.server.sending.webhooks import DEFAULT_HEADERS

_UNSTATED_LIFETIME_MS = 10 * MINUTE_MS  # If the token lapses sooner, the 401 replaces it.
_CLIENT_REFUSED = (400, 401, 403)
_FITS_A_HEADER = re.compile(r"[!-~]+(?: [!-~]+)*")
# Only these codes reach the ledger. Any other text from a token URL might repeat the secret.
_ERROR_CODES = re.compile(
    rb"invalid_(?:request|client|grant|scope|target)|unauthorized_client|unsupported_grant_type|access_denied"
    rb"|temporarily_unavailable|server_error"
)


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    lifetime_ms: int
    credentials: frozenset[str] = field(repr=False)
    """What to mask in the receiver's answers."""
    credentials_in_body: bool
    """How the client authenticated to get it."""


@dataclass(frozen=True)
class NoToken:
    cause: str
    retry_after: str | None = None


def request_token(auth: OAuth2, secret: str, http: Transport, deadline: float, *, body_first: bool) -> Token | NoToken:
    """The standard has clients use HTTP Basic, but many servers want the id and secret in the body. It tries both."""
    causes = []
    for in_body in (body_first, not body_first):
        answer = http.send(_token_request(auth, secret, in_body=in_body), deadline)
        if answer.is_success and (granted := _granted(answer)):
            text, lifetime_ms = granted
            credentials = credentials_in(auth.token_url, {"token": text, "secret": secret})
            return Token(text, lifetime_ms, frozenset(credentials), credentials_in_body=in_body)
        causes.append(_cause(answer))
        if answer.status not in _CLIENT_REFUSED:
            break
    return NoToken("the token URL " + ", then ".join(dict.fromkeys(causes)), answer.headers.get("retry-after"))


def _token_request(auth: OAuth2, secret: str, *, in_body: bool) -> Request:
    # Imported here, so that a stack with no OAuth endpoint starts no slower.
    from oauthlib.oauth2 import BackendApplicationClient

    headers = {**DEFAULT_HEADERS, "Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if not in_body:
        login = basic_credentials(quote(auth.client_id, safe=""), quote(secret, safe=""))
        headers["Authorization"] = f"Basic {login}"
    body = BackendApplicationClient(auth.client_id).prepare_request_body(
        scope=auth.scope, audience=auth.audience, include_client_id=in_body, client_secret=secret if in_body else None
    )
    return Request(method="POST", url=auth.token_url, headers=headers, body=body.encode(), needs_body=True)


def _granted(answer: Answer) -> tuple[str, int] | None:
    """The token and its lifetime, if the answer holds one that can be sent."""
    from oauthlib.oauth2 import OAuth2Error
    from oauthlib.oauth2.rfc6749.parameters import parse_token_response

    try:
        granted = parse_token_response(excerpts.unpacked(answer.body, answer.headers).decode("utf-8-sig"))
    except (OAuth2Error, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None  # oauthlib expects a JSON object, and fails in these ways on other input.
    text, seconds = granted["access_token"], granted.get("expires_in")
    if not (isinstance(text, str) and _FITS_A_HEADER.fullmatch(text)):
        return None
    return text, min(seconds * SECOND_MS, DAY_MS) if seconds else _UNSTATED_LIFETIME_MS


def _cause(answer: Answer) -> str:
    if answer.status is None:
        return f"failed: {answer.error}"
    code = _ERROR_CODES.search(excerpts.unpacked(answer.body, answer.headers))
    detail = f" ({code[0].decode()})" if code else " with no usable access_token" if answer.is_success else ""
    return f"answered {answer.status}{detail}"
