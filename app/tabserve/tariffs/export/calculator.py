"""The sheet on which a row is typed in, and quoted by live formulas from the tables' own sheets."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from tabserve.fields.field import Field
from tabserve.tariffs.book import Page, RateBook
from tabserve.tariffs.export.sheet_formulas import BOLD, EDITABLE, EPOCH_DAY, SheetFields, SheetFormulas, put
from tabserve.tariffs.export.translation import Value
from tabserve.tariffs.export.workings import Reading, readings
from tabserve.tariffs.inputs import SEPARATOR
from tabserve.tariffs.lines import ROW_COLUMNS

CALCULATOR = "Calculator"
WORKINGS = "Workings"
LEVELS = "Levels"
_FIRST_FIELD_ROW = 5
_SPARE_ROWS = 100  # so that lines added below a table are read


def write_calculator(
    workbook: Workbook, book: RateBook, title: str, base: str, sheets: Sequence[str], lookups: dict[str, str]
) -> None:
    """`base` is the base's address. `sheets` has the title of each table's sheet, and `lookups` of each field's."""
    sheet = workbook[CALCULATOR]
    workings = workbook.create_sheet(WORKINGS)
    workings.column_dimensions["A"].width = 40
    formulas = SheetFormulas(workings)
    rows = {field.name: row for row, field in enumerate(book.read_fields, _FIRST_FIELD_ROW)}
    cells = {name: f"{CALCULATOR}!$B${row}" for name, row in rows.items()}
    fields = SheetFields(formulas, cells, workbook.create_sheet(LEVELS), lookups)
    values, inputs = readings(book, fields)

    for letter, width in zip("ABC", (34, 24, 70), strict=True):
        sheet.column_dimensions[letter].width = width
    put(sheet, 1, 1, title).font = Font(bold=True, size=14)
    put(sheet, 2, 1, book.rule())
    _heading(sheet, _FIRST_FIELD_ROW - 1, "Field", "Value", "Accepts")
    for field in book.read_fields:
        _ask(sheet, rows[field.name], field, fields)
    accepted = formulas.define("all accepted", formulas.all_of(*fields.checks.values()))

    first = _FIRST_FIELD_ROW + len(rows) + 2
    _heading(sheet, first - 1, "Table", f"Its {book.tariff.unit}")
    found = [_lookup(formulas, book, page, name, inputs) for page, name in zip(book.pages, sheets, strict=True)]
    names = ["base", *(page.name for page in book.pages)]
    for row, (name, lookup) in enumerate(zip(names, [base, *found], strict=True), first):
        put(sheet, row, 1, name)
        sheet.cell(row, 2, f'=IF({accepted},{lookup},"")')

    last = first + len(found)
    total = f"{'PRODUCT' if book.tariff.unit == 'factor' else 'SUM'}(B{first}:B{last})"
    for row, (name, answer) in enumerate(_answers(formulas, book, total, values).items(), last + 2):
        put(sheet, row, 1, name).font = BOLD
        sheet.cell(row, 2, f'=IF({accepted},{answer},"refused")').font = BOLD
        sheet.cell(row, 2).alignment = Alignment(horizontal="right")


def _heading(sheet: Worksheet, row: int, *words: str) -> None:
    for column, word in enumerate(words, 1):
        put(sheet, row, column, word).font = BOLD


def _ask(sheet: Worksheet, row: int, field: Field, fields: SheetFields) -> None:
    example: str | float | date | None = field.example
    if field.type == "date" and isinstance(example, str):
        example = datetime.fromisoformat(example) if field.has_time else date.fromisoformat(example[:10])
    put(sheet, row, 1, field.name)
    cell = put(sheet, row, 2, example)
    cell.fill = EDITABLE
    cell.alignment = Alignment(horizontal="right")
    accepts = fields.language.text(field.accepts + ("" if field.required else "; may be left empty"))
    sheet.cell(row, 3, f'=IF({fields.checks[field.name]},"","Refused: give ")&{accepts}')
    if field.type == "category":
        cell.number_format = "@"
        choices = DataValidation(type="list", formula1=fields.choices[field.name], allow_blank=True)
        choices.add(cell.coordinate)
        sheet.add_data_validation(choices)


def _lookup(to: SheetFormulas, book: RateBook, page: Page, title: str, inputs: dict[str, Reading]) -> str:
    """The one line that holds, or else #N/A. A table whose sheet has been deleted counts for nothing."""
    last_row = 1 + len(page.table.cells) + _SPARE_ROWS

    def column(position: int) -> str:
        letter = get_column_letter(position + 1)
        return f"{quote_sheetname(title)}!${letter}$2:${letter}${last_row}"

    tests = [f'({column(0)}<>"")']
    for axis, rated in enumerate(page.inputs):
        reading = inputs[rated.name]
        low, high, levels = (column(axis * len(ROW_COLUMNS[0]) + offset) for offset in (1, 2, 3))
        key = to.define(f"{rated.name} as a level", f'"{SEPARATOR}"&{reading.word}&"{SEPARATOR}"')
        listed = f'SUBSTITUTE(SUBSTITUTE(TRIM({levels})," {SEPARATOR}","{SEPARATOR}"),"{SEPARATOR} ","{SEPARATOR}")'
        test = f'({levels}<>"")*ISNUMBER(FIND({key},"{SEPARATOR}"&{listed}&"{SEPARATOR}"))'
        if rated.has_bands:
            number = reading.number
            if rated.is_date:
                number = to.define(
                    f"{rated.name} as a date", to.choose([(to.is_gap(number), to.gap)], f"{number}+{EPOCH_DAY}")
                )
            within = f'(({low}="")+({low}<={number})>0)*(({high}="")+({high}>{number})>0)'
            test += f'+({levels}="")*ISNUMBER({number})*{within}'
        tests.append(f"({test})")
    holds = "*".join(tests)
    cells = column(len(page.inputs) * len(ROW_COLUMNS[0]))
    neutral = 1 if book.tariff.unit == "factor" else 0
    return f"IF(ISREF({cells}),IF(SUMPRODUCT({holds})=1,SUMPRODUCT({holds}*{cells}),NA()),{neutral})"


def _answers(to: SheetFormulas, book: RateBook, total: str, values: dict[str, Value]) -> dict[str, str]:
    tariff, target = book.tariff, book.target
    if tariff.points:
        negative, positive = target.labels
        probability = (
            f"1/(1+EXP(MIN(({to.number(tariff.points.even)}-{total})/{to.number(tariff.points.per_logit)},700)))"
        )
        is_positive = f"ROUND({probability},10)>={to.number(target.threshold)}"
        decision = to.choose([(is_positive, to.text(positive))], to.text(negative))
        return {"points": total, f"probability_{positive}": probability, "prediction": decision}

    for function, limit in zip(("MAX", "MIN"), book.limits(), strict=True):
        if limit is not None:
            total = f"{function}({total},{to.number(limit)})"
    if target.offset:
        total += f"*{values[target.offset]}"
    if not book.exposure:
        return {"prediction": total}
    exposure = values[book.exposure.name].text
    years = to.choose([(to.is_gap(exposure), "1")], f"{exposure}/{to.number(book.exposure.per_year)}")
    return {"rate": total, "prediction": f"{total}*{years}"}
