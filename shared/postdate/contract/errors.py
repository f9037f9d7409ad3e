"""Why a request was refused. The API maps each type to a status; `code` is stable for programs."""

from postdate.contract.text import printable


class Problem(Exception):
    code: str

    def __init__(self, detail: str, *, code: str | None = None, field: str | None = None) -> None:
        self.detail = f"{field}: {detail}" if field else detail
        self.code = code or self.code
        self.field = field
        super().__init__(self.detail)


class Unreadable(Problem):
    code = "unreadable_request"


class Unauthorized(Problem):
    code = "unauthorized"


class Forbidden(Problem):
    code = "forbidden"


class NotFound(Problem):
    code = "not_found"


class WrongMethod(Problem):
    code = "method_not_allowed"


class Conflict(Problem):
    code = "conflict"


class TooLarge(Problem):
    code = "too_large"


class Invalid(Problem):
    code = "invalid_request"


class TooSoon(Problem):
    code = "too_soon"


class Unavailable(Problem):
    code = "unavailable"


class Bug(Problem):
    code = "internal_error"


def bad_cursor() -> Invalid:
    return Invalid("is not one that this request gave out; start again without it", field="cursor")


def quoted(text: object) -> str:
    """A caller's input, shortened and escaped so that an error message can repeat it."""
    shown = str(text)
    return repr(shown if len(shown) <= 80 else shown[:77] + "...")


def field_name(name: object) -> str:
    """A field name that a caller made up, shortened and escaped so that it can be a problem's `field`."""
    return printable(str(name)[:80]) or '""'


NOT_TRIED_IN_ORDER = "An earlier delivery with this order key was not stored; send both again, in the same order."
