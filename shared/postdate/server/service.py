"""The decorator for a class that does work, and whose fields are the collaborators that it is given."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

ClassT = TypeVar("ClassT")


@dataclass_transform(frozen_default=True)
def service(cls: type[ClassT]) -> type[ClassT]:
    """A dataclass with only `__init__`, because each generated method is compiled at every cold start.

    It is mypy that keeps the fields from being assigned.
    """
    return dataclass(eq=False, repr=False)(cls)
