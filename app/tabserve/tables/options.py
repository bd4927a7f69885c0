"""What a user can say about a file when the file itself leaves it open."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from tabserve.common.errors import TabserveError, TooLarge
from tabserve.common.frozen import Frozen

Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]

MAX_COLUMNS = 2000
MAX_LINE_CHARACTERS = 2**20

_ADVICE = {
    "decimal": ("Say which is the decimal mark with", ("point", "comma")),
    "date_order": ("Say which with", ("dmy", "mdy")),
    "encoding": ("If it is text, name its encoding with", ("",)),
    "sheet": ("Choose one with", ("",)),
    "header_row": ("Name the header's line with", ("",)),
}


class TableError(TabserveError):
    """A file cannot be read as a table, or not in only one way. `option` names what would settle it."""

    def __init__(self, cause: str, option: str | None = None) -> None:
        super().__init__(f"{cause} {ReadOptions.advice(option)[:-1]} (over HTTP ?{option}=)." if option else cause)
        self.cause = cause
        self.option = option


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"'{name}' has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


class ReadOptions(Frozen):
    decimal: Annotated[Decimal | None, Field(description="A file's decimal mark.")] = None
    date_order: Annotated[DateOrder | None, Field(description="Whether a file's dates put day or month first.")] = None
    encoding: Annotated[str | None, Field(description="A text file's encoding, such as cp1252.")] = None
    sheet: Annotated[str | None, Field(description="The sheet of a workbook.")] = None
    header: Annotated[bool | None, Field(description="Whether a file has a header row.")] = None
    header_row: Annotated[int | None, Field(ge=1, description="The line of a file that holds its header.")] = None

    @staticmethod
    def spelled(option: str, value: str = "") -> str:
        """As the user gives it: here, on the command line."""
        return f"--{option.replace('_', '-')} {value}".rstrip()

    @classmethod
    def advice(cls, option: str) -> str:
        start, values = _ADVICE[option]
        return f"{start} {' or '.join(cls.spelled(option, value) for value in values)}."


class QueryOptions(ReadOptions):
    """Given over HTTP."""

    @staticmethod
    def spelled(option: str, value: str = "") -> str:
        return f"?{option}={value}"


class KeywordOptions(ReadOptions):
    """Given to a function."""

    @staticmethod
    def spelled(option: str, value: str = "") -> str:
        return f"{option}='{value}'" if value else f"{option}="
