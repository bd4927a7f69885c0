"""A rating table, or a policy over several, as a workbook: a sheet for each table, and a calculator that reads them."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence

from openpyxl import Workbook
from openpyxl.utils import get_column_letter

from tabserve.tariffs.book import GROUP, RateBook
from tabserve.tariffs.export.calculator import CALCULATOR, LEVELS, WORKINGS, Calculator
from tabserve.tariffs.export.policies import PolicyBook
from tabserve.tariffs.export.sheet_formulas import BOLD, EDITABLE, FONT, RIGHT, put
from tabserve.tariffs.export.sheet_tables import Titles
from tabserve.tariffs.lines import Line, base_line, experience_lines, lookup_lines, page_lines

BASE_SHEET = "Base"
_GREY = FONT(color="666666")
_FORMATS = {"bad rate": "0.0%", "mean": "General"}
_LONGEST_TITLE = 31
_UNFIT_FOR_TITLE = re.compile(r"[\\/*?:\[\]']")


def as_workbook(book: RateBook | PolicyBook, title: str) -> bytes:
    workbook = Workbook()
    workbook.worksheets[0].title = CALCULATOR
    books = book.books if isinstance(book, PolicyBook) else {"": book}
    titles = {label: _add_tables(workbook, own, label) for label, own in books.items()}
    Calculator(workbook, book, titles).write(title)
    out = io.BytesIO()
    workbook.save(out)
    return out.getvalue()


def _add_tables(workbook: Workbook, book: RateBook, label: str) -> Titles:
    def add(name: str, lines: Sequence[Line], editable: str = book.tariff.unit) -> str:
        return _add_sheet(workbook, f"{label} {name}".strip(), lines, editable)

    base = add(BASE_SHEET, [base_line(book)])
    pages = []
    for page in book.pages:
        lines = zip(page_lines(book, page), experience_lines(book, page), strict=True)
        pages.append(add(page.name, [cell | experience for cell, experience in lines]))
    lookups = {str(lines[0]["field"]): add(name, lines, GROUP) for name, lines in lookup_lines(book).items()}
    return Titles(base, pages, lookups)


def _add_sheet(workbook: Workbook, name: str, lines: Sequence[Line], editable: str) -> str:
    """Gives the title that it got. The columns after `editable` are only to be read."""
    taken = {title.lower() for title in (*workbook.sheetnames, LEVELS, WORKINGS, "History")}
    title = stem = _UNFIT_FOR_TITLE.sub("_", name)[:_LONGEST_TITLE]
    while title.lower() in taken:
        title = f"{stem[: _LONGEST_TITLE - 5]} ({len(workbook.sheetnames)})"
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    last = list(lines[0]).index(editable) + 1
    for column, header in enumerate(lines[0], 1):
        put(sheet, 1, column, header).font = BOLD
        if not any(isinstance(line[header], str) for line in lines):
            sheet.cell(1, column).alignment = RIGHT  # above its numbers
        for row, line in enumerate(lines, 2):
            cell = put(sheet, row, column, line[header])
            if header.startswith("levels"):
                cell.number_format = "@"
            if column == last:
                cell.fill = EDITABLE
            elif column > last:
                cell.font = _GREY
                cell.number_format = _FORMATS.get(header, "#,##0")
        longest = max(len(str(line[header] or "")) for line in lines)
        sheet.column_dimensions[get_column_letter(column)].width = min(max(longest + 3, 11), 60)
    return title
