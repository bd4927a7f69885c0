"""What kind of thing a column holds, judged from all of its cells."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, has_fractions
from tabserve.common.names import snake_case
from tabserve.common.notes import Concern, Topic
from tabserve.fields.field import FieldType
from tabserve.tables.options import TableError
from tabserve.tables.parsing.numbers import FILE_GAPS
from tabserve_training.data.columns import Column
from tabserve_training.data.date_columns import holds_dates
from tabserve_training.data.levels import MANY_LEVELS, MOST_LEVELS, NAMED_ROWS, RARE_ROWS, kept_levels

AS_ASKED = "as asked"
FREE_TEXT = "free text"
CONSTANT = "constant"
WEIGHT = "named as a sampling weight"

_ENTITIES = (
    "customer|user|order|client|account|loan|policy|(?<![a-z])pol|claim|contract|invoice|case|member|sample|serial"
    "|row|record"
)
_ID_NAME = re.compile(
    rf"(^|_)(id|uuid|guid)(_|$)|^ssn$|({_ENTITIES})_?(id|no|nr|num|number|key|ref)$|^i_?d(pol|{_ENTITIES})$"
    "|编号|번호|番号"
)
# These also name quantities, such as a price index, so they mark an id only where no value repeats.
_WEAK_ID_NAME = re.compile(
    rf"(^|_)(key|ref|idx|no|nr|num|number|code|phone|mobile|barcode)$|^(index|{_ENTITIES})$"
    r"|^unnamed|^index_level_\d$|^id(?!le|ea)|(?<![ab])id$"
)
_POSTCODE_NAME = re.compile(r"(^|_)(zip|zipcode|postcode|postal|plz)(_code)?$")
_AS_TEXT = Topic(Concern.READING, "Mostly numbers, but read as text:")
_NOTE_NAME = re.compile(r"(^|_)(comments?|notes?|remarks?)$")
_NUMBER_WITH_UNIT = r"^\s*-?[0-9][0-9.,]*\s*([\p{L}°][\p{L}/²³.]{0,11})\s*$"
_PADDED_SHARE = 0.05
_CODE_NAME = re.compile(r"(^|_)(code|cd|sic|naics|nace|mcc)$")
# A bare `weight` is a car's or a person's.
_WEIGHT_NAME = re.compile(
    r"(^|_)(sampl(e|ing)|survey|design|obs|observation|row|record|freq|frequency)_?(weight|wgt|wt)s?$"
    r"|^((fnl|final)_?)?wgt$|^[pf]weight$"
)
_AMOUNT_NAME = re.compile(
    "amount|amt|asset|balance|budget|capital|cost|debt|gdp|income|population|price|profit|revenue|salary|sales"
    "|total|turnover|value|volume|(^|_)(cap|sum)(_|$)"
)
_ID_DIGITS = 8
YEARS = (1800, 2200)
DAY_NUMBERS = (10_000, 70_000)
_ROW_NUMBER = "a row number"


@dataclass(frozen=True)
class Kind:
    type: FieldType
    ignored_because: str | None = None
    note: str | None = None


def classify(column: Column) -> Kind:
    if any(part.dtype.is_nested() for part in column.cells.parts):
        return Kind("category", "its cells are lists or records")
    filled = int((~column.gaps).sum())
    if not filled:
        return Kind("number", "empty")
    if column.cells.labels is not None and column.cells.written is not None:  # value labels, whatever they look like
        return _classify_text(column)
    if holds_dates(column):
        return Kind("date", CONSTANT if _count_distinct(column.days) <= 1 else None)
    numeric = int(np.isfinite(column.numbers).sum())
    is_mostly_words = numeric <= filled / 2 and not _holds_amounts_and_a_word(column)
    if is_mostly_words or _holds_codes(column):
        _refuse_units_in_cells(column, filled)
        return _classify_text(column)
    if numeric < filled:
        return _classify_mixed(column, numeric / filled)
    return _classify_numbers(column)


def named_like_an_id(column: Column) -> bool:
    return bool(_ID_NAME.search(snake_case(column.name)))


def stray_error(column: Column, parsed: Floats, kind: str, advice: str) -> TableError:
    return TableError(
        f"The column '{column.name}' holds {kind}, except for {column.cite(column.strays(parsed))}. "
        f"Correct or empty those cells{advice}."
    )


def _count_distinct(values: Floats) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _holds_codes(column: Column) -> bool:
    """Digits that are names: they have leading zeros, or are postcodes."""
    written = column.cells.written
    if written is not None and written.str.contains("[.,]").any():
        return False
    if written is not None and _is_padded(written.filter(~column.gaps).str.strip_chars()):
        return True
    return bool(_POSTCODE_NAME.search(snake_case(column.name))) and not has_fractions(column.numbers)


def _is_padded(cells: pl.Series) -> bool:
    """One or two leading zeros are slips, unless they bring their cells to the width of all the others."""
    padded = int(cells.str.contains(r"^0[0-9]+$").sum())
    is_even = cells.str.len_bytes().n_unique() == 1
    return padded >= min(NAMED_ROWS, _PADDED_SHARE * len(cells)) or (padded > 0 and is_even)


def _holds_amounts_and_a_word(column: Column) -> bool:
    if _count_distinct(column.numbers) <= MANY_LEVELS:
        return False
    return column.text.gather(column.strays(column.numbers)).n_unique() <= 3


def _refuse_units_in_cells(column: Column, filled: int) -> None:
    """A few values such as "36 months" work as categories; many would be lost as if they were ids."""
    if len(column.filled_texts) <= MANY_LEVELS:
        return
    units = column.text.str.extract(_NUMBER_WITH_UNIT).drop_nulls()
    units = units.filter(~units.str.contains("^[xX]+$"))  # the masked digits of a code such as 597xx
    has_unit = len(units) > 0.9 * filled and units.n_unique() <= 3
    if has_unit and len(column.spellings) > MANY_LEVELS:
        first = column.cite(np.flatnonzero(~column.gaps)[:1])
        raise TableError(
            f"The column '{column.name}' holds numbers with a unit, such as {first}. "
            f"Take the unit out of the cells, or pass --category '{column.name}' or --ignore '{column.name}'."
        )


def _classify_numbers(column: Column) -> Kind:
    values = column.numbers[~column.gaps]
    distinct = _count_distinct(values)
    if distinct == 1:
        is_tick = values[0] == 1 and len(values) < len(column.lines)  # a 1 among blanks is a tick in a box
        return Kind("category") if is_tick else Kind("number", CONSTANT)
    if _WEIGHT_NAME.search(snake_case(column.name)):
        return Kind("number", WEIGHT)
    if column.amounts.by_sign() or has_fractions(values):
        return Kind("number")
    if named_like_an_id(column) and distinct > 2:
        return Kind("category", "an id") if _too_many_ids(distinct, len(values)) else _classify_text(column)
    if np.isin(values, (0, 1)).all():
        return Kind("flag")
    if distinct < len(values) and _CODE_NAME.search(snake_case(column.name)):
        return _classify_text(column)
    cause = _why_an_id(column, values) if distinct == len(values) else None
    if cause == _ROW_NUMBER and DAY_NUMBERS[0] <= values.min() and values.max() < DAY_NUMBERS[1]:
        name = column.name
        return Kind(
            "number", cause, f"'{name}' counts up from {values.min():.0f}. If those are days, pass --date '{name}'."
        )
    return Kind("number", cause)


def _too_many_ids(distinct: int, filled: int) -> bool:
    """A few ids that repeat, such as those of branches, are categories."""
    return distinct > min(MOST_LEVELS, max(10, filled / RARE_ROWS))


def _why_an_id(column: Column, values: Floats) -> str | None:
    """`values` are whole and all different. Revenues can be long too, but seldom all of one length."""
    name = snake_case(column.name)
    if _WEAK_ID_NAME.search(name):
        return "an id"
    digits = np.log10(np.maximum(values, 1)).astype(int) + 1
    if digits.min() >= _ID_DIGITS and np.mean(digits == digits.max()) > 0.8 and not _AMOUNT_NAME.search(name):
        return "an id: a long number that never repeats"
    if values.min() >= YEARS[0] and values.max() <= YEARS[1]:  # years count up too
        return None
    steps = np.diff(values)
    fills_its_span = np.ptp(values) + 1 == len(values)
    counts_up = (steps > 0).all() and (steps == 1).mean() > 0.7
    return _ROW_NUMBER if fills_its_span or counts_up else None


def _classify_mixed(column: Column, numeric_share: float) -> Kind:
    """Mostly numbers, with some words: a scale such as 0, 1, 2, 3+, codes such as tickets, or a mistake."""
    strays = column.strays(column.numbers)
    words = Counter(column.text.gather(strays).to_list())
    enough_rows = max(RARE_ROWS, 0.01 * len(column.lines))
    words_are_common = len(strays) >= enough_rows and min(words.values()) > 1
    is_scale = words_are_common and _count_distinct(column.numbers) < 12
    is_code = numeric_share < 0.9 and len(words) > 10 and not has_fractions(column.numbers)
    if not (is_scale or is_code or named_like_an_id(column)):
        name = column.name
        advice = f", or pass --missing VALUE, --category '{name}' or --ignore '{name}'"
        raise stray_error(column, column.numbers, "numbers", advice)
    kind = _classify_text(column)
    note = f"'{column.name}' is mostly numbers but is read as text, because of {column.cite(strays)}."
    return Kind(kind.type, kind.ignored_because, column.citing(strays, _AS_TEXT.note(note, f"'{column.name}'")))


def _classify_text(column: Column) -> Kind:
    counts = {key: spellings.total() for key, spellings in column.spellings.items()}
    filled = sum(counts.values())
    if len(counts) == 1 and filled == len(column.lines) and column.text.n_unique() == 1:
        return Kind("category", CONSTANT)
    texts = {key: count for key, count in counts.items() if key not in FILE_GAPS}
    if texts.keys() == {"true", "false"}:
        return Kind("flag")
    if _is_free_text(column, texts):
        return Kind("category", FREE_TEXT)
    if named_like_an_id(column) and _too_many_ids(len(texts), filled):
        return Kind("category", "an id")
    if _POSTCODE_NAME.search(snake_case(column.name)):
        return Kind("category")
    rows = sum(texts.values())
    all_different = len(texts) == rows > 10
    mostly_different = len(texts) > max(MANY_LEVELS, rows / 2)
    if all_different or mostly_different or not kept_levels(column):
        return Kind("category", "an id or a name: its values hardly repeat")
    return Kind("category")


def _is_free_text(column: Column, texts: dict[str, int]) -> bool:
    rare = sum(count < RARE_ROWS for count in texts.values())
    if rare <= len(texts) / 2:
        return False
    is_wordy = len(texts) > MANY_LEVELS and np.mean(list(map(_count_words, texts))) >= 4
    return bool(is_wordy or _NOTE_NAME.search(snake_case(column.name)))


def _count_words(text: str) -> float:
    """Some scripts put no spaces between words."""
    return len(text.split()) if text.isascii() else len(text) / 4
