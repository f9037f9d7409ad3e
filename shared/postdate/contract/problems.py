"""Turning an error into the status and the problem document that the API answers with."""

from http import HTTPStatus

from postdate.contract import errors
from postdate.contract.limits import PORTAL_REPEAT_MS, SECOND_MS
from postdate.contract.views.base import ProblemView

PROBLEM_TYPE = "application/problem+json"
STATUSES: dict[type[errors.Problem], int] = {
    errors.Unreadable: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.WrongMethod: 405,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.TooSoon: 429,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(PORTAL_REPEAT_MS // SECOND_MS)},
    503: {"Retry-After": "1"},
}


def describe(problem: errors.Problem) -> ProblemView:
    status = next((status for kind, status in STATUSES.items() if isinstance(problem, kind)), 500)
    return ProblemView(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        code=problem.code,
        detail=_encodable(problem.detail),
        field=problem.field and _encodable(problem.field),
    )


def headers_for(view: ProblemView) -> dict[str, str]:
    return _HEADERS.get(view.status, {})


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
