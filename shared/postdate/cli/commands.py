"""Helpers for declaring commands and their options."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any, Literal, get_args

import typer

from postdate.cli.exits import exit_code, explain
from postdate.cli.parsing import StrictCommand
from postdate.client import PostdateError

Function = Callable[..., None]
Tenants = Literal["one", "every", "prefix", "none"]
"""What a command takes as --tenant: one name, that or `*`, that or a prefix; or it has no tenant's data."""


def command(
    app: typer.Typer, name: str | None = None, *, tenants: Tenants = "one", **settings: Any
) -> Callable[[Function], Function]:
    return lambda function: app.command(name, cls=StrictCommand, **settings)(with_shared_options(function, tenants))


def with_shared_options(function: Function, tenants: Tenants = "none") -> Function:
    """Lets commands share groups of options, which Typer cannot do by itself.

    A parameter whose type is a dataclass becomes one option for each of its fields, and the function receives an
    instance. The function must have a `session` parameter, and may have a `context`. A PostdateError that it raises
    is printed, and sets the exit code.
    """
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
        session.takes(tenants)
        try:
            function(**values)
        except PostdateError as error:
            explain(error, as_json=session.json)
            raise typer.Exit(exit_code(error)) from None
        finally:
            session.close()

    # Typer reads a command's options from its signature, so give `run` one with every group expanded.
    flat = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    for name in [*(name for name in own if name not in ("session", "context")), "session"]:
        flat += groups[name].values() if name in groups else [own[name]]
    signature = inspect.Signature([option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {option.name: option.annotation for option in flat}
    return run


def choices(words: object, help_text: str, **settings: Any) -> Any:
    """An option whose help and completion list a Literal's values. It takes any, as a newer server may know more."""
    known: list[str] = list(get_args(words))

    def complete(incomplete: str) -> list[str]:
        return [word for word in known if word.startswith(incomplete)]

    help_text = f"{help_text}: {', '.join(known)}."
    return typer.Option(metavar="WORD", help=help_text, autocompletion=complete, **settings)


def flag(*names: str, **settings: Any) -> Any:
    """An option that takes no value, and whose help does not suggest one."""
    return typer.Option(*names, metavar="", **settings)
