"""Piecewise-linear features of numbers, which the network and the linear model share."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask, Tensors
from tabserve.learners.base import MANY_ROWS, runs

_LOOKUP_COST = 12  # fetching a knot for one row takes as long as about this many knots of a matrix product
_LOOKUP_BYTES = 2**21  # fetched at a time: with less, threads spend their time passing the interpreter lock


class Pieces:
    """Each piece is one column, held between two knots, then centred and scaled."""

    PARTS = ("low", "high", "center", "scale")

    def __init__(self, tensors: Tensors, name: str) -> None:
        self.source: Indices = tensors[f"{name}.source"].astype(np.intp)
        self.low: Floats = tensors[f"{name}.low"].astype(np.float64)
        self.high: Floats = tensors[f"{name}.high"].astype(np.float64)
        self.center: Floats = tensors[f"{name}.center"].astype(np.float64)
        self.scale: Floats = tensors[f"{name}.scale"].astype(np.float64)
        self.size = len(self.source)

    def __call__(self, columns: Floats) -> Floats:
        """From `[rows, columns]` to `[rows, pieces]`."""
        pieces = columns.take(self.source, axis=1)
        np.maximum(pieces, self.low, out=pieces)
        np.minimum(pieces, self.high, out=pieces)
        pieces -= self.center
        pieces *= self.scale
        return pieces

    def times(self, columns: Floats, kernel: Floats) -> Floats:
        """`self(columns) @ kernel`. For many rows, a column's pieces at a time, which then stay in the cache."""
        if len(columns) < MANY_ROWS:
            return self(columns) @ kernel
        scaled = kernel.T * self.scale
        product = np.zeros((kernel.shape[1], len(columns)))
        for column, run in runs(self.source):
            pieces = columns[:, column].copy().clip(self.low[run, None], self.high[run, None])
            pieces -= self.center[run, None]
            product += scaled[:, run] @ pieces
        return product.T


class PieceTable:
    """`pieces(columns) @ kernel` for pieces that join end to end, without multiplying by all of them.

    The product is worked out beforehand at every knot. A number then needs only the two knots around it.
    """

    def __init__(self, pieces: Pieces, kernel: Floats) -> None:
        """`kernel` is `[pieces, units]`."""
        self.source = np.unique(pieces.source)
        knots = []
        products = []
        for column in self.source:
            own = np.flatnonzero(pieces.source == column)
            own_knots = np.append(pieces.low[own], pieces.high[own[-1]])
            held = own_knots[:, None].clip(pieces.low[own], pieces.high[own])
            features = (held - pieces.center[own]) * pieces.scale[own]
            knots.append(own_knots)
            products.append(features @ kernel[own])
        self._products = np.concatenate(products)
        self._first_knots = np.cumsum([0, *map(len, knots[:-1])])
        self._low = np.array([own[0] for own in knots])
        self._high = np.array([own[-1] for own in knots])

        # NumPy orders complex numbers by their real part first, so one search finds the pieces of all columns.
        ranks = np.searchsorted(self.source, pieces.source)
        self._starts = (ranks + 1j * pieces.low)[1:]
        self._ranks = np.arange(len(self.source), dtype=np.complex128)

        # For the low and the high knot of each piece, `[pieces, 2]`. A column has one more knot than pieces.
        self._ends = (np.arange(pieces.size) + ranks)[:, None] + np.arange(2)
        self._far_ends = np.column_stack([pieces.high, pieces.low])
        self._spans = np.column_stack([pieces.low, pieces.high]) - self._far_ends

    def __call__(self, columns: Floats) -> Floats:
        """From `[rows, columns]` to `[rows, units]`."""
        knots, shares = self._neighbours(columns)
        if len(columns) == 1:
            units: Floats = shares @ self._products.take(knots[0], axis=0)
            return units
        used = np.zeros(len(self._products), dtype=bool)
        used[knots] = True
        if np.count_nonzero(used) <= _LOOKUP_COST * knots.shape[1]:
            return self._by_one_product(knots, shares, used)
        return self._by_row(knots, shares)

    def means(self, columns: Floats) -> Floats:
        """What each number adds to the units, on average over the rows: `[numbers, units]`."""
        knots, shares = self._neighbours(columns)
        mean_shares = np.bincount(knots.ravel(), shares.ravel(), len(self._products)) / len(columns)
        means: Floats = np.add.reduceat(mean_shares[:, None] * self._products, self._first_knots)
        return means

    def along(self, columns: Floats, directions: Floats) -> Floats:
        """What each number adds to the units, times its row's direction `[rows, units]`: `[rows, numbers]`."""
        knots, shares = self._neighbours(columns)
        for rows, products in self._products_at(knots):
            shares[rows] *= (products @ directions[rows, :, None])[:, :, 0]
        return shares[:, ::2] + shares[:, 1::2]

    def _neighbours(self, columns: Floats) -> tuple[Indices, Floats]:
        """The knots below and above each number, and each one's share of it: both `[rows, 2 * numbers]`."""
        numbers = columns.take(self.source, axis=1)
        np.maximum(numbers, self._low, out=numbers)
        np.minimum(numbers, self._high, out=numbers)
        pieces = self._starts.searchsorted(numbers * 1j + self._ranks, side="right")
        shares = numbers.repeat(2, axis=1)
        shares -= self._far_ends.take(pieces, axis=0).reshape(shares.shape)
        shares /= self._spans.take(pieces, axis=0).reshape(shares.shape)
        return self._ends.take(pieces, axis=0).reshape(shares.shape), shares

    def _by_row(self, knots: Indices, shares: Floats) -> Floats:
        units = np.empty((len(knots), 1, self._products.shape[1]))
        for rows, products in self._products_at(knots):
            np.matmul(shares[rows, None], products, out=units[rows])
        return units[:, 0]

    def _products_at(self, knots: Indices) -> Iterator[tuple[slice, Floats]]:
        """A few rows at a time, `[rows, knots, units]`."""
        row_bytes = knots.shape[1] * self._products[0].nbytes
        step = max(1, _LOOKUP_BYTES // row_bytes)
        for start in range(0, len(knots), step):
            rows = slice(start, start + step)
            yield rows, self._products.take(knots[rows], axis=0)

    def _by_one_product(self, knots: Indices, shares: Floats, used: Mask) -> Floats:
        """Quicker where the rows have few knots between them, as the rows of a what-if curve do."""
        products = self._products[used]
        places = used.cumsum().take(knots) - 1
        spread = np.zeros((len(knots), len(products)))
        spread[np.arange(len(knots))[:, None], places] = shares
        units: Floats = spread @ products
        return units
