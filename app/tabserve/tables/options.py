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

_ADVICE = {
    "decimal": "Say which is the decimal mark with --decimal point or --decimal comma",
    "date_order": "Say which with --date-order dmy or --date-order mdy",
    "encoding": "If it is text, name its encoding with --encoding",
    "sheet": "Choose one with --sheet",
    "header_row": "Name the header's line with --header-row",
}


class TableError(TabserveError):
    """A file cannot be read as a table, or not in only one way. `option` names what would settle it."""

    def __init__(self, cause: str, option: str | None = None) -> None:
        super().__init__(f"{cause} {advice(option)}" if option else cause)
        self.cause = cause
        self.option = option


def advice(option: str) -> str:
    return f"{_ADVICE[option]} (over HTTP ?{option}=)."


class ReadOptions(Frozen):
    decimal: Annotated[Decimal | None, Field(description="A file's decimal mark.")] = None
    date_order: Annotated[DateOrder | None, Field(description="Whether a file's dates put day or month first.")] = None
    encoding: Annotated[str | None, Field(description="A text file's encoding, such as cp1252.")] = None
    sheet: Annotated[str | None, Field(description="The sheet of a workbook.")] = None
    header: Annotated[bool | None, Field(description="Whether a file has a header row.")] = None
    header_row: Annotated[int | None, Field(ge=1, description="The line of a file that holds its header.")] = None
