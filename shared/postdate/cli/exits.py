"""How a command ends: one line that says why, and a code for scripts."""

from enum import IntEnum

from postdate import client
from postdate.cli import output


class ExitCode(IntEnum):
    FAILED = 1
    USAGE = 2
    NOT_FOUND = 3
    CONFLICT = 4
    NOT_ALLOWED = 5
    UNAVAILABLE = 6


class CommandError(client.PostdateError):
    """An error that the command line itself finds, with the exit code for it."""

    def __init__(self, message: str, exit_code: ExitCode) -> None:
        super().__init__(message)
        self.exit_code, self.code = exit_code, exit_code.name.lower()


_CODES: dict[ExitCode, tuple[type[client.PostdateError], ...]] = {
    ExitCode.USAGE: (client.NotConfigured, client.InvalidArgument, client.InvalidRequest),
    ExitCode.NOT_FOUND: (client.NotFound,),
    ExitCode.CONFLICT: (client.Conflict,),
    ExitCode.NOT_ALLOWED: (client.Unauthorized, client.Forbidden),
    ExitCode.UNAVAILABLE: (client.Unreachable, client.Unavailable),
}
# The API's messages name JSON fields and headers. Here the same advice must name options.
_AS_FLAGS = {
    'set "ignore_expiry": true': "pass --ignore-expiry",
    "set AWS_REGION": "pass --region",
    "with `?tenant=`": "with --tenant",
    "`?tenant=*`": "--tenant '*'",
    "give a `tenant`": "pass a --tenant",
    "set `timezone`": "pass --timezone",
    "check the Authorization header": "check POSTDATE_API_KEY",
    "send it as the Idempotency-Key header": "pass it as --idempotency-key",
}


def exit_code(error: client.PostdateError) -> ExitCode:
    if isinstance(error, CommandError):
        return error.exit_code
    return next((code for code, kinds in _CODES.items() if isinstance(error, kinds)), ExitCode.FAILED)


def explanation(error: client.PostdateError) -> str:
    text = " ".join([str(error), *getattr(error, "__notes__", ())])
    for in_json, as_flag in _AS_FLAGS.items():
        text = text.replace(in_json, as_flag)
    return text


def explain(error: client.PostdateError, *, as_json: bool) -> None:
    if as_json:
        output.print_json({"error": {"code": error.code, "detail": explanation(error)}}, stderr=True)
    else:
        output.error(explanation(error))
