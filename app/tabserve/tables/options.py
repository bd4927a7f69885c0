"""What a user can say about a file when the file itself leaves it open."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from tabserve.common.errors import TabserveError
from tabserve.common.frozen import Frozen

Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]

MAX_COLUMNS = 2000
MAX_LINE_CHARACTERS = 2**20


class TableError(TabserveError):
    """A file cannot be read as a table, or not in only one way."""


class ReadOptions(Frozen):
    decimal: Annotated[Decimal | None, Field(description="A file's decimal mark.")] = None
    date_order: Annotated[DateOrder | None, Field(description="Whether a file's dates put day or month first.")] = None
    encoding: Annotated[str | None, Field(description="A text file's encoding, such as cp1252.")] = None
    sheet: Annotated[str | None, Field(description="The sheet of a workbook.")] = None
    header: Annotated[bool | None, Field(description="Whether a file has a header row.")] = None
    header_row: Annotated[int | None, Field(ge=1, description="The line of a file that holds its header.")] = None
