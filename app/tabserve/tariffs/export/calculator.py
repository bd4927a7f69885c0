"""The sheet on which a row is typed in, and quoted by live formulas from the tables' own sheets."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from openpyxl import Workbook
from openpyxl.worksheet.datavalidation import DataValidation

from tabserve.fields.field import Field, without_noise
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.policies import DECISION, RULES, PolicyBook, policy_answers
from tabserve.tariffs.export.sheet_fields import SheetFields
from tabserve.tariffs.export.sheet_formulas import BOLD, EDITABLE, FONT, RIGHT, SheetFormulas, put, put_formula
from tabserve.tariffs.export.sheet_tables import SheetTables, Titles
from tabserve.tariffs.export.workings import Reading, accepted, tariff_answers

CALCULATOR = "Calculator"
WORKINGS = "Workings"
LEVELS = "Levels"
_FIRST_FIELD_ROW = 5


class Calculator(SheetFields):
    """It writes its sheet from the top down. `titles` is by a policy's name for each model, or by "" for a lone one."""

    is_editable = True

    def __init__(self, workbook: Workbook, book: RateBook | PolicyBook, titles: Mapping[str, Titles]) -> None:
        self._sheet = workbook[CALCULATOR]
        self._book = book
        self._titles = titles
        self._row = _FIRST_FIELD_ROW - 2
        self._constants: dict[str, str] = {}
        workings = workbook.create_sheet(WORKINGS)
        for sheet in (self._sheet, workings):
            for letter, width in zip("ABC", (34, 24, 70), strict=True):
                sheet.column_dimensions[letter].width = width
        rows = enumerate(book.read_fields, _FIRST_FIELD_ROW)
        cells = {field.name: f"{CALCULATOR}!$B${row}" for row, field in rows}
        super().__init__(SheetFormulas(workings), cells, workbook.create_sheet(LEVELS))

    def write(self, title: str) -> None:
        book = self._book
        put(self._sheet, 1, 1, title).font = FONT(bold=True, size=14)
        put(self._sheet, 2, 1, book.summary() if isinstance(book, PolicyBook) else book.rule())
        self._heading("Field", "Value", "Accepts")
        for field in book.read_fields:
            self._ask(field)
        if isinstance(book, PolicyBook):
            self._write_policy(book)
        else:
            self._write_tariff(book)

    def constant(self, name: str, value: float) -> str:
        if not self._constants:
            self._heading("Constant", "Value", gap=1)
        cell = self._line(name, float(value))
        cell.fill = EDITABLE
        address = f"{CALCULATOR}!$B${self._row}"
        self._constants[name] = self._to.define(name, f"IF(ISNUMBER({address}),{address},NA())")
        return self._constants[name]

    def total(self, book: RateBook, label: str, readings: Mapping[str, Reading], accepted: str) -> str:
        to = self._to
        accepted = to.define(f"{label} all accepted", accepted)
        self._heading(f"Table of {label}" if label else "Table", f"Its {book.tariff.unit}", gap=1)
        first = self._row + 1
        names = ["base", *(page.name for page in book.pages)]
        for name, cell in zip(names, SheetTables(self, book, self._titles[label], readings).cells(), strict=True):
            self._computed(name, to.choose([(accepted, cell)], to.gap))
        total = f"{'PRODUCT' if book.tariff.unit == 'factor' else 'SUM'}({CALCULATOR}!$B${first}:$B${self._row})"
        return to.define(f"{label} total", to.choose([(accepted, total)], to.gap))

    def _write_tariff(self, book: RateBook) -> None:
        answers = tariff_answers(self, book, book.read_fields)
        if book.tariff.points:
            del answers[f"probability_{book.target.labels[0]}"]
        self._row += 1
        is_answered = accepted(self, book.read_fields)
        for name, answer in answers.items():
            self._answer(name, answer, is_answered)

    def _write_policy(self, book: PolicyBook) -> None:
        to, spec = self._to, book.policy.spec
        answers = policy_answers(self, book)
        if spec.rules:
            self._heading("Rule", "Holds", "Its condition, decision and reason", gap=1)
        for number, (rule, own) in enumerate(zip(spec.rules, answers.rules, strict=True), 1):
            words = [(to.is_gap(own), to.text("cannot tell")), (f"{own}=1", to.text("yes"))]
            holds = to.choose([(answers.is_answered, to.choose(words, to.text("no")))], to.gap)
            self._computed(f"rule {number}", holds, f"If {rule.when}: {rule.decision}. {rule.reason or ''}".strip())
        self._heading("Answer", "Value", "How it is found", gap=1)
        meanings = {alias: own.rule() for alias, own in book.books.items()} | spec.outputs
        meanings |= {
            DECISION: f"That of the first rule that holds, or else {spec.otherwise}.",
            RULES: "Those that hold.",
        }
        for name in [*book.books, *spec.outputs, RULES, DECISION]:
            if name in answers.columns:
                self._answer(name, answers.columns[name], answers.is_answered, meanings[name])

    def _ask(self, field: Field) -> None:
        to = self._to
        example: str | float | date | None = field.example
        if field.type == "date" and isinstance(example, str):
            moment = datetime.fromisoformat(example).replace(tzinfo=None)
            example = moment if field.has_time else moment.date()
        cell = self._line(field.name, without_noise(example) if isinstance(example, float) else example)
        cell.fill = EDITABLE
        accepts = to.text(field.accepts + ("" if field.required else "; may be left empty"))
        put_formula(self._sheet, self._row, 3, f'IF({self.accepts(field)},"","Refused: give ")&{accepts}', field.name)
        if field.type == "category":
            cell.number_format = "@"
            choices = DataValidation(type="list", formula1=self.choices(field), allow_blank=True)
            choices.add(cell.coordinate)
            self._sheet.add_data_validation(choices)

    def _answer(self, name: str, expression: str, is_answered: str, remark: str = "") -> None:
        cell = self._computed(name, self._to.choose([(is_answered, expression)], '"refused"'), remark)
        cell.font = self._sheet.cell(self._row, 1).font = BOLD

    def _computed(self, name: str, expression: str, remark: str = "") -> Any:
        self._line(name, None)
        put(self._sheet, self._row, 3, remark or None)
        return put_formula(self._sheet, self._row, 2, expression, name)

    def _line(self, name: str, value: str | float | date | None) -> Any:
        self._row += 1
        put(self._sheet, self._row, 1, name)
        cell = put(self._sheet, self._row, 2, value)
        cell.alignment = RIGHT
        return cell

    def _heading(self, *words: str, gap: int = 0) -> None:
        self._row += 1 + gap
        for column, word in enumerate(words, 1):
            put(self._sheet, self._row, column, word).font = BOLD
        self._sheet.cell(self._row, 2).alignment = RIGHT
