"""One column on its way to a field."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.errors import listing
from tabserve.common.figures import plain
from tabserve.common.names import category_key
from tabserve.common.notes import Concern, Topic
from tabserve.fields.field import FieldType, Level
from tabserve.fields.units import DURATION, FRACTION, PERCENT
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.date_columns import first_year, shared_zone
from tabserve_training.data.fields import category_positions, widened
from tabserve_training.data.kinds import CONSTANT, Kind, classify
from tabserve_training.data.levels import MANY_LEVELS, MOST_LEVELS, RARE_ROWS, LookAlikes, kept_levels, rated_levels
from tabserve_training.inference.orders import gaps_among_ordered, has_an_order, in_spelt_order, spelt_order
from tabserve_training.inference.sentinels import date_sentinels, special_codes
from tabserve_training.spec.fields import FieldSpec, Mark

Keys = dict[str, Any]

_SENTINELS = Topic(Concern.READING, "A value that lies far from the rest is read as a gap in")
_FRACTIONS = Topic(Concern.READING, "30% is 0.3, in requests too, in")
_TIMES = Topic(Concern.READING, "Times are counted in seconds, and 16:30 means hours and minutes, in")
_SHORT_YEARS = Topic(Concern.READING, "The century of two-digit years is guessed in")
_DAY_NUMBERS = Topic(Concern.READING, "Numbers are read as dates in")
_ZONES = Topic(Concern.READING, "Other times will be converted to the zone of")
_GAP_WORDS = Topic(Concern.READING, "A word among ordered categories is read as a gap in")
_LOOK_ALIKES = Topic(Concern.READING, "Categories that look alike stay apart, since their targets differ, in")


class Draft:
    """A column on its way to a field: how it is read, the keys that say so, and notes for the user."""

    def __init__(self, column: Column, kind: Kind, marks: Sequence[Mark] = (), codes: Sequence[Mark] = ()) -> None:
        self.column = column
        self.kind = kind
        self.is_directed = False
        self.keys: Keys = {"missing": tuple(marks)}
        self.notes = [kind.note] if kind.note else []
        self._stated_codes = codes

    @classmethod
    def of(cls, column: Column, marks: list[Mark], stated: FieldType | None, codes: Sequence[Mark]) -> Draft:
        column = column.without(marks)
        column = column.read_as(stated) if stated else column
        stated = stated or ("number" if codes else None)
        return cls(column, Kind(stated) if stated else classify(column), marks, codes)

    def settle_gaps(self, shared: Sequence[int | float]) -> None:
        """`shared` holds the codes of the whole table."""
        if self.kind.ignored_because:
            return
        sentinels: Sequence[Mark] = ()
        if self.kind.type == "number":
            sentinels = self._settle_numbers(shared)
        elif self.kind.type == "date":
            sentinels = self._settle_dates()
        if sentinels:
            self.column = self.column.without(sentinels)
            self._note(
                _SENTINELS,
                f"In '{self.column.name}', {listing(sentinels)} lies far from the rest, and is read as a gap.",
            )
        words = self._settle_gap_words() if self.kind.type == "category" else ()
        self.keys["missing"] += (*sentinels, *words)

    def field(self, look_alikes: LookAlikes | None, *, is_protected: bool) -> FieldSpec:
        column, kind = self.column, self.kind
        if kind.ignored_because:
            return self._ignored(kind.ignored_because)
        if is_protected:
            is_open = kind.type == "category" or None
            return FieldSpec(column=column.name, type=kind.type, role="protected", open=is_open, **self.keys)
        has_gaps = column.gaps.any()
        if kind.type == "category":
            self._settle_categories(look_alikes)
            has_gaps = column.cells.blanks.any()
            if len(self.keys.get("categories", ())) == 1 and not (has_gaps or self.keys["open"]):
                return self._ignored(CONSTANT)  # but for spellings that mean the same
        elif kind.type == "text":
            has_gaps = column.cells.blanks.any()
        elif kind.type == "number":
            self._settle_limits()
        return FieldSpec(column=column.name, type=kind.type, optional=bool(has_gaps) or None, **self.keys)

    def _note(self, topic: Topic, text: str) -> None:
        self.notes.append(topic.note(text, f"'{self.column.name}'"))

    def _settle_limits(self) -> None:
        ordinary = self.column.without(list(self.keys["special"])).numbers
        if np.isfinite(ordinary).any():
            low, high = widened(self.column, ordinary)
            self.keys.update(min=plain(low), max=plain(high))

    def _ignored(self, cause: str) -> FieldSpec:
        return FieldSpec(column=self.column.name, type=self.kind.type, role="ignored", description=cause)

    def _settle_numbers(self, shared: Sequence[int | float]) -> Sequence[Mark]:
        """Returns the sentinels that are too rare to be levels."""
        name = self.column.name
        if FRACTION in self.column.amounts.by_sign():
            self.column = replace(self.column, as_fraction=True)
        stated_codes = self._stated_codes
        numbers = self.column.without(stated_codes).numbers
        ordinary = numbers[~np.isin(numbers, shared) & ~np.isnan(numbers)]
        found = [code for code in shared if len(ordinary) and code in numbers] + special_codes(ordinary)
        sentinels = [code for code in found if np.count_nonzero(self.column.numbers == code) < RARE_ROWS]
        self.keys["special"] = labelled_codes([*stated_codes, *sorted(set(found) - set(sentinels))])
        cleared = self.column.without([*stated_codes, *found])
        self.keys["unit"] = cleared.unit
        if cleared.as_fraction:
            self.keys["percent"] = "fraction"
            self._note(
                _FRACTIONS, f"'{name}' holds percentages as the workbook stores them: 30% is 0.3, in requests too."
            )
        elif cleared.sign == PERCENT:
            self.keys["percent"] = "points"
        elif cleared.sign == DURATION:
            self._note(_TIMES, f"'{name}' holds times, counted in seconds; 16:30 means hours and minutes.")
        return sentinels

    def _settle_dates(self) -> Sequence[Mark]:
        """Returns the sentinels."""
        name = self.column.name
        if year := first_year(self.column):
            self.column = replace(self.column, first_year=year)
            self.keys["first_year"] = year
            self._note(_SHORT_YEARS, f"The two-digit years of '{name}' are read as {year} to {year + 99}.")
        if since := self.column.days_since:
            self.keys["days_since"] = since
            self._note(_DAY_NUMBERS, f"The numbers in '{name}' are read as dates, counted from {since}.")
        if zone := shared_zone(self.column):
            self.keys["zone"] = zone
            self._note(_ZONES, f"'{name}' is in the zone {zone}, to which other times will be converted.")
        return date_sentinels(self.column.days)

    def _settle_gap_words(self) -> list[str]:
        """Such as `n/a` among bands of years, which is a gap as it would be among numbers."""
        if len(self.column.spellings) > MOST_LEVELS:
            return []
        words = gaps_among_ordered(kept_levels(self.column))
        if words:
            self.column = self.column.without(words)
            self._note(
                _GAP_WORDS, f"In '{self.column.name}', whose categories have an order, {listing(words)} is a gap."
            )
        return words

    def _settle_categories(self, look_alikes: LookAlikes | None) -> None:
        column = self.column
        if self.is_directed:
            self.keys.update(categories=_all_in_order(column), open=None)
            return
        if len(column.spellings) > MOST_LEVELS and len(rated_levels(column)) > MOST_LEVELS:
            self.keys["many_levels"] = True
            return
        apart = look_alikes.apart(column) if look_alikes else []
        names = in_spelt_order(kept_levels(column, apart))
        if apart:
            kept_apart = listing([name for name in names if category_key(name) in apart])
            self._note(
                _LOOK_ALIKES, f"In '{column.name}', {kept_apart} look alike but stay apart: their targets differ."
            )
        positions = category_positions(column, [Level(code=name, label=name) for name in names])
        is_open = len(names) in positions or (len(column.spellings) > MANY_LEVELS and not has_an_order(names))
        self.keys.update(categories=names, open=is_open or None)


def labelled_codes(codes: Sequence[Mark]) -> dict[str, str]:
    return {str(code): f"code {code}" for code in codes}


def _all_in_order(column: Column) -> list[str]:
    """Under a direction even the rarest level has its place, since a pool of them would have none."""
    if order := spelt_order(list(column.levels)):
        return order
    raise TableError(
        f"The categories of '{column.name}' have no plain order: {listing(kept_levels(column))}. "
        "If one of them means a gap, name it with --missing. Otherwise train without the direction, which writes "
        "a spec: there you can list them from low to high, and set ordered = true."
    )
