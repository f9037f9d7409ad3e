"""What every stored thing has.

Fields at their default are not stored, so changing a default changes stored data: add a field instead.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Record:
    stamp: str = ""
    """The version that was read, which the next write requires. Empty until stored."""
