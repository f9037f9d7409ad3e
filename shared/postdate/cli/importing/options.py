"""The options of `postdate send` that are for a file."""

from dataclasses import dataclass
from typing import Annotated

import typer

from postdate.cli.commands import flag
from postdate.cli.exits import CommandError, ExitCode
from postdate.cli.importing.cells import DateOrder
from postdate.cli.options import option

_PANEL = "Many at once"


@dataclass
class Import:
    file: Annotated[
        str | None, option("FILE", "Many, from CSV or JSON. Other options are defaults.", "--file", panel=_PANEL)
    ] = None
    dry_run: Annotated[bool, flag("--dry-run", help="Check and count; send nothing.", rich_help_panel=_PANEL)] = False
    yes: Annotated[bool, flag("--yes", "-y", help="Send overdue rows without asking.", rich_help_panel=_PANEL)] = False
    skip_overdue: Annotated[bool, flag("--skip-overdue", help="Leave overdue rows out.", rich_help_panel=_PANEL)] = (
        False
    )
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How a CSV means 01/02/2030.", rich_help_panel=_PANEL)
    ] = None

    def check_unused(self) -> None:
        if self.dry_run or self.skip_overdue or self.date_order:
            raise CommandError("--dry-run, --skip-overdue and --date-order need --file.", ExitCode.USAGE)
