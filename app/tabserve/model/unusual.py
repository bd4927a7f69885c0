"""Warnings for rows whose fields are each in range, but which are unlike the training rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice

CELLS = 256
_PAIRS = 2**16  # of scores at a time, which then stay in the cache
_NAMED_FIELDS = 3
_LEAST_INVOLVEMENT = 0.3  # of the most involved field's, for a third field to be named


class Usual(Frozen):
    inputs: tuple[int, ...]
    """The positions of the inputs that are judged together."""
    cut: float
    """A row is unusual above this oddness."""


def squashed(columns: Floats, center: Floats, spread: Floats) -> Floats:
    """From `[fields, rows]` to each value's place among `CELLS`, which are narrowest where values are common."""
    distance = columns - center
    reach = np.abs(distance)
    reach += spread
    distance /= reach
    distance += 1
    distance *= (CELLS - 1e-6) / 2
    return distance


class NormalScores:
    """Each value's rank among the training rows, as a standard normal."""

    def __init__(self, tensors: Tensors) -> None:
        self._center = tensors["unusual.center"][:, None]
        self._spread = tensors["unusual.spread"][:, None]
        table = tensors["unusual.scores"].astype(np.float64)
        self._table = np.insert(table, 0, np.nan, axis=1).ravel()
        self._gap_cells = np.arange(len(table))[:, None] * (CELLS + 1.0)
        self._first_cells = self._gap_cells + 1

    def __call__(self, columns: Floats) -> Floats:
        """`[fields, rows]` in and out. A gap stays NaN."""
        cells = squashed(columns, self._center, self._spread)
        cells += self._first_cells
        np.fmax(cells, self._gap_cells, out=cells)
        scores: Floats = self._table.take(cells.astype(np.intp))
        return scores


class Mixture:
    """A Gaussian mixture of the normal scores."""

    def __init__(self, tensors: Tensors) -> None:
        means = tensors["unusual.means"]
        whiteners = tensors["unusual.whiteners"]
        self._precisions = whiteners @ whiteners.transpose(0, 2, 1)
        self._means = means[:, :, None]
        self._diagonals = np.einsum("kii->ki", self._precisions)[:, :, None]
        self._log_diagonals = np.log(self._diagonals)
        components, fields = means.shape
        log_heights = np.log(tensors["unusual.weights"]) + np.linalg.slogdet(whiteners)[1]

        # Each component's oddness is a quadratic in the scores: z · (A z + b) + c.
        pulls = np.einsum("kij,kj->ki", self._precisions, means)
        quadratic = (self._precisions - np.eye(fields)) / 2
        self._quadratic = quadratic.reshape(components, -1)
        self._linear = -pulls
        constant = (pulls * means).sum(axis=1) / 2 - log_heights
        self._constant = constant[:, None]
        self._block = max(1, _PAIRS // fields**2)

    def oddness(self, scores: Floats) -> Floats:
        """From `[fields, rows]` to `[components, rows]`: the log density if independent, less that in each.

        A row's oddness is the least of these. So a rare value alone is not odd, but a rare combination is.
        """
        oddness: Floats = self._linear @ scores
        for start in range(0, scores.shape[1], self._block):
            own = scores[:, start : start + self._block]
            pairs = (own[:, None] * own).reshape(-1, own.shape[1])
            oddness[:, start : start + self._block] += self._quadratic @ pairs
        oddness += self._constant
        return oddness

    def involvement(self, scores: Floats, oddness: Floats) -> Floats:
        """`[fields, rows]`: how much less odd each row would be without each field."""
        pulls = self._precisions @ (scores - self._means)  # [components, fields, rows]
        relief = np.square(pulls) / self._diagonals - self._log_diagonals - np.square(scores)
        without = oddness[:, None] - relief / 2
        involvement: Floats = np.minimum.reduce(oddness) - np.minimum.reduce(without)
        return involvement


class UnusualRows:
    def __init__(self, inputs: Sequence[Field], usual: Usual, tensors: Tensors) -> None:
        self._positions = np.array(usual.inputs)
        self._names = [inputs[position].name for position in usual.inputs]
        self._cut = usual.cut
        self._normal_scores = NormalScores(tensors)
        self._mixture = Mixture(tensors)

    def __call__(self, values: Floats) -> dict[int, Notice]:
        """The warning of each unusual row of `[rows, inputs]`. A row with a gap in these fields is not judged."""
        scores = self._normal_scores(values.T.take(self._positions, axis=0))
        oddness = self._mixture.oddness(scores)
        (unusual,) = (np.minimum.reduce(oddness) > self._cut).nonzero()
        if not len(unusual):
            return {}
        involvement = self._mixture.involvement(scores[:, unusual], oddness[:, unusual])
        return dict(zip(unusual.tolist(), map(self._notice, involvement.T.tolist()), strict=True))

    def _notice(self, involvement: list[float]) -> Notice:
        ranked = sorted(zip(involvement, self._names, strict=True), reverse=True)[:_NAMED_FIELDS]
        most, least = ranked[0][0], ranked[-1][0]
        if len(ranked) == _NAMED_FIELDS and least < _LEAST_INVOLVEMENT * most:
            ranked.pop()
        *others, last = (f"'{name}'" for _, name in ranked)
        message = f"{', '.join(others)} and {last} are each in range, but together unlike the training rows."
        return {"field": ranked[0][1], "code": "unusual_combination", "message": message}
