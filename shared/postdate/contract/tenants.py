"""How a request names a tenant, and how a key names those that it reaches."""

import re

from postdate.contract.errors import quoted
from postdate.contract.names import NAME_PATTERN, check_name

DEFAULT_TENANT = "default"
EVERY_TENANT = "*"
REACH_PATTERN = rf"{NAME_PATTERN}\*?"


def check_tenant(text: str) -> str:
    if not text:
        raise ValueError(f"is empty; name a tenant, or leave it out for `{DEFAULT_TENANT}`")
    return check_name(text)


def check_reach(text: str) -> str:
    """A key's `tenant`: one name, or a prefix and then "*"."""
    if text in (DEFAULT_TENANT, EVERY_TENANT):
        raise ValueError(f"cannot be `{text}`; only a key with no `tenant` reaches `{DEFAULT_TENANT}`, or every tenant")
    if not re.fullmatch(REACH_PATTERN, text):
        raise ValueError(f"{quoted(text)} must be a tenant's name, or a prefix and then '*', such as \"customer:*\"")
    return text
