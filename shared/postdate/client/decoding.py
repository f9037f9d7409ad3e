"""From an answer to a view, or to the error that it stands for."""

import json
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from postdate.client.errors import ApiError, Unreachable, refusal
from postdate.model.jsontext import Number
from postdate.model.wire.views import ProblemView, View

ViewT = TypeVar("ViewT", bound=View)


def decode(view: type[ViewT], response: httpx.Response) -> ViewT:
    try:
        document = json.loads(response.content, parse_float=Number, parse_int=lambda text: int(Decimal(text)))
        return _validate(view, document)
    except (ValueError, RecursionError):
        place = origin(response.request.url)
        raise Unreachable(
            f"{place} answered {response.status_code}, but not as Postdate does; check the URL."
        ) from None


def error_in(response: httpx.Response) -> ApiError:
    with suppress(ValidationError):
        return refusal(ProblemView.model_validate_json(response.content))
    # From something in front of the API function, or in its place.
    status, phrase = response.status_code, httpx.codes.get_reason_phrase(response.status_code)
    fix = "try again later" if status == 429 or status >= 500 else "check that this is Postdate's URL"
    detail = f"{origin(response.request.url)} answered {status} {phrase}; {fix}."
    return refusal(ProblemView(type="about:blank", title=phrase, status=status, code=f"http_{status}", detail=detail))


def origin(url: httpx.URL) -> str:
    """Without the path, which in a receipt URL is a credential."""
    return f"{url.scheme}://{url.netloc.decode()}"


def _validate(view: type[ViewT], document: Any) -> ViewT:
    """A newer server may have more fields, which are dropped, and more states or reasons, which are kept."""
    try:
        return view.model_validate(document)
    except ValidationError as invalid:
        new_words = invalid.errors()
        if any(error["type"] != "literal_error" or not isinstance(error["input"], str) for error in new_words):
            raise
    for error in new_words:
        known_word = error["ctx"]["expected"].split("'")[1]
        reduce(getitem, error["loc"][:-1], document)[error["loc"][-1]] = known_word
    read = view.model_validate(document)
    for error in new_words:
        holder: Any = read
        for step in error["loc"][:-1]:
            holder = _members(holder)[step]
        _members(holder)[error["loc"][-1]] = error["input"]
    return read


def _members(holder: Any) -> Any:
    return vars(holder) if isinstance(holder, View) else holder
