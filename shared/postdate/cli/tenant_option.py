"""Which tenant a command is for: --tenant, else POSTDATE_TENANT. A bad one is refused, and never means `default`."""

import os

from postdate.cli.commands import Tenants
from postdate.cli.exits import CommandError, ExitCode
from postdate.client.settings import TENANT_VARIABLE, from_environment
from postdate.contract.tenants import EVERY_TENANT, check_reach, check_tenant


def chosen_tenant(option: str | None, takes: Tenants) -> str | None:
    if takes == "none" or (option is None and TENANT_VARIABLE not in os.environ):
        return None
    source, text = (TENANT_VARIABLE, from_environment(TENANT_VARIABLE)) if option is None else ("--tenant", option)
    try:
        return _checked(text.strip(), takes)
    except ValueError as error:
        raise CommandError(f"{source}: {error}.", ExitCode.USAGE) from None


def _checked(text: str, takes: Tenants) -> str:
    if not text:
        raise ValueError("is empty; give a tenant's name, or unset it")
    if text != EVERY_TENANT:
        return check_reach(text) if takes == "prefix" else check_tenant(text)
    if takes == "prefix":
        raise ValueError("'*' is only for lists and counts; a key for the whole stack names no tenant")
    if takes != "every":
        raise ValueError("'*' is only for lists and counts; name one tenant with --tenant")
    return text
