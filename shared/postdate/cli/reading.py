"""Reading what people type, and the files that they name."""

import re
import sys
from pathlib import Path
from typing import Any

from postdate.cli.exits import Code, Stop
from postdate.model import jsontext
from postdate.model.errors import Problem, quoted


def file_bytes(name: str, flag: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).expanduser().read_bytes()
    except OSError as error:
        raise Stop(f"{flag}: cannot read {quoted(name)}: {error.strerror}.", Code.USAGE) from None


def json_value(text: str, flag: str) -> Any:
    """JSON itself, or @FILE, or @- for standard input."""
    if text.startswith("@"):
        return _parse(_file_text(text[1:], flag), f"{flag}: {quoted(text[1:])}")
    return _parse(text, flag)


def json_objects(name: str, flag: str) -> list[tuple[str, dict[str, Any]]]:
    """From a file with one object to a line, or one array. Each comes with its place, for messages."""
    text = _file_text(name, flag)
    if text.lstrip().startswith("["):
        found = [(f"item {number}", item) for number, item in enumerate(_parse(text, f"{flag}: {quoted(name)}"), 1)]
    else:
        lines = [(f"line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        found = [(place, _parse(line, f"{flag}: {place}")) for place, line in lines]
    for place, item in found:
        if not isinstance(item, dict):
            raise Stop(f"{flag}: {place} is not a JSON object; give one delivery to a line.", Code.USAGE)
    return found


def headers(lines: list[str] | None) -> dict[str, str] | None:
    """As curl takes them: `Name: value`, or @FILE with one to a line, which keeps a token out of the history."""
    named: dict[str, str] = {}
    for given in lines or ():
        is_file = given.startswith("@")
        for line in filter(str.strip, _file_text(given[1:], "--header").splitlines()) if is_file else [given]:
            name, colon, value = map(str.strip, line.partition(":"))
            if not colon:  # The line is not repeated, as it may be a credential.
                raise Stop("--header: write each as 'Name: value'.", Code.USAGE)
            if name.lower() in map(str.lower, named):
                raise Stop(f"--header: {quoted(name)} is given twice; keep one.", Code.USAGE)
            named[name] = value
    return named or None


def listed(values: list[str] | None) -> list[str] | None:
    """From an option that may be repeated, or hold several values with commas between."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()] if values else None


def ids(arguments: list[str]) -> list[str]:
    """A `-` stands for the ids on standard input."""
    found: list[str] = []
    for argument in arguments:
        found += re.findall(r'[^\s,"]+', _file_text("-", "ID")) if argument == "-" else [argument]
    return list(dict.fromkeys(found))


def _file_text(name: str, flag: str) -> str:
    try:
        return file_bytes(name, flag).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Stop(f"{flag}: {quoted(name)} is not UTF-8; save it as UTF-8.", Code.USAGE) from None


def _parse(text: str, subject: str) -> Any:
    try:
        return jsontext.loads(text.encode(errors="surrogateescape"))
    except Problem as problem:
        about_body = problem.detail.startswith("The request body")
        detail = problem.detail.replace("The request body", subject) if about_body else f"{subject}: {problem.detail}"
        raise Stop(detail, Code.USAGE) from None
