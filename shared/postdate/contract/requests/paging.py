"""The query parameters of a list."""

from typing import Annotated

from pydantic import Field

from postdate.contract import limits
from postdate.contract.requests.fields import WHOLE, Cursor, Input


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=limits.MAX_LIST_ITEMS), WHOLE] = limits.DEFAULT_LIST_ITEMS
    cursor: Cursor | None = None
