"""A tariff's reasons, which are its own cells."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.base import Family, Link
from tabserve.features.base import Layout
from tabserve.fields.field import Field
from tabserve.learners.attribution import Sums, secant
from tabserve.learners.rating import Rating
from tabserve.reasons.explainer import FACTOR_DECIMALS, Scored, apply_multipliers
from tabserve.reasons.reasons import Crossing, Reason, Reasons, column_types


def _no_declines(rows: Sequence[int] | Indices) -> list[list[Reason]]:
    return [[] for _ in rows]


class FiledExplainer:
    """Each field gets its own table's cell, and each two-way table is a reason of its own."""

    def __init__(self, family: Family, link: Link, fields: Sequence[Field], layout: Layout, rating: Rating) -> None:
        self._family = family
        self._link = link
        self._fields = fields
        self._rating = rating
        positions = {field.name: position for position, field in enumerate(fields)}
        sides = [tuple(positions[layout[axis.column].field] for axis in table.axes) for table in rating.tariff.tables]
        crossed: list[tuple[int, ...]] = list(dict.fromkeys(own for own in sides if len(own) == 2))
        self._crossings = [Crossing(" by ".join(fields[side].name for side in own), own) for own in crossed]
        owners = [own[0] if len(own) == 1 else len(fields) + crossed.index(own) for own in sides]
        self._by_reason = Sums(np.array(owners, dtype=np.intp), len(fields) + len(crossed))
        self.column_types = column_types(family, [*fields, *self._crossings])

    def explain(self, scored: Scored) -> Reasons:
        tariff = self._rating.tariff
        terms = self._by_reason(self._rating.terms(scored.columns))
        rates = self._link.expected(scored.scores)[:, 0]
        totals = terms.sum(axis=1)
        if tariff.unit == "factor":
            starts = self._starts(rates, rates / np.exp(totals), tariff.base * np.exp(totals))
            factors = np.exp(terms).round(FACTOR_DECIMALS)
            terms *= (starts * secant(np.exp, np.zeros(len(totals)), totals))[:, None]
        else:
            starts = self._starts(rates, rates - totals, tariff.base + totals)
            factors = None
        effects = terms.round(round(-math.log10(self._link.last_digit))) + 0.0
        apply_multipliers(scored, self._fields, rates, starts, effects, factors)
        focus = self._family.focus(scored.answers)
        shares = starts, effects, factors
        return Reasons(self._family, self._fields, scored.rows, focus, "base", *shares, _no_declines, self._crossings)

    def _starts(self, rates: Floats, implied: Floats, unlimited: Floats) -> Floats:
        """The base. Where the target's limits changed the answer, the baseline takes that up, and no cell does."""
        is_limited = np.abs(rates - unlimited) > self._link.last_digit
        return np.where(is_limited, implied, self._rating.tariff.base)
