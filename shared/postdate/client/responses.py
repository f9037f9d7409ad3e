"""Turns the API's response into a view, or into the error that it reports."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from postdate.client.errors import ApiError, Unreachable, refusal
from postdate.contract.jsontext import Number
from postdate.contract.views.base import ProblemView, View

ViewT = TypeVar("ViewT", bound=View)

_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/[0-9]+/(?P<region>[^/]+)/")


def decode(view: type[ViewT], response: httpx.Response) -> ViewT:
    try:
        document = json.loads(response.content, parse_float=Number, parse_int=_integer)
        return keeping_new_values(view, document)
    except (ValueError, LookupError, RecursionError):
        place = origin(response.request.url)
        raise Unreachable(
            f"{place} answered {response.status_code}, but not as Postdate does;"
            " check the URL, and that the stack is not older than this client."
        ) from None


def error_in(response: httpx.Response) -> ApiError:
    with suppress(ValidationError):
        return refusal(ProblemView.model_validate_json(response.content))
    # Not a problem document, so it came from API Gateway, a proxy or some other site.
    status, phrase = response.status_code, httpx.codes.get_reason_phrase(response.status_code)
    fix = "try again later" if status == 429 or status >= 500 else "check that this is Postdate's URL"
    if status == 403 and (signed := _SIGNATURE.match(response.request.headers.get("authorization", ""))):
        # The gateway's own text is left out: it is only "Forbidden", or else may repeat the session's token.
        fix = (
            "API Gateway refused the caller, so check that the role is allowed execute-api:Invoke on this API's /iam"
            f" routes, that its credentials have not expired, that the stack is in {signed['region']},"
            " and this machine's clock"
        )
    detail = f"{origin(response.request.url)} answered {status} {phrase}; {fix}."
    return refusal(ProblemView(type="about:blank", title=phrase, status=status, code=f"http_{status}", detail=detail))


def origin(url: httpx.URL) -> str:
    """The scheme and host, for messages. The path is left out, because a receipt URL's path is a credential."""
    return f"{url.scheme}://{url.netloc.decode()}"


def _integer(text: str) -> int | Number:
    """`int` would refuse a very long number, and lose the sign of -0."""
    return Number(text) if text == "-0" else int(Decimal(text))


def keeping_new_values(view: type[ViewT], document: Any) -> ViewT:
    """A newer server may have more fields, which are dropped, and more states or reasons, which are kept.

    pydantic refuses a value that a Literal does not list, so each such value is swapped for a listed one while the
    answer is validated, and put back afterwards.
    """
    try:
        return view.model_validate(document)
    except ValidationError as invalid:
        errors = invalid.errors()
    unlisted = [error for error in errors if error["type"] == "literal_error" and isinstance(error["input"], str)]
    for error in unlisted:
        listed_value = error["ctx"]["expected"].split("'")[1]  # The first of "'a', 'b' or 'c'".
        _set_at(document, error["loc"], listed_value)
    validated = view.model_validate(document)
    for error in unlisted:
        _set_at(validated, error["loc"], error["input"])
    return validated


def _set_at(container: Any, location: tuple[int | str, ...], value: object) -> None:
    """Sets a value deep inside views, dicts and lists, without validating it."""
    members: Any = vars(container) if isinstance(container, View) else container
    if len(location) == 1:
        members[location[0]] = value
    else:
        _set_at(members[location[0]], location[1:], value)
