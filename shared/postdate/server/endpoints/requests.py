"""Between an endpoint's settings and the body of a PUT or a PATCH."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from postdate.contract.errors import Invalid
from postdate.contract.limits import DEFAULT_TIMEOUT_MS
from postdate.contract.masking import has_user
from postdate.contract.requests.auth import AuthInput
from postdate.contract.requests.endpoints import PutEndpoint
from postdate.contract.requests.fields import read
from postdate.contract.requests.messages import RetryInput, check_one_authorization
from postdate.contract.requests.patches import Document, header_key, merged
from postdate.contract.urls import same_origin
from postdate.contract.views.base import as_seconds
from postdate.server.credentials.encryption import Encrypt, Encrypted
from postdate.server.endpoints.record import Auth, Endpoint, EndpointSettings, OAuth2, RateLimit, aws_auth
from postdate.server.endpoints.retry import RetrySettings, without_defaults

_ONLY_FOR_HTTP = ("headers", "auth", "allow_paths", "ca_pem", "public_only")

Reveal = Callable[[Encrypted], object]


def endpoint_settings(given: PutEndpoint, encrypt: Encrypt) -> EndpointSettings:
    given.exactly_one("url", "arn")
    if given.arn and (only_for_http := [name for name in _ONLY_FOR_HTTP if getattr(given, name)]):
        raise Invalid("is for an endpoint with a `url`, and this has an `arn`; leave it out", field=only_for_http[0])
    if given.portal:
        _require_fit_for_portal(given)
    url = given.url or ""
    check_one_authorization(url, given.headers)
    if given.auth and (has_user(url) or "authorization" in map(str.lower, given.headers)):
        raise Invalid("sets Authorization, and so does a header or a user in the URL; keep one of them", field="auth")
    rate = given.rate_limit
    return EndpointSettings(
        url=url,
        arn=given.arn,
        description=given.description or None,
        headers=given.headers,
        auth=_auth(given.auth, url, encrypt) if given.auth else None,
        timeout_ms=given.timeout,
        retry=retry_settings(given.retry),
        topics=tuple(dict.fromkeys(given.topics)),
        rate_limit=RateLimit(count=rate.count, per_ms=rate.per) if rate else None,
        max_concurrency=given.max_concurrency,
        priority=given.priority,
        breaker=given.breaker,
        allow_paths=given.allow_paths,
        ca_pem=given.ca_pem,
        public_only=given.public_only,
        portal=given.portal,
    )


def _require_fit_for_portal(given: PutEndpoint) -> None:
    """A customer chooses its URL, and reads its answers."""
    ruled_out = {"arn": given.arn, "auth": given.auth and given.auth.type == "aws", "allow_paths": given.allow_paths}
    for name, is_given in ruled_out.items():
        if is_given:
            kind = "of type `aws` " if name == "auth" else ""
            raise Invalid(f"{kind}is not for an endpoint with `portal`; leave one of them out", field=name)


def _auth(given: AuthInput, url: str, encrypt: Encrypt) -> Auth:
    if given.type == "aws":
        return aws_auth(url, given.service, given.region)
    return OAuth2(
        type=given.type,
        token_url=given.token_url,
        client_id=given.client_id,
        client_secret=encrypt(given.client_secret),
        scope=given.scope,
        audience=given.audience,
        params={name: encrypt(value) for name, value in sorted(given.params.items())},
    )


def retry_settings(given: RetryInput | None) -> RetrySettings:
    if given is None:
        return RetrySettings()
    return RetrySettings(
        delays_ms=None if given.delays is None else tuple(given.delays),
        max_attempts=given.max_attempts,
        on_status=None if given.on_status is None else tuple(sorted(set(given.on_status))),
        on_unknown=given.on_unknown,
    )


def as_document(settings: EndpointSettings, reveal: Reveal) -> Document:
    """`reveal` gives what stands in the document for each secret."""
    document: Document = _as_json(settings, reveal, is_duration=False)
    return document


def changed_fields(current: EndpointSettings, wanted: EndpointSettings) -> list[str]:
    """Only names come out, such as `headers.X-Token`. Secrets are compared as they are stored."""
    before, after = (as_document(_plain(settings), lambda secret: secret) for settings in (current, wanted))
    # A header whose name changes only in letter case is one change, not a removal and an addition.
    return list({header_key(name): name for name in _differences(before, after)}.values())


def _plain(settings: EndpointSettings) -> EndpointSettings:
    """Spelling out a default is no change. An answer does not show which way it was set, so an export cannot either."""
    timeout_ms = None if settings.timeout_ms == DEFAULT_TIMEOUT_MS else settings.timeout_ms
    return replace(settings, timeout_ms=timeout_ms, retry=without_defaults(settings.retry))


def _as_json(value: Any, reveal: Reveal, *, is_duration: bool) -> Any:
    if isinstance(value, Encrypted):
        return reveal(value)
    if is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {
            name.removesuffix("_ms"): _as_json(member, reveal, is_duration=name.endswith("_ms"))
            for name, member in members.items()
            if member is not None and member != ""
        }
    if isinstance(value, dict):
        return {name: _as_json(member, reveal, is_duration=False) for name, member in value.items()}
    if isinstance(value, tuple):
        return [_as_json(item, reveal, is_duration=is_duration) for item in value]
    return as_seconds(value) if is_duration else value


def _differences(before: Document, after: Document) -> Iterator[str]:
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from (f"{name}.{inner}" for inner in _differences(old, new))
        elif old != new:
            yield name


def patched(endpoint: Endpoint, patch: Document, encrypt: Encrypt, decrypt: Reveal) -> Endpoint:
    """The result passes the same checks as a PUT."""
    current = endpoint.settings
    document = {**as_document(current, decrypt), "managed_by": endpoint.managed_by}
    given = read(PutEndpoint, merged(document, patch))
    wanted = endpoint_settings(given, encrypt)
    if not _same_destination(current, wanted):
        _require_none_kept("url", [*_kept_headers(wanted, patch), *_kept_auth(wanted, patch)])
    old, new = current.auth, wanted.auth
    if isinstance(old, OAuth2) and isinstance(new, OAuth2) and not same_origin(old.token_url, new.token_url):
        _require_none_kept("auth.token_url", _kept_auth(wanted, patch))
    return replace(endpoint, settings=wanted, managed_by=given.managed_by)


def _same_destination(current: EndpointSettings, wanted: EndpointSettings) -> bool:
    """A user and password need no rule: they are part of the URL, which a patch replaces whole."""
    return same_origin(current.url, wanted.url)


def _kept_headers(wanted: EndpointSettings, patch: Document) -> list[str]:
    given = set(map(header_key, patch.get("headers") or ()))
    return [f"headers.{name}" for name in wanted.headers if header_key(name) not in given]


def _kept_auth(wanted: EndpointSettings, patch: Document) -> list[str]:
    """What is left of `auth` that the patch did not give: its secrets or, if it has none, all of it."""
    if wanted.auth is None:
        return []
    given = patch.get("auth") or {}
    if isinstance(wanted.auth, OAuth2):
        given_params = {name.strip() for name in given.get("params") or ()}
        params = [f"auth.params.{name}" for name in wanted.auth.params if name not in given_params]
        return params if "client_secret" in given else ["auth.client_secret", *params]
    return [] if given else ["auth"]


def _require_none_kept(moved: str, kept: list[str]) -> None:
    if kept:
        fix = "give each of them again in this patch, or remove it with null"
        raise Invalid(f"moves to another origin, which would be trusted with {', '.join(kept)}; {fix}", field=moved)
