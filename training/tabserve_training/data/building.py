"""Applying a spec to a table: the fields that will be served, and their inner values."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import snake_case
from tabserve.common.notes import Concern, Note
from tabserve.families import family_of
from tabserve.fields.field import IGNORED_ROLES, Field
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.dataset import Dataset, Timeline
from tabserve_training.data.derived import derived_fields
from tabserve_training.data.events import dated
from tabserve_training.data.experience_periods import Periods, find_periods
from tabserve_training.data.fields import beyond_limits, read_field, texts_of, unread_field
from tabserve_training.data.groups import groups_by_content, groups_by_id, merged
from tabserve_training.data.kinds import classify
from tabserve_training.data.target.costs import (
    CLAIMS_NAME,
    net_of_recoveries,
    recoveries_note,
    takes_recoveries,
    target_cells,
)
from tabserve_training.data.target.credit import decides_credit
from tabserve_training.data.target.exposure import as_exposure, as_offset, read_amounts, read_weights
from tabserve_training.data.target.reading import MIN_ROWS, read_target
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.spec import Spec, SpecError


def build_dataset(spec: Spec, table: RawTable) -> Dataset:
    return _Builder(spec, table.disregarding(_unused_columns(spec, table))).build()


def _unused_columns(spec: Spec, table: RawTable) -> set[str]:
    """Those that bear on no answer."""
    fields = [name for name, field in spec.fields.items() if field.role not in (*IGNORED_ROLES, "protected")]
    used = [table.find(spec.column_of(name), name) for name in fields]
    used += map(table.find, filter(None, [spec.target.column, spec.table.weight, spec.table.time]))
    return {column.name for column in table.columns} - {column.name for column in used if column}


def _with_codes_only_in_inputs(spec: Spec) -> Spec:
    """In an exposure, an offset or a field that is no input, a special code can only be a gap."""
    fields = dict(spec.fields)
    for name, field in fields.items():
        if field.special and (field.role != "input" or name in (spec.exposure, spec.offset)):
            fields[name] = field.model_copy(update={"special": {}, "missing": (*field.missing, *field.special)})
    return spec.model_copy(update={"fields": fields})


class _Builder:
    def __init__(self, spec: Spec, table: RawTable) -> None:
        self._spec = spec = _with_codes_only_in_inputs(spec)
        self._table = table
        self._target_column = target_cells(spec.target, table.require("target column", spec.target.column))
        self._target, self._y, self._notes = read_target(spec.target, self._target_column)
        self._columns = self._find_columns()
        self._weights = read_weights(table.require("weight column", spec.table.weight)) if spec.table.weight else None
        self._left_out: list[str] = []
        self._kept = self._usable_rows()

    def build(self) -> Dataset:
        fields, values = self._read_fields()
        inputs = [field for field in fields.values() if field.role == "input"]
        timeline = self._timeline(inputs, values)
        event = None if timeline is None else timeline.field
        is_credit = decides_credit(self._spec, self._target)
        for field in inputs:
            fields[field.name] = dated(field, values[field.name], event, is_credit=is_credit)
        for needed in {field.measured_from for field in fields.values() if field.measured_from}:
            fields[needed] = fields[needed].model_copy(update={"optional": False})

        matrix = np.column_stack([values[field.name] for field in inputs])
        derived = derived_fields(self._spec, list(fields.values()), matrix)
        self._check_directions([*inputs, *derived])
        weight = None if self._weights is None else self._weights[self._kept]
        y = self._outcomes(weight)
        exposure = self._spec.exposure
        controls = {name: column for name, column in values.items() if fields[name].role == "control"}
        periods = self._periods([(fields[name], column) for name, column in controls.items()], timeline)
        return Dataset(
            fields=[*fields.values(), *derived],
            target=self._target.model_copy(update={"exposure": exposure, "offset": self._spec.offset}),
            values=matrix,
            y=y,
            recorded_y=self._y[self._kept],
            protected={name: column for name, column in values.items() if fields[name].role == "protected"},
            notes=self._notes,
            left_out=self._left_out,
            is_credit=is_credit,
            groups=self._groups(matrix, y),
            exposure=values[exposure] if exposure else None,
            weight=weight,
            timeline=timeline,
            controls={name: own for name, own in controls.items() if not (periods and name == periods.field.name)},
            texts=self._texts(inputs),
            periods=periods,
            table_rows=self._kept,
        )

    def _periods(self, controls: list[tuple[Field, Floats]], timeline: Timeline | None) -> Periods | None:
        """A control's, or in a table of claims those of the column that orders the rows."""
        if not family_of(self._target).has_factors:
            return None
        target = self._spec.target
        are_claims = target.exposure or target.develop or CLAIMS_NAME.search(snake_case(target.column))
        ordering = [(timeline.field, timeline.times)] if timeline and are_claims else []
        return find_periods([*controls, *ordering], target)

    def _texts(self, inputs: list[Field]) -> dict[int, list[str]]:
        texts = {}
        for position, field in enumerate(inputs):
            if field.type == "text":
                texts[position], _ = texts_of(self._of_kept_rows(self._columns[field.name]))
        return texts

    def _outcomes(self, weight: Floats | None) -> Floats:
        y = self._y[self._kept]
        if y.min() >= 0 or not takes_recoveries(self._target):
            return y
        netted = net_of_recoveries(y, weight)
        self._notes.append(recoveries_note(self._of_kept_rows(self._target_column), netted))
        return netted

    def _find_columns(self) -> dict[str, Column]:
        """The column of each field, but for one that is ignored, or protected and absent."""
        columns = {}
        owners = {self._target_column.position: "the target"}
        for name, field in self._spec.fields.items():
            spellings = (self._spec.column_of(name), name)
            is_absent = field.role == "protected" and not self._table.find(*spellings)
            if field.is_ignored or field.role == "derived" or is_absent:
                continue
            column = self._table.require("column", *spellings)
            if column.position in owners:
                raise SpecError(f"The column '{column.name}' would be both '{name}' and {owners[column.position]}.")
            owners[column.position] = f"'{name}'"
            columns[name] = column.without(field.missing)
        return columns

    def _usable_rows(self) -> Indices:
        needs = {"usable target": ~np.isnan(self._y)}
        if self._spec.exposure:
            needs["exposure"] = read_amounts(self._columns[self._spec.exposure], "exposure") > 0
        if self._weights is not None:
            needs["weight"] = self._weights > 0

        usable = np.ones(len(self._y), dtype=bool)
        for need, is_met in needs.items():
            if lacking := np.count_nonzero(usable & ~is_met):
                note = f"{lacking:,} of {len(usable):,} rows have no {need} and are left out."
                self._left_out.append(Note(note, Concern.LEFT_OUT))
            usable &= is_met
        self._notes += self._left_out
        if usable.sum() < MIN_ROWS or len(np.unique(self._y[usable])) < 2:
            raise TableError(" ".join([*self._notes, f"Training needs {MIN_ROWS} rows whose targets differ."]))
        return np.flatnonzero(usable)

    def _of_kept_rows(self, column: Column) -> Column:
        return column if len(self._kept) == len(self._y) else column.take(self._kept)

    def _read_fields(self) -> tuple[dict[str, Field], dict[str, Floats]]:
        fields, values = {}, {}
        for name, field_spec in self._spec.fields.items():
            if field_spec.role == "derived":
                continue
            if name not in self._columns:
                fields[name] = unread_field(name, field_spec)
                continue
            column = self._of_kept_rows(self._columns[name])
            if name in (self._spec.exposure, self._spec.offset):
                field_spec = field_spec.model_copy(update={"type": "number"})
            field, values[name] = read_field(name, field_spec, column)
            if name == self._spec.exposure:
                field = as_exposure(field, values[name], self._spec.target.exposure_unit)
            elif name == self._spec.offset:
                field = as_offset(field, column, values[name])
            if field.role == "input":
                self._notes += beyond_limits(column, field.without_special(values[name]), field.min, field.max)
            fields[name] = field
        return fields, values

    def _check_directions(self, inputs: list[Field]) -> None:
        monotone = [field.name for field in inputs if field.monotone]
        if monotone and not family_of(self._target).has_direction:
            raise SpecError(f"'{monotone[0]}' cannot be monotone: a target of several classes has no direction.")

    def _timeline(self, inputs: list[Field], values: dict[str, Floats]) -> Timeline | None:
        if self._spec.table.time is None:
            return None
        column = self._table.require("time column", self._spec.table.time)
        for field in inputs:
            if self._columns[field.name].position == column.position and field.type not in ("category", "text"):
                return Timeline(field, values[field.name])
        column = self._of_kept_rows(column)
        kind = classify(column).type
        if kind not in ("date", "number"):
            raise SpecError(f"'{column.name}' cannot order the rows: it holds neither dates nor numbers.")
        field, times = read_field("time", FieldSpec(column=column.name, type=kind), column)
        return Timeline(field, times)

    def _groups(self, values: Floats, y: Floats) -> Indices | None:
        groups = groups_by_content(values, y)
        related = [] if groups is None else ["copies of a row"]
        if self._spec.table.group:
            column = self._table.require("group column", self._spec.table.group)
            ids = groups_by_id(self._of_kept_rows(column))
            groups = ids if groups is None else merged(ids, groups)
            related.append(f"rows with the same '{column.name}'")
        if related:
            note = f"Held out together, so that they cannot flatter the scores: {' and '.join(related)}."
            self._notes.append(Note(note, Concern.GUESS))
        return groups
