"""A rating table as a workbook: a sheet for each table, and a calculator that reads them."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence

from openpyxl import Workbook
from openpyxl.utils import get_column_letter

from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.calculator import CALCULATOR, LEVELS, WORKINGS, write_calculator
from tabserve.tariffs.export.sheet_formulas import BOLD, EDITABLE, put
from tabserve.tariffs.lines import SCALE, Line, base_line, lookup_lines, page_lines

BASE_SHEET = "Base"
_LONGEST_TITLE = 31
_UNFIT_FOR_TITLE = re.compile(r"[\\/*?:\[\]']")


def as_workbook(book: RateBook, title: str) -> bytes:
    workbook = Workbook()
    workbook.worksheets[0].title = CALCULATOR
    _add_sheet(workbook, BASE_SHEET, [base_line(book)])
    titles = [_add_sheet(workbook, page.name, page_lines(book, page)) for page in book.pages]
    lookups = {str(lines[0]["field"]): _add_sheet(workbook, name, lines) for name, lines in lookup_lines(book).items()}
    write_calculator(workbook, book, title, f"{BASE_SHEET}!B2", titles, lookups)
    out = io.BytesIO()
    workbook.save(out)
    return out.getvalue()


def _add_sheet(workbook: Workbook, name: str, lines: Sequence[Line]) -> str:
    """Gives the title that it got."""
    taken = {title.lower() for title in (*workbook.sheetnames, LEVELS, WORKINGS, "History")}
    title = stem = _UNFIT_FOR_TITLE.sub("_", name)[:_LONGEST_TITLE]
    while title.lower() in taken:
        title = f"{stem[: _LONGEST_TITLE - 5]} ({len(workbook.sheetnames)})"
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column, header in enumerate(lines[0], 1):
        put(sheet, 1, column, header).font = BOLD
        for row, line in enumerate(lines, 2):
            cell = put(sheet, row, column, line[header])
            if header.startswith("levels"):
                cell.number_format = "@"
            if column == len(line) - (SCALE in line):
                cell.fill = EDITABLE
        longest = max(len(str(line[header] or "")) for line in lines)
        sheet.column_dimensions[get_column_letter(column)].width = min(max(longest + 3, 11), 60)
    return title
