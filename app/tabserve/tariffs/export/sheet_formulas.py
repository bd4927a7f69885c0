"""The spreadsheet formulas that read and check a row's fields as the API does."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from typing import Any

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.worksheet import Worksheet

from tabserve.common.figures import plain
from tabserve.fields.cells import FLAG_CODES, GAPS, GapMarks
from tabserve.fields.field import OTHER, Field
from tabserve.tariffs.export.translation import Cases, Language
from tabserve.tariffs.inputs import MISSING, spellings

BOLD = Font(bold=True)
EDITABLE = PatternFill("solid", fgColor="FFF8DC")
EPOCH_DAY = "DATE(1970,1,1)"
REFUSED = '"(refused)"'
_LONGEST_LITERAL = 250  # Excel's limit is 255


def put(sheet: Worksheet, row: int, column: int, value: str | float | date | None) -> Any:
    """Text stays text, whatever it begins with."""
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("?", value))
    cell.data_type = "s"
    return cell


class SheetFormulas(Language):
    """Each definition is a line of one sheet. A gap is empty text."""

    gap = '""'
    floor = "INT"

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet = sheet
        self._lines = 0

    def define(self, name: str, expression: str) -> str:
        self._lines += 1
        put(self._sheet, self._lines, 1, name)
        self._sheet.cell(self._lines, 2, f"={expression}")
        return f"{self._sheet.title}!$B${self._lines}"

    def choose(self, cases: Cases, otherwise: str) -> str:
        return "".join(f"IF({condition},{value}," for condition, value in cases) + otherwise + ")" * len(cases)

    def is_gap(self, value: str) -> str:
        return f'{value}=""'

    def all_of(self, *conditions: str) -> str:
        return f"AND({','.join(conditions)})"

    def any_of(self, *conditions: str) -> str:
        return f"OR({','.join(conditions)})"

    def number(self, value: float) -> str:
        return repr(plain(value)) if value >= 0 else f"({plain(value)!r})"

    def text(self, word: str) -> str:
        word = ILLEGAL_CHARACTERS_RE.sub("?", word)
        pieces = [word[start : start + _LONGEST_LITERAL] for start in range(0, len(word) or 1, _LONGEST_LITERAL)]
        return "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)

    def is_word(self, value: str, word: str) -> str:
        return f"EXACT({value},{word})"

    def among(self, value: str, words: Iterable[str]) -> str:
        return self.any_of(*(self.is_word(value, self.text(word)) for word in sorted(words)))


class SheetFields:
    """`cells` has the address at which each field is typed. The spellings of categories go to the sheet `levels`.

    `lookups` has the title of the sheet that groups a field's levels.
    """

    def __init__(
        self, formulas: SheetFormulas, cells: dict[str, str], levels: Worksheet, lookups: dict[str, str]
    ) -> None:
        self._lookups = lookups
        self.language: Language = formulas
        self._to = formulas
        self._cells = cells
        self._levels = levels
        self._used_columns = 0
        self.checks: dict[str, str] = {}
        """For each field, whether the model accepts it."""
        self.choices: dict[str, str] = {}
        """For each category, the range of its labels."""

    def read_group(self, field: Field, lookup: dict[str, str]) -> str:
        """From the lookup's own sheet, so that a level that is moved there counts."""
        to = self._to
        word = self.read(field)
        if field.name not in self._lookups:
            return to.gap
        sheet = quote_sheetname(self._lookups[field.name])
        words, groups = (f"{sheet}!${letter}$2:${letter}${len(lookup) + 1}" for letter in "BC")
        key = to.choose([(to.is_gap(word), to.text(MISSING))], word)
        place = to.define(f"{field.name} in its lookup", _place(words, key))
        return to.define(f"{field.name} group", f"IF({place}>0,INDEX({groups},{place}),NA())")

    def read(self, field: Field) -> str:
        to = self._to
        cell = self._cells[field.name]
        marks = GapMarks(field.missing)
        text = to.define(f"{field.name} given", f'TRIM({cell}&"")')
        gaps = [to.among(f"LOWER({text})", marks.words | ({""} if field.type in ("category", "text") else GAPS))]
        if field.type == "category":
            converted = self._category(field, text)
        elif field.type == "text":
            converted = "0"
        elif field.type == "flag":
            # A spreadsheet writes TRUE in its own language.
            codes = [
                (to.among(f"LOWER({text})", [word for word in FLAG_CODES if FLAG_CODES[word] == flag]), f"{flag}")
                for flag in (0, 1)
            ]
            converted = to.choose([(f"ISLOGICAL({cell})", f"IF({cell},1,0)"), *codes], REFUSED)
        elif field.type == "date":
            days = f"{cell}-{EPOCH_DAY}"
            gaps += [f"IF(ISNUMBER({cell}),INT({days})={to.number(day)},FALSE)" for day in sorted(marks.days)]
            converted = to.choose([(f"ISNUMBER({cell})", days if field.has_time else f"INT({days})")], REFUSED)
        else:
            gaps += [to.all_of(f"ISNUMBER({cell})", f"{cell}={to.number(mark)}") for mark in sorted(marks.numbers)]
            converted = self._number(field, cell)

        read = to.define(
            f"{field.name} read", to.choose([(to.any_of(*gaps), REFUSED if field.required else to.gap)], converted)
        )
        self.checks[field.name] = to.define(f"{field.name} accepted", f"{read}<>{REFUSED}")
        return to.define(field.name, to.choose([(self.checks[field.name], read)], to.gap))

    def month(self, days: str) -> str:
        return f"MONTH({days}+{EPOCH_DAY})-1"

    def _number(self, field: Field, cell: str) -> str:
        to = self._to
        faults = [f"NOT(ISNUMBER({cell}))"]
        faults += [
            f"{cell}{symbol}{to.number(limit)}"
            for symbol, limit in (("<", field.min), (">", field.max))
            if limit is not None
        ]
        if field.type == "integer":
            faults.append(f"{cell}<>INT({cell})")
        codes = [(to.all_of(f"ISNUMBER({cell})", f"{cell}={to.number(code)}"), cell) for code in field.special_values]
        return to.choose(codes + [(fault, REFUSED) for fault in faults], cell)

    def _category(self, field: Field, text: str) -> str:
        exact, folded = spellings(field)
        self.choices[field.name] = self._list(field.name, [level.label for level in field.categories])
        found = self._to.text(OTHER) if field.open else REFUSED
        for key, words, header in ((f"LOWER({text})", folded, "in lower case"), (text, exact, "as spelled")):
            keys = self._list(header, list(words))
            counts_as = self._list("counts as", list(words.values()))
            place = self._to.define(f"{field.name} {header}", _place(keys, key))
            found = f"IF({place}>0,INDEX({counts_as},{place}),{found})"
        return found

    def _list(self, header: str, words: list[str]) -> str:
        self._used_columns += 1
        put(self._levels, 1, self._used_columns, header).font = BOLD
        for row, word in enumerate(words, 2):
            put(self._levels, row, self._used_columns, word)
        letter = get_column_letter(self._used_columns)
        self._levels.column_dimensions[letter].width = 18
        return f"{self._levels.title}!${letter}$2:${letter}${max(len(words), 1) + 1}"


def _place(words: str, key: str) -> str:
    """Counted from 1 in a range that begins on row 2, or 0. MATCH would ignore case, and read ? and * as wildcards."""
    return f"SUMPRODUCT(EXACT({words},{key})*(ROW({words})-1))"
