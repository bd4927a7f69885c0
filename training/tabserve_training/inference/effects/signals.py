"""What a table's outcomes say of each field: a trend, a turn, or nothing that chance would not give."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import chi2, rankdata

from tabserve.common.arrays import Floats, Indices
from tabserve.families.outcomes import Outcomes

_QUANTILES = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98)
_BY_CHANCE = 0.01  # strict, since a table has many fields, and each would then move answers every way
_LEAST_TURN = 0.25  # of all that the bands differ by, since in a large table the slightest wave is beyond chance


@dataclass(frozen=True)
class Trend:
    """The outcome's slope along a field's ranks, in standard errors."""

    alone: float
    beside_others: float


@dataclass(frozen=True)
class Bands:
    """The mean outcome in each band of a field, less the table's, and one over its variance."""

    means: Floats
    precisions: Floats

    @property
    def differ(self) -> bool:
        freedom = len(self.means) - 1
        return bool(freedom > 0 and self._spread > chi2.isf(_BY_CHANCE, freedom))

    def turn_against(self, sign: int) -> bool:
        """Whether they clearly go the other way somewhere."""
        monotone = isotonic_regression(self.means, weights=self.precisions, increasing=sign > 0).x
        misfit = self.precisions @ np.square(self.means - monotone)
        freedom = max(len(self.means) - len(np.unique(monotone)), 1)
        return bool(misfit > max(chi2.isf(_BY_CHANCE, freedom), _LEAST_TURN * self._spread))

    @property
    def _spread(self) -> float:
        mean = np.average(self.means, weights=self.precisions)
        return float(self.precisions @ np.square(self.means - mean))


class Signals:
    def __init__(self, outcomes: Outcomes) -> None:
        self._sizes = outcomes.weight * outcomes.exposure
        mean = outcomes.weight @ outcomes.y / self._sizes.sum()
        self._surprises = outcomes.weight * outcomes.y - mean * self._sizes
        shares = outcomes.weight * self._sizes
        self._variances = shares * np.square(self._surprises).sum() / shares.sum()

    def trends(self, columns: Mapping[str, Floats]) -> dict[str, Trend]:
        if not columns:
            return {}
        ranks = np.column_stack([self._ranks(values) for values in columns.values()])
        alone = [float(self._slopes(own[:, None])[0]) for own in ranks.T]
        return dict(zip(columns, map(Trend, alone, self._slopes(ranks)), strict=True))

    def of_number(self, values: Floats) -> Bands:
        """Without its gaps."""
        rows = np.flatnonzero(~np.isnan(values))
        edges = np.unique(np.quantile(values[rows], _QUANTILES, method="lower"))
        return self._bands(rows, np.searchsorted(edges, values[rows]))

    def of_category(self, positions: Floats) -> Bands:
        """Without its gaps."""
        rows = np.flatnonzero(~np.isnan(positions))
        return self._bands(rows, positions[rows].astype(np.intp))

    def _bands(self, rows: Indices, bands: Indices) -> Bands:
        _, bands = np.unique(bands, return_inverse=True)
        sizes = np.bincount(bands, self._sizes[rows])
        means = np.bincount(bands, self._surprises[rows]) / sizes
        return Bands(means, np.square(sizes) / np.bincount(bands, self._variances[rows]))

    def _ranks(self, values: Floats) -> Floats:
        """Centred, and 0 for a gap."""
        known = ~np.isnan(values)
        ranks = np.zeros(len(values))
        ranks[known] = rankdata(values[known]) / len(values)
        ranks[known] -= np.average(ranks[known], weights=self._sizes[known])
        return ranks

    def _slopes(self, ranks: Floats) -> Floats:
        """Of weighted least squares on `[rows, columns]`, in standard errors."""
        inverse = np.linalg.pinv((ranks.T * self._sizes) @ ranks, hermitian=True)
        slopes = inverse @ (self._surprises @ ranks)
        variances = np.diag(inverse @ ((ranks.T * self._variances) @ ranks) @ inverse)
        in_errors: Floats = slopes / np.sqrt(np.maximum(variances, 1e-300))
        return in_errors
