"""The spreadsheet formulas that read and check a row's fields as the API does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from tabserve.fields.cells import FLAG_CODES, GAPS, GapMarks
from tabserve.fields.field import OTHER, Field
from tabserve.tariffs.export.language import Language
from tabserve.tariffs.export.sheet_formulas import BOLD, EPOCH_DAY, SheetFormulas, put
from tabserve.tariffs.export.spellings import BLANKS, Spellings

_REFUSED = '"(refused)"'


@dataclass(frozen=True)
class _Read:
    value: str
    accepted: str


class SheetFields:
    """`cells` has the address at which each field is typed. The spellings of categories go to the sheet `levels`."""

    def __init__(self, formulas: SheetFormulas, cells: dict[str, str], levels: Worksheet) -> None:
        self.language: Language = formulas
        self._to = formulas
        self._cells = cells
        self._levels = levels
        self._used_columns = 0
        self._read = cache(self._checked)

    def read(self, field: Field) -> str:
        return self._read(field).value

    def accepts(self, field: Field) -> str:
        return self._read(field).accepted

    def is_gap(self, field: Field) -> str:
        return self._to.is_gap(self.read(field))

    def month(self, field: Field) -> str:
        return f"MONTH({self.read(field)}+{EPOCH_DAY})-1"

    def choices(self, field: Field) -> str:
        """The range of a category's labels."""
        return self._list(field.name, [level.label for level in field.categories])

    def _checked(self, field: Field) -> _Read:
        to = self._to
        cell = self._cells[field.name]
        marks = GapMarks(field.missing)
        text = f'{cell}&""'
        for blank in BLANKS:
            text = f'SUBSTITUTE({text},{f"CHAR({ord(blank)})" if blank.isascii() else to.text(blank)}," ")'
        text = to.define(f"{field.name} given", f"TRIM(CLEAN({text}))")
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
            converted = to.choose([(f"ISLOGICAL({cell})", f"IF({cell},1,0)"), *codes], _REFUSED)
        elif field.type == "date":
            days = f"{cell}-{EPOCH_DAY}"
            gaps += [f"IF(ISNUMBER({cell}),INT({days})={to.number(day)},FALSE)" for day in sorted(marks.days)]
            converted = to.choose([(f"ISNUMBER({cell})", days if field.has_time else f"INT({days})")], _REFUSED)
        else:
            gaps += [to.all_of(f"ISNUMBER({cell})", f"{cell}={to.number(mark)}") for mark in sorted(marks.numbers)]
            converted = self._number(field, cell)

        for_gap = _REFUSED if field.required else to.gap
        read = to.define(f"{field.name} read", to.choose([(to.any_of(*gaps), for_gap)], converted))
        accepted = to.define(f"{field.name} accepted", f"NOT({to.is_word(read, _REFUSED)})")
        return _Read(to.define(field.name, to.choose([(accepted, read)], to.gap)), accepted)

    def _number(self, field: Field, cell: str) -> str:
        to = self._to
        faults = [f"NOT(ISNUMBER({cell}))", f"ISLOGICAL({cell})"]
        faults += [
            f"{cell}{symbol}{to.number(limit)}"
            for symbol, limit in (("<", field.min), (">", field.max))
            if limit is not None
        ]
        if field.type == "integer":
            faults.append(f"{cell}<>INT({cell})")
        codes = [(to.all_of(f"ISNUMBER({cell})", f"{cell}={to.number(code)}"), cell) for code in field.special_values]
        return to.choose(codes + [(fault, _REFUSED) for fault in faults], cell)

    def _category(self, field: Field, text: str) -> str:
        to, spellings = self._to, Spellings(field)
        lowered = f"LOWER({text})"
        key = to.define(f"{field.name} key", f'IF(RIGHT({text},1)=".",LEFT({lowered},LEN({lowered})-1),{lowered})')
        keys = {padded: word for own, word in spellings.keys.items() for padded in spellings.padded(own)}
        found = to.text(OTHER) if field.open else _REFUSED
        if spellings.refused:
            found = to.choose([(to.among(key, spellings.refused), _REFUSED)], found)
        for sought, words, header in ((key, keys, "in lower case"), (text, spellings.exact, "as spelled")):
            if words:
                place = place_in(self._list(header, list(words)), sought)
                place = to.define(f"{field.name} {header}", place)
                found = f"IF({place}>0,INDEX({self._list('counts as', list(words.values()))},{place}),{found})"
        return found

    def _list(self, header: str, words: list[str]) -> str:
        self._used_columns += 1
        put(self._levels, 1, self._used_columns, header).font = BOLD
        for row, word in enumerate(words, 2):
            put(self._levels, row, self._used_columns, word)
        letter = get_column_letter(self._used_columns)
        self._levels.column_dimensions[letter].width = 18
        return f"{self._levels.title}!${letter}$2:${letter}${max(len(words), 1) + 1}"


def place_in(words: str, key: str) -> str:
    """Counted from 1 wherever the range has moved to; 0 if it is not there, and an error if it is there twice.

    MATCH would ignore case, and read ? and * as wildcards.
    """
    is_key = f'EXACT({words},{key})*({words}<>"")'
    return f"IF(SUMPRODUCT({is_key})>1,NA(),SUMPRODUCT({is_key}*(ROW({words})-ROW(INDEX({words},1))+1)))"
