"""Declaring a command. A parameter that is a dataclass stands for that class's options, so commands can share them."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer

from postdate.cli.exits import exit_code, explain
from postdate.client import PostdateError

Function = Callable[..., None]


def command(app: typer.Typer, name: str | None = None, **settings: Any) -> Callable[[Function], Function]:
    return lambda function: app.command(name, **settings)(with_shared_options(function))


def with_shared_options(function: Function) -> Function:
    """The function has a `session` parameter, and may have a `context`."""
    own = inspect.signature(function).parameters
    groups = {
        name: inspect.signature(given.annotation).parameters
        for name, given in own.items()
        if isinstance(given.annotation, type) and is_dataclass(given.annotation)
    }

    @wraps(function)
    def run(context: typer.Context, **values: Any) -> None:
        outer = context.parent
        while outer:  # The session's options may also come before the command's name.
            values |= {name: outer.params[name] for name in groups["session"] if values[name] in (None, False)}
            outer = outer.parent
        if "context" in own:
            values["context"] = context
        for name, options in groups.items():
            values[name] = own[name].annotation(**{option: values.pop(option) for option in options})
        session = values["session"]
        try:
            function(**values)
        except PostdateError as error:
            explain(error, as_json=session.json)
            raise typer.Exit(exit_code(error)) from None
        finally:
            session.close()

    flat = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    for name in [*(name for name in own if name not in ("session", "context")), "session"]:
        flat += groups[name].values() if name in groups else [own[name]]
    signature = inspect.Signature([option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {option.name: option.annotation for option in flat}
    return run


def choices(words: object, help_text: str, **settings: Any) -> Any:
    """An option that completes to a Literal's words. The server checks it, so a newer one may know more."""
    known: list[str] = list(getattr(words, "__args__", ()))

    def complete(incomplete: str) -> list[str]:
        return [word for word in known if word.startswith(incomplete)]

    help_text = f"{help_text}: {', '.join(known)}."
    return typer.Option(metavar="WORD", help=help_text, autocompletion=complete, **settings)


def flag(*names: str, **settings: Any) -> Any:
    """An option that takes no value, and whose help does not suggest one."""
    return typer.Option(*names, metavar="", **settings)
