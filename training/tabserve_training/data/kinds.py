"""What kind of thing a column holds, judged from all of its cells."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import snake_case
from tabserve.fields.field import FieldType
from tabserve.tables.dates import COMPACT, SERIAL, looks_like_date
from tabserve.tables.numbers import FILE_GAPS
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column

MANY_LEVELS = 25
_MOST_LEVELS = 100
_RARE_ROWS = 5
_ENTITIES = "customer|user|order|client|account|loan|policy|claim|contract|invoice|case|member|sample|serial|row|record"
_ID_NAME = re.compile(
    rf"(^|_)(id|[pu]id|uuid|guid)(_|$)|^ssn$|({_ENTITIES})_?(id|no|nr|num|number|key|ref)$|编号|번호|番号"
)
# These also name quantities, such as a price index, so they mark an id only where no value repeats.
_WEAK_ID_NAME = re.compile(
    rf"(^|_)(key|ref|idx|no|nr|num|number)$|^(index|{_ENTITIES})$|^unnamed|^i_?d(?!le|ea)|(?<![ab])id$"
)
_POSTCODE_NAME = re.compile(r"(^|_)(zip|zipcode|postcode|postal|plz)(_code)?$")
_DATE_NAME = re.compile(r"(^|_)(date|datum|dob)(_|$)|日期|日付|날짜")
_NOTE_NAME = re.compile(r"(^|_)(comments?|notes?|remarks?)$")


@dataclass(frozen=True)
class Kind:
    type: FieldType
    ignored_because: str | None = None
    note: str | None = None


def classify(column: Column) -> Kind:
    filled = int((~column.gaps).sum())
    if not filled:
        return Kind("number", "empty")
    if _holds_dates(column):
        return Kind("date", "constant" if _is_constant(column.days) else None)
    numeric = int((~np.isnan(column.numbers)).sum())
    if (numeric <= filled / 2 and not _holds_amounts_and_a_word(column)) or _holds_codes(column):
        _refuse_units_in_cells(column, filled)
        return _classify_text(column)
    if numeric < filled:
        return _classify_mixed(column, numeric / filled)
    values = column.numbers[~column.gaps]
    if _is_constant(values):  # a 1 among blanks is a tick in a box
        is_tick = values[0] == 1 and filled < len(column.lines)
        return Kind("category") if is_tick else Kind("number", "constant")
    if named_like_an_id(column) and not (values % 1).any() and len(np.unique(values)) > 2:
        return _classify_text(column)
    return Kind("flag") if np.isin(values, (0, 1)).all() else Kind("number", _why_an_id(column, values))


def kept_levels(column: Column) -> list[str]:
    """A column's categories in order. Where there are many, the rare ones are left to be pooled."""
    levels = column.levels
    if len(levels) > MANY_LEVELS:
        levels = {level: rows for level, rows in Counter(levels).most_common(_MOST_LEVELS) if rows >= _RARE_ROWS}
    return sorted(levels, key=natural_order)


def natural_order(text: str) -> list[tuple[int, str]]:
    return [(len(part) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", text.casefold())]


def stray_error(column: Column, parsed: Floats, kind: str, advice: str) -> TableError:
    return TableError(
        f"The column '{column.name}' holds {kind}, except for {column.cite(column.strays(parsed))}. "
        f"Correct or empty those cells{advice}."
    )


def _is_constant(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) <= 1


def _holds_dates(column: Column) -> bool:
    filled = column.cells.filter(~column.gaps)
    numeric_forms = f"{COMPACT}|{SERIAL}" if _DATE_NAME.search(snake_case(column.name)) else COMPACT
    if filled.str.contains(rf"^\s*({numeric_forms})\s*$").all():
        return True
    sample = filled.gather_every(len(filled) // 200 + 1).to_list()
    return sum(map(looks_like_date, sample)) > 0.8 * len(sample) and np.isfinite(column.days).sum() > len(filled) / 2


def _holds_codes(column: Column) -> bool:
    """Digits that are names: they have leading zeros, or are postcodes."""
    padded = column.cells.str.contains(r"^\s*0[0-9]+\s*$").any()
    return (
        bool(padded or _POSTCODE_NAME.search(snake_case(column.name))) and not column.cells.str.contains("[.,]").any()
    )


def _holds_amounts_and_a_word(column: Column) -> bool:
    amounts = column.numbers[~np.isnan(column.numbers)]
    return len(np.unique(amounts)) > MANY_LEVELS and column.cells.gather(column.strays(column.numbers)).n_unique() <= 3


def _refuse_units_in_cells(column: Column, filled: int) -> None:
    """A few values such as "36 months" work as categories; many would be lost as if they were ids."""
    units = column.cells.str.extract(r"^\s*-?[0-9][0-9.,]*\s*([\p{L}°][\p{L}/²³.]{0,11})\s*$").drop_nulls()
    if len(units) > 0.9 * filled and units.n_unique() <= 3 and len(column.spellings) > MANY_LEVELS:
        first = column.cite(np.flatnonzero(~column.gaps)[:1])
        raise TableError(
            f"The column '{column.name}' holds numbers with a unit, such as {first}. "
            f"Take the unit out of the cells, or pass --category '{column.name}' or --ignore '{column.name}'."
        )


def named_like_an_id(column: Column) -> bool:
    return bool(_ID_NAME.search(snake_case(column.name)))


def _why_an_id(column: Column, values: Floats) -> str | None:
    if (values % 1).any():
        return None
    distinct, span = len(np.unique(values)), np.ptp(values) + 1
    is_long = (
        values.min() >= 10**7 and len(str(int(values.min()))) == len(str(int(values.max()))) and (values % 10).any()
    )
    if distinct == len(values) and (is_long or _WEAK_ID_NAME.search(snake_case(column.name))):
        return "an id"
    if distinct < len(values) or (values.min() >= 1800 and values.max() <= 2200):  # years count up too
        return None
    steps = np.diff(values)
    counts_up = span == len(values) or ((steps > 0).all() and (steps == 1).mean() > 0.7)
    return "a row number" if counts_up else None


def _classify_mixed(column: Column, numeric_share: float) -> Kind:
    """Mostly numbers, with some words: a scale such as 0, 1, 2, 3+, codes such as tickets, or a mistake."""
    strays = column.strays(column.numbers)
    words = Counter(column.cells.gather(strays).to_list())
    few_values = len(np.unique(column.numbers)) <= 12
    is_scale = few_values and len(strays) >= max(_RARE_ROWS, 0.01 * len(column.lines)) and min(words.values()) > 1
    is_code = (numeric_share < 0.9 and len(words) > 10 and not np.nansum(column.numbers % 1)) or named_like_an_id(
        column
    )
    if not (is_scale or is_code):
        advice = f", or pass --category '{column.name}' or --ignore '{column.name}'"
        raise stray_error(column, column.numbers, "numbers", advice)
    kind = _classify_text(column)
    note = f"'{column.name}' is mostly numbers but is read as text, because of {column.cite(strays)}."
    return Kind(kind.type, kind.ignored_because, note)


def _classify_text(column: Column) -> Kind:
    counts = {key: spellings.total() for key, spellings in column.spellings.items()}
    filled = sum(counts.values())
    if len(counts) == 1 and filled == len(column.lines):
        return Kind("category", "constant")
    if {"true", "false"} == counts.keys() - FILE_GAPS:
        return Kind("flag")
    texts = {key: count for key, count in counts.items() if key not in FILE_GAPS}
    wordy = np.mean([len(text.split()) if text.isascii() else len(text) / 4 for text in texts]) >= 4
    rare = sum(count < _RARE_ROWS for count in texts.values()) > len(texts) / 2
    if rare and ((wordy and len(texts) > MANY_LEVELS) or _NOTE_NAME.search(snake_case(column.name))):
        return Kind("category", "free text")
    if named_like_an_id(column) and len(texts) > min(_MOST_LEVELS, max(10, filled / _RARE_ROWS)):
        return Kind("category", "an id")
    all_different = len(texts) == sum(texts.values()) > 10
    mostly_different = len(texts) > MANY_LEVELS and len(texts) > sum(texts.values()) / 2
    if all_different or mostly_different or not kept_levels(column):
        return Kind("category", "an id or a name: its values hardly repeat")
    return Kind("category")
