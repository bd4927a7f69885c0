"""Choosing the reasons for a decline: the fields that hold an applicant back most, beside those who were approved."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.features.base import Layout
from tabserve.fields.field import Field
from tabserve.learners.attribution import Attribute, Attribution, Sums
from tabserve.reasons.wording import Side, adverse_message

MOST_REASONS = 4
_LEAST_SHARE = 0.2  # of the first reason's harm
_SLIGHT_HARM = 0.1  # in log odds; below it, what comes first is chance
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class AdverseReason:
    position: int
    """Of the field that is cited."""
    harm: float
    """How far it moves the score toward the adverse class, with the fields that it is cited for."""
    code: str
    message: str


class _Applicant(NamedTuple):
    values: list[float]
    columns: list[float]
    harm: list[float]
    """Of each column, beside the reference."""
    counted: list[float]
    """The same, or else beside the reference's best values."""


class Citations:
    def __init__(
        self,
        fields: Sequence[Field],
        layout: Layout,
        reference: Floats,
        attribute: Attribute,
        usual: Attribution,
        toward: int,
    ) -> None:
        """`usual` is `attribute(reference)`, and `toward` is the sign of the scores that are adverse."""
        self._fields = fields
        self._layout = layout
        self._reference = reference
        self._attribute = attribute
        self._toward = toward
        self._reference_harm = self._harm(usual, reference)
        self._curves = [_Curve(*pair) for pair in zip(reference.T, self._reference_harm.T, strict=True)]

        self._positions = {field.name: position for position, field in enumerate(fields)}
        # For each code, and each field that is cited under it, the columns whose harm it stands for.
        groups: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, column in enumerate(layout):
            if column.field not in self._positions:
                continue
            position = self._positions[column.field]
            cited = self._positions[fields[position].cite or column.field]
            if fields[position].can_be_cited and fields[cited].can_be_cited:
                groups[fields[cited].reason_code or fields[cited].name][cited].append(number)
        self._groups = list(groups.items())
        owners = np.full(len(layout), len(groups))  # one more, for what is never cited
        for group, members in enumerate(groups.values()):
            for numbers in members.values():
                owners[numbers] = group
        self._by_group = Sums(owners, len(groups) + 1)

    def __call__(self, values: Floats, columns: Floats, effects: Floats) -> list[list[AdverseReason]]:
        """Strongest first. `values` is `[rows, fields]`; the columns and their effects are `[rows, columns]`."""
        harm = effects * self._toward
        counted = harm
        totals = self._by_group(counted)[:, :-1]
        # A strict cut-off, or time itself, can decline one who is behind the average in nothing.
        above_average = (totals.max(axis=1, initial=0) < _SLIGHT_HARM) & (totals.sum(axis=1) < _SLIGHT_HARM)
        if above_average.any():
            counted = harm.copy()
            counted[above_average] = self._harm(self._from_best, columns[above_average])
            totals = self._by_group(counted)[:, :-1]

        strongest = np.argsort(-totals, axis=1, kind="stable")[:, :MOST_REASONS]
        rows = map(_Applicant, values.tolist(), columns.tolist(), harm.tolist(), counted.tolist())
        return list(map(self._of_row, strongest.tolist(), totals.tolist(), rows))

    @cached_property
    def _from_best(self) -> Attribution:
        best = self._reference_harm.argmin(axis=0)
        return self._attribute(np.take_along_axis(self._reference, best[None], axis=0))

    def _harm(self, attribution: Attribution, columns: Floats) -> Floats:
        return attribution.effects(columns, np.full((len(columns), 1), float(self._toward)))

    def _of_row(self, strongest: list[int], totals: list[float], row: _Applicant) -> list[AdverseReason]:
        reasons = []
        for group in strongest:
            if totals[group] < max(_LEAST_SHARE * totals[strongest[0]], _ROUNDING):
                break
            code, members = self._groups[group]
            cited = max(members, key=lambda member: sum(row.counted[number] for number in members[member]))
            worst = max(members[cited], key=row.counted.__getitem__)
            reasons.append(AdverseReason(cited, totals[group], code, self._message(cited, worst, row)))
        return reasons

    def _message(self, position: int, worst: int, row: _Applicant) -> str:
        """`worst` is the column that did most harm."""
        field, value, column = self._fields[position], row.values[position], self._layout[worst]
        if field.measured_from:
            value -= row.values[self._positions[field.measured_from]]
        if column.field != field.name:  # nothing says which way this field would mend the one that cites it
            return adverse_message(field, value, "value", None)
        return adverse_message(field, value, column.kind, self._side(worst, row))

    def _side(self, number: int, row: _Applicant) -> Side | None:
        column = self._layout[number]
        if column.kind not in ("value", "distance"):
            return None
        lean = column.direction * self._toward or self._curves[number].lean(row.columns[number], row.harm[number])
        if not lean:
            return None
        return "high" if lean > 0 else "low"


class _Curve:
    """The harm of one column at each point of the reference."""

    def __init__(self, points: Floats, harm: Floats) -> None:
        order = np.argsort(points, kind="stable")
        self._points = points[order].tolist()
        self._running = [0.0, *harm[order].cumsum().tolist()]

    def lean(self, value: float, harm: float) -> float:
        """How much more this value loses to the lower points than to the higher ones."""
        below, above = bisect_left(self._points, value), bisect_right(self._points, value)
        to_lower = below * harm - self._running[below]
        to_higher = (len(self._points) - above) * harm - (self._running[-1] - self._running[above])
        return to_lower - to_higher
