"""Writing to the terminal. Every string passes through `plain`, which escapes control characters in it."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from postdate.client.arguments import payload_json
from postdate.contract import jsontext
from postdate.contract.text import printable
from postdate.contract.views.base import View
from postdate.contract.views.deliveries import MessageView

Cell = Text | str | int | None

_UNBOUNDED = 100_000
_NARROWEST = 12
_GAP = "  "
_COLOURS = {
    "green": ("healthy", "delivered", "accepted", "active", "succeeded", "complete", "ok"),
    "red": ("failing", "dead", "permanent", "disabled", "failed", "missed"),
    "yellow": ("held", "transient", "unknown", "paused", "deleting", "partial", "skipped"),
    "cyan": ("scheduled", "sending", "awaiting_receipt", "running", "waiting"),
    "dim": ("cancelled",),
}


def plain(cell: Cell, style: str = "") -> Text:
    return cell if isinstance(cell, Text) else Text(printable("" if cell is None else str(cell)), style)


def joined(*cells: Cell, by: str = " ") -> Text:
    return Text(by).join(plain(cell) for cell in cells if cell is not None and cell != "")


def state(word: str) -> Text:
    return plain(word, next((colour for colour, words in _COLOURS.items() if word in words), ""))


def say(*cells: Cell) -> None:
    """Prints one line on standard output. It is never wrapped, so that it can be copied."""
    _console().print(joined(*cells), soft_wrap=True)


def hint(text: str) -> None:
    """Prints advice on standard error, where it stays out of a pipe."""
    _console(stderr=True).print(plain(text, "dim"), soft_wrap=True)


def error(text: str) -> None:
    _console(stderr=True).print(joined(plain("Error:", "bold red"), text), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]], *, may_shorten: Sequence[str] = ()) -> None:
    """Empty columns are left out. On a narrow terminal only those in `may_shorten` are cut, so ids stay whole.

    rich's Table would squeeze columns to nothing instead of dropping them, and then cut the ids too.
    """
    console = _console()
    columns = {
        heading: [plain(heading.upper(), "bold"), *map(plain, cells)]
        for heading, *cells in zip(headings, *rows, strict=True)
        if any(map(plain, cells))
    }
    widths = {heading: max(cell.cell_len for cell in cells) for heading, cells in columns.items()}
    widths = _fitted(widths, [heading for heading in may_shorten if heading in widths], console.width)
    for row in zip(*(columns[heading] for heading in widths), strict=True):
        for cell, width in zip(row, widths.values(), strict=True):
            cell.truncate(width, overflow="ellipsis", pad=True)
        line = Text(_GAP).join(row)
        line.rstrip()
        console.print(line, soft_wrap=True)


def details(fields: Mapping[str, Cell]) -> None:
    """Prints a label and a value on each line, leaving out the empty values."""
    shown = {label: plain(cell) for label, cell in fields.items() if plain(cell)}
    for label, text in shown.items():
        say(plain(label.ljust(max(map(len, shown)) + 1), "dim"), text)


def print_json(value: object, *, stderr: bool = False) -> None:
    """Prints one line of ASCII JSON, in the API's own shapes."""
    print(json_line(value), file=sys.stderr if stderr else sys.stdout, flush=True)


def json_line(value: object) -> str:
    text = _as_json(value).decode()
    return re.sub(r"[^ -~]", lambda character: json.dumps(character[0])[1:-1], text)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    console = _console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)


def _as_json(value: object) -> bytes:
    """A payload is written by itself: pydantic would round its numbers, and it may be nested as deep as JSON may."""
    if isinstance(value, View):
        data = value.model_dump(mode="json", exclude_unset=True, exclude={"payload"}, warnings=False)
        has_payload = isinstance(value, MessageView) and "payload" in value.model_fields_set
        text = jsontext.dumps(data)
        return jsontext.with_member(text, "payload", payload_json(vars(value)["payload"])) if has_payload else text
    if isinstance(value, dict):
        return jsontext.object_of({name: _as_json(item) for name, item in value.items()})
    return b"[%b]" % b",".join(map(_as_json, value)) if isinstance(value, list) else jsontext.dumps(value)


def _fitted(widths: dict[str, int], flexible: list[str], room: int) -> dict[str, int]:
    """Column widths that fit in `room`.

    Narrows the widest flexible column first. Once all are as narrow as is useful, drops them in the order given.
    """
    fitted = dict(widths)
    while flexible and sum(fitted.values()) + len(_GAP) * (len(fitted) - 1) > room:
        widest = max(flexible, key=fitted.__getitem__)
        if fitted[widest] <= _NARROWEST and len(flexible) > 1:
            return _fitted({name: width for name, width in widths.items() if name != flexible[0]}, flexible[1:], room)
        if fitted[widest] <= _NARROWEST:
            break
        fitted[widest] -= 1
    return fitted


def _console(*, stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=None if is_terminal else _UNBOUNDED)
