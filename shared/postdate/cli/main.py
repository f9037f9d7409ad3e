"""The command line's entry point."""

import typer

from postdate.cli.dev import dev

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(dev)


@app.callback()
def postdate() -> None:
    """POST this payload to this URL at this time."""


def main() -> None:
    app()
