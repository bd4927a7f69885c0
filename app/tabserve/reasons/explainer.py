"""From the learners' effects on a score to each field's effect on the answer."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.base import Family, Link
from tabserve.families.binary import POSITIVE
from tabserve.families.shape import Columns
from tabserve.features.base import Layout
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.learners.attribution import Attribute, Attribution, Sums, through_softmax
from tabserve.reasons.adverse import AdverseReason, Citations
from tabserve.reasons.reasons import Reason, Reasons, column_types

REFERENCE = "reference"
"""The tensor that summarises the approved applicants, `[points, columns]`."""

FACTOR_DECIMALS = 8
_BLOCK_ROWS = 128
_CANCELLED = 1e-4  # effects whose sum is a smaller share of their sizes cancel out
_POINT_DECIMALS = 2
_TINY = 1e-300


@dataclass(frozen=True, slots=True)
class Scored:
    """Some rows at each step on the way to their answers."""

    rows: Rows
    """With a value for each field that is explained."""
    columns: Floats
    scores: Floats
    answers: Columns
    exposure: Floats | None
    """In the units that a rate is for."""
    multipliers: Mapping[str, Floats]
    """What multiplies each answer after the learners, by the field that it comes from."""


def apply_multipliers(
    scored: Scored, fields: Sequence[Field], rates: Floats, starts: Floats, effects: Floats, factors: Floats | None
) -> None:
    """In place, from the reasons for the learners' `rates` to those for the whole answer."""
    for name, multiplier in scored.multipliers.items():
        position = [field.name for field in fields].index(name)
        effects[:, position] += rates * (multiplier - 1)
        rates = rates * multiplier
        if factors is not None:
            factors[:, position] *= multiplier
    if scored.exposure is not None:
        starts *= scored.exposure
        effects *= scored.exposure[:, None]


class Explainer:
    """It prepares nothing until it is first asked, since most models never are."""

    def __init__(
        self,
        family: Family,
        link: Link,
        fields: Sequence[Field],
        layout: Layout,
        attribute: Attribute,
        reference: Floats,
    ) -> None:
        self._family = family
        self._link = link
        self._fields = fields
        self._positions = {field.name: position for position, field in enumerate(fields)}
        self._layout = layout
        self._attribute = attribute
        self._reference = reference
        self._decimals = round(-math.log10(link.last_digit))
        self.compared_with = "approved" if len(reference) > 1 else "typical"
        self.column_types = column_types(family, fields)

    def explain(self, scored: Scored) -> Reasons:
        focus = self._family.focus(scored.answers)
        outputs = np.array([each.output for each in focus], dtype=np.intp)
        expected = self._link.expected(scored.scores)
        weights = self._score_weights(expected, outputs)
        by_column = np.empty(scored.columns.shape)
        for first in range(0, len(by_column), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            by_column[block] = self._attribution.effects(scored.columns[block], weights[block])
        by_field = self._by_field(by_column)[:, :-1]

        # The link's mean slope between the start and the answer turns effects on the score into effects on that.
        starts = self._start[0, outputs]
        ways, ends = self._ways(by_field, weights, expected, outputs)
        slopes = (ends - starts) / ways
        effects = self._rounded(by_field * slopes[:, None])
        factors = None
        if self._family.has_factors:
            powers = np.log(ends / starts) / ways
            factors = np.exp(by_field * powers[:, None]).round(FACTOR_DECIMALS)
        answers = expected[np.arange(len(outputs)), outputs]
        apply_multipliers(scored, self._fields, answers, starts, effects, factors)
        adverse = partial(self._adverse, scored, by_column, slopes)
        return Reasons(
            self._family, self._fields, scored.rows, focus, self.compared_with, starts, effects, factors, adverse
        )

    def _score_weights(self, expected: Floats, outputs: Indices) -> Floats:
        """`[rows, scores]`: how much each score bears on what is explained."""
        if self._family.has_direction:
            return np.ones((len(expected), 1))
        return through_softmax(self._start, expected, np.eye(expected.shape[1])[outputs])

    def _ways(self, effects: Floats, weights: Floats, expected: Floats, outputs: Indices) -> tuple[Floats, Floats]:
        """`[rows]` each: how far the score has come, and the answer there. Where effects cancel out, a short step."""
        ways = effects.sum(axis=1)
        shortest = _CANCELLED * np.abs(effects).sum(axis=1) + _TINY
        cancelled = np.abs(ways) < shortest
        if cancelled.any():
            ways[cancelled] = shortest[cancelled]
            along = weights[cancelled]
            steps = along * (shortest[cancelled] / (np.vecdot(along, along) + _TINY))[:, None]
            expected = expected.copy()
            expected[cancelled] = self._link.expected(self._attribution.start[: steps.shape[1]] + steps)
        return ways, expected[np.arange(len(ways)), outputs]

    def _adverse(
        self, scored: Scored, by_column: Floats, slopes: Floats, positions: Sequence[int] | Indices
    ) -> list[list[Reason]]:
        found = []
        for first in range(0, len(positions), _BLOCK_ROWS):
            rows = np.asarray(positions[first : first + _BLOCK_ROWS])
            cited = self._citations(scored.rows.values[rows], scored.columns[rows], by_column[rows])
            for own, row, slope in zip(cited, rows.tolist(), slopes[rows].tolist(), strict=True):
                found.append([self._shown(reason, scored.rows, row, slope) for reason in own])
        return found

    def _shown(self, reason: AdverseReason, rows: Rows, row: int, slope: float) -> Reason:
        field = self._fields[reason.position]
        shown = {
            "field": field.name,
            "value": rows.shown(field, row, reason.position),
            "effect": round(reason.harm * self._toward * slope, self._decimals),
            "code": reason.code,
            "message": reason.message,
        }
        if points := self._attribution.points:
            shown["points"] = round(reason.harm * abs(points), _POINT_DECIMALS)
        return shown

    def _rounded(self, effects: Floats) -> Floats:
        """As answers are, which hides the noise of batched arithmetic. Adding zero leaves no negative zero."""
        return effects.round(self._decimals) + 0.0

    @cached_property
    def _attribution(self) -> Attribution:
        return self._attribute(self._reference)

    @cached_property
    def _start(self) -> Floats:
        """`[1, outputs]`."""
        return self._link.expected(self._attribution.start[None].copy())

    @cached_property
    def _by_field(self) -> Sums:
        """With one more sum, for columns that no request can change."""
        count = len(self._fields)
        owners = [self._positions.get(column.field, count) for column in self._layout]
        return Sums(np.array(owners, dtype=np.intp), count + 1)

    @cached_property
    def _toward(self) -> int:
        """The sign of the scores that are adverse."""
        target = self._family.target
        return 1 if target.adverse == target.labels[POSITIVE] else -1

    @cached_property
    def _citations(self) -> Citations:
        return Citations(self._fields, self._layout, self._reference, self._attribute, self._attribution, self._toward)
