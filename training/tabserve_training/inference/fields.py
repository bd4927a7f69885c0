"""Inferring a spec's fields from a table, and what the command line changes in those of an existing one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.errors import listing
from tabserve.common.figures import plain
from tabserve.common.names import category_key, snake_case
from tabserve.fields.field import FieldType, Level
from tabserve.fields.units import DURATION, FRACTION, PERCENT
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.date_columns import first_year, shared_zone
from tabserve_training.data.fields import category_positions, widened
from tabserve_training.data.kinds import CONSTANT, WEIGHT, Kind, classify, named_like_an_id
from tabserve_training.data.levels import MANY_LEVELS, MOST_LEVELS, RARE_ROWS, LookAlikes, kept_levels, rated_levels
from tabserve_training.data.target.reading import MIN_ROWS
from tabserve_training.data.unclear_dates import stated_day_counts, with_dates_settled
from tabserve_training.inference.orders import gaps_among_ordered, has_an_order, in_spelt_order, spelt_order
from tabserve_training.inference.sentinels import date_sentinels, shared_codes, special_codes
from tabserve_training.spec.fields import FieldSpec, Mark
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

Keys = dict[str, Any]

_KEYS_OF_A_TYPE = (
    *("min", "max", "percent", "zone", "first_year", "days_since", "special", "many_levels", "within"),
    *("categories", "labels", "open", "ordered", "example"),
)


def infer_fields(table: RawTable, overrides: Overrides) -> tuple[dict[str, FieldSpec], list[str]]:
    """A spec for every column but the target, and what the user should know about the guesses."""
    ignored, protected = _named(table, overrides.ignore), _named(table, overrides.protect)
    causes = dict.fromkeys(ignored, "as asked")
    if overrides.count:
        causes[table.require("count column", overrides.count).name] = "the count"
    table = table.disregarding(causes.keys() | protected)
    not_dates = _stated_types(table, overrides).keys() | _named(table, [overrides.target] if overrides.target else [])
    table = with_dates_settled(table, overrides.date, not_dates, causes.keys() | protected)
    target = table.require("target column", overrides.target) if overrides.target else None
    controls = _controls(table, overrides)
    if target and target.name in ignored | protected | controls:
        raise TableError(f"'{target.name}' is the target, so it cannot be ignored, protected or a control.")
    types = _factor_types(table, overrides) | _stated_types(table, overrides)
    drafts = []
    for column in table.columns:
        if column.name in causes:
            drafts.append(_Draft(column, Kind("category", causes[column.name])))
        elif column is not target:
            marks = added_marks((), column, table, overrides)
            drafts.append(_Draft.of(column, marks, types.get(column.name), _stated_codes(column, table, overrides)))
    shared = shared_codes([column.numbers for column in _used(drafts, "number")])
    for draft in drafts:
        draft.settle_gaps(shared)

    look_alikes = None
    if target is not None:
        look_alikes = LookAlikes(target, _used(drafts, "number"), _used(drafts, "category", "flag"))
    directed = _directed(table, overrides)
    fields: dict[str, FieldSpec] = {}
    for draft in drafts:
        name = _unused_name(draft.column, fields)
        draft.is_directed = draft.column.name in directed
        fields[name] = draft.field(look_alikes, is_protected=draft.column.name in protected)
        if draft.column.name in controls and fields[name].role == "input":
            fields[name] = fields[name].model_copy(update={"role": "control", "min": None, "max": None})
    if not any(field.role == "input" for field in fields.values()):
        why = "; ".join(f"'{field.column}' is {field.description or field.role}" for field in fields.values())
        raise TableError(f"'{table.name}' has no column to predict from: {why or 'it has only the target'}.")
    return fields, [note for draft in drafts for note in draft.notes]


def field_changes(spec: Spec, table: RawTable, overrides: Overrides) -> dict[str, Keys]:
    """The keys that the overrides change in each field of an existing spec. None removes a key."""
    ignored, protected = _named(table, overrides.ignore), _named(table, overrides.protect)
    types = _factor_types(table, overrides) | _stated_types(table, overrides)
    controls = _controls(table, overrides)
    unlisted = protected | controls | types.keys()
    directed = _directed(table, overrides)
    changes: dict[str, Keys] = {}
    for name, field in spec.fields.items():
        column = table.find(spec.column_of(name), name)
        if column is None:
            continue
        unlisted.discard(column.name)
        keys = changes[name] = _retyped(field, types[column.name]) if column.name in types else {}
        if year := stated_day_counts(table, overrides.date).get(column.name):
            keys["days_since"] = year
        if column.name in ignored | protected:
            keys["role"] = "protected" if column.name in protected else "ignored"
        elif column.name in controls:
            keys["role"] = "control"
        is_used = keys.get("role", field.role) != "ignored"
        marks = added_marks(field.missing, column, table, overrides) if is_used else []
        if marks:
            keys.update(missing=[*field.missing, *marks], optional=None)
            if field.categories:
                keys["categories"] = _without_marks(field.categories, marks)
            if any(float(code) in marks for code in field.special):
                keys["special"] = {code: label for code, label in field.special.items() if float(code) not in marks}
        if column.name in directed and field.open and not field.labels:
            levels = [*(field.categories or ()), *column.without(keys.get("missing", field.missing)).levels]
            keys["categories"] = _without_marks(list({category_key(level): level for level in levels}.values()), marks)
        if codes := _stated_codes(column, table, overrides):
            keys["special"] = _labelled(codes) | keys.get("special", field.special)
            keys["missing"] = [mark for mark in keys.get("missing", field.missing) if mark not in codes] or None
    if unlisted:
        raise SpecError(f"The spec has no field for the column '{min(unlisted)}'. Add one there.")
    return changes


def added_marks(known: Sequence[Mark], column: Column, table: RawTable, overrides: Overrides) -> list[Mark]:
    """The values of `--missing` that are named for this column or occur in it, and are not yet known."""
    keys = {category_key(str(mark)) for mark in known}
    marks = []
    for stated in overrides.missing:
        name, _, value = stated.rpartition("=")
        owner = table.find(name) if name else None
        if owner is None:
            value = stated
        concerns_it = owner.position == column.position if owner else column.without([value]) is not column
        if concerns_it and category_key(value) not in keys:
            keys.add(category_key(value))
            marks.append(_as_mark(value))
    return marks


def _without_marks(categories: Sequence[str], marks: Sequence[Mark]) -> list[str]:
    keys = {category_key(str(mark)) for mark in marks}
    return [code for code in categories if category_key(code) not in keys]


def _stated_codes(column: Column, table: RawTable, overrides: Overrides) -> list[int | float]:
    codes = []
    for stated in overrides.special:
        name, _, value = stated.rpartition("=")
        code = _as_mark(value.strip())
        if not name or isinstance(code, str):
            raise TableError(f"--special takes a column and a number, such as --special score=-9, not '{stated}'.")
        if table.require("column", name).position == column.position:
            codes.append(code)
    return codes


def _labelled(codes: Sequence[Mark]) -> dict[str, str]:
    return {str(code): f"code {code}" for code in codes}


def infer_group(table: RawTable, fields: dict[str, FieldSpec]) -> str | None:
    """An id that repeats, such as a customer's over several years."""
    for name, field in fields.items():
        column = table.require("column", field.column or name)
        if field.role != "ignored" or not named_like_an_id(column):
            continue
        sizes = column.cells.given.filter(~column.cells.blanks).unique_counts().to_numpy()
        repeats = MIN_ROWS <= len(sizes) < 0.9 * sizes.sum()
        if repeats and sizes.max() < table.rows / 5:
            return column.name
    return None


class _Draft:
    """A column on its way to a field: how it is read, the keys that say so, and notes for the user."""

    def __init__(self, column: Column, kind: Kind, marks: Sequence[Mark] = (), codes: Sequence[Mark] = ()) -> None:
        self.column = column
        self.kind = kind
        self.is_directed = False
        self.keys: Keys = {"missing": tuple(marks)}
        self.notes = [kind.note] if kind.note else []
        self._stated_codes = codes

    @classmethod
    def of(cls, column: Column, marks: list[Mark], stated: FieldType | None, codes: Sequence[Mark]) -> _Draft:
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
            self.notes.append(
                f"In '{self.column.name}', {listing(sentinels)} lies far from the rest, and is read as a gap."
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
        self.keys["special"] = _labelled([*stated_codes, *sorted(set(found) - set(sentinels))])
        cleared = self.column.without([*stated_codes, *found])
        self.keys["unit"] = cleared.unit
        if cleared.as_fraction:
            self.keys["percent"] = "fraction"
            self.notes.append(f"'{name}' holds percentages as the workbook stores them: 30% is 0.3, in requests too.")
        elif cleared.sign == PERCENT:
            self.keys["percent"] = "points"
        elif cleared.sign == DURATION:
            self.notes.append(f"'{name}' holds times, counted in seconds; 16:30 means hours and minutes.")
        return sentinels

    def _settle_dates(self) -> Sequence[Mark]:
        """Returns the sentinels."""
        name = self.column.name
        if year := first_year(self.column):
            self.column = replace(self.column, first_year=year)
            self.keys["first_year"] = year
            self.notes.append(f"The two-digit years of '{name}' are read as {year} to {year + 99}.")
        if since := self.column.days_since:
            self.keys["days_since"] = since
            self.notes.append(f"The numbers in '{name}' are read as days since {since}.")
        if zone := shared_zone(self.column):
            self.keys["zone"] = zone
            self.notes.append(f"'{name}' is in the zone {zone}, to which other times will be converted.")
        return date_sentinels(self.column.days)

    def _settle_gap_words(self) -> list[str]:
        """Such as `n/a` among bands of years, which is a gap as it would be among numbers."""
        if len(self.column.spellings) > MOST_LEVELS:
            return []
        words = gaps_among_ordered(kept_levels(self.column))
        if words:
            self.column = self.column.without(words)
            self.notes.append(f"In '{self.column.name}', whose categories have an order, {listing(words)} is a gap.")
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
            self.notes.append(f"In '{column.name}', {kept_apart} look alike but stay apart: their targets differ.")
        positions = category_positions(column, [Level(code=name, label=name) for name in names])
        is_open = len(names) in positions or (len(column.spellings) > MANY_LEVELS and not has_an_order(names))
        self.keys.update(categories=names, open=is_open or None)


def _all_in_order(column: Column) -> list[str]:
    """Under a direction even the rarest level has its place, since a pool of them would have none."""
    if order := spelt_order(list(column.levels)):
        return order
    raise TableError(
        f"The categories of '{column.name}' have no plain order: {listing(kept_levels(column))}. "
        "If one of them means a gap, name it with --missing. Otherwise train without the direction, which writes "
        "a spec: there you can list them from low to high, and set ordered = true."
    )


def _used(drafts: list[_Draft], *types: FieldType) -> list[Column]:
    kept = [draft for draft in drafts if draft.kind.type in types and not draft.kind.ignored_because]
    return [draft.column for draft in kept if not draft.column.gaps.all()]


def _retyped(field: FieldSpec, kind: FieldType) -> Keys:
    keys: Keys = {}
    if field.role == "ignored":
        keys.update(role=None, description=None)
    if kind != field.type:
        keys.update(dict.fromkeys(_KEYS_OF_A_TYPE), type=kind)
        if kind != "number" or field.type == "category":
            keys.update(monotone=None, gap_effect=None, flat=None)
    return keys


def _as_mark(value: str) -> Mark:
    """A number, where it is the very same when written back."""
    with suppress(ValueError):
        if str(number := plain(float(value))) == value and np.isfinite(number):
            return number
    return value


def _named(table: RawTable, names: Sequence[str]) -> set[str]:
    return {table.require("column", name).name for name in names}


def _directed(table: RawTable, overrides: Overrides) -> set[str]:
    """A direction may also be a formula's, which has no column."""
    return {column.name for column in map(table.find, [*overrides.increasing, *overrides.decreasing]) if column}


def _controls(table: RawTable, overrides: Overrides) -> set[str]:
    controls = _named(table, overrides.control)
    if both := controls & _named(table, [*overrides.ignore, *overrides.protect]):
        raise TableError(f"'{min(both)}' is ignored or protected, so it cannot be fitted as a control.")
    return controls


def _stated_types(table: RawTable, overrides: Overrides) -> dict[str, FieldType]:
    stated: dict[FieldType, Sequence[str]] = {
        "category": overrides.category,
        "number": overrides.number,
        "date": list(stated_day_counts(table, overrides.date)),
        "text": overrides.text,
    }
    types: dict[str, FieldType] = {}
    for kind, names in stated.items():
        for name in _named(table, names):
            if name in types:
                raise TableError(f"'{name}' cannot be both a {types[name]} and a {kind}.")
            types[name] = kind
    return types


def _factor_types(table: RawTable, overrides: Overrides) -> dict[str, FieldType]:
    """An exposure or an offset is a number, even if it is the same in every row or is named as a weight."""
    types: dict[str, FieldType] = {}
    for name in filter(None, [overrides.exposure, overrides.offset]):
        column = table.require("column", name)
        if not len(column.strays(column.numbers)) and classify(column).ignored_because in (CONSTANT, WEIGHT):
            types[column.name] = "number"
    return types


def _unused_name(column: Column, taken: dict[str, FieldSpec]) -> str:
    name = snake_case(column.name) or f"column_{column.position + 1}"
    while name in taken:
        name = f"{name}_{column.position + 1}"
    return name
