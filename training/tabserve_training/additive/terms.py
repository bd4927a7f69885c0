"""A table while it is being fitted: which cell each row is in, and which shapes its cells may take."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tabserve.common.arrays import Floats, Indices


class Shape(IntEnum):
    """The coefficients of one shape in one table share a variance, which is estimated."""

    TREND = 0
    STEP = 1
    LEVEL = 2
    CODE = 3
    PAIR = 4


@dataclass(frozen=True)
class Step:
    """A move from one bin to another, which may only raise the score or only lower it."""

    start: int
    end: int
    direction: int

    def backward(self) -> Step:
        return Step(self.end, self.start, -self.direction)


@dataclass(frozen=True)
class Variable:
    """One input, cut as finely as any table may cut it. Its ordered bins come first, then any gap, code or level."""

    bins: Indices
    """`[rows]`."""
    size: int
    centres: Floats
    """A typical value of each ordered bin."""
    direction: int = 0
    apart: int = 0
    """How many of the last bins, such as a gap's, never share a row of its own table."""
    may_pair: bool = True
    gap_step: Step | None = None
    """From the median's bin to the gap's. Its direction is 0 where the gap has none."""
    is_kept: bool = False
    """Whether it has a table however little it explains."""
    held: tuple[Indices, ...] = ()
    """Sets of bins that are each one row of its own table, and merge with no other."""

    @property
    def ordered(self) -> int:
        return len(self.centres)

    def band_steps(self, direction: int) -> list[Step]:
        """One across each edge."""
        return [Step(edge, edge + 1, direction) for edge in range(self.ordered - 1) if direction]

    @property
    def steps(self) -> list[Step]:
        """Those that have a direction."""
        of_gap = [self.gap_step] if self.gap_step and self.gap_step.direction else []
        return [*self.band_steps(self.direction), *of_gap]


@dataclass(frozen=True)
class Side:
    """How a table groups one variable's bins into its rows."""

    variable: int
    groups: Indices
    """`[bins]`."""

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    def rises(self, by_row: Floats, steps: list[Step]) -> Floats:
        """From a table's `[rows, ...]` to `[steps, ...]`: how far each step goes in its own direction."""
        starts = by_row[self.groups[[step.start for step in steps]]]
        ends = by_row[self.groups[[step.end for step in steps]]]
        directions = np.array([step.direction for step in steps])
        rises: Floats = ((ends - starts).T * directions).T
        return rises


@dataclass(frozen=True)
class Held:
    """What is known of a table's cells before they are fitted. Each array has an entry for each cell."""

    offsets: Floats
    """Added to what the coefficients give."""
    base: int
    fixed: Floats
    """As printed, or NaN."""
    reach: Floats
    """`[2, cells]`: how far down and up the coefficients may move a cell from the base."""
    is_start: bool
    """Whether the offsets are an earlier fit, so that the coefficients are only the change since."""


@dataclass(frozen=True)
class Term:
    sides: tuple[Side, ...]
    cells: Indices
    """`[rows]`."""
    basis: Floats
    """`[cells, coefficients]`. Each column averages zero over the rows."""
    shapes: Indices
    """`[coefficients]`."""
    may_merge: bool = True
    held: Held | None = None

    @property
    def offsets(self) -> Floats:
        return self.held.offsets if self.held else np.zeros(self.size)

    @property
    def size(self) -> int:
        return len(self.basis)

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(side.size for side in self.sides)


def cells_of(sides: tuple[Side, ...], variables: list[Variable]) -> Indices:
    cells = np.zeros(len(variables[0].bins), dtype=np.intp)
    for side in sides:
        cells *= side.size
        cells += side.groups[variables[side.variable].bins]
    return cells


def one_way(position: int, variable: Variable, weights: Floats) -> Term:
    shares = np.bincount(variable.bins, weights, variable.size) / weights.sum()
    ordered = variable.ordered
    parts = {Shape.CODE if ordered else Shape.LEVEL: _levels(shares, ordered)}
    if ordered > 1:
        parts[Shape.STEP] = _steps(shares, ordered)
        parts[Shape.TREND] = _trends(shares, variable.centres)
    shapes = np.concatenate([np.full(part.shape[1], shape) for shape, part in parts.items()])
    return Term((Side(position, np.arange(variable.size)),), variable.bins, np.hstack(list(parts.values())), shapes)


def two_way(sides: tuple[Side, Side], variables: list[Variable], weights: Floats) -> Term:
    bases = []
    for side in sides:
        variable = variables[side.variable]
        shares = np.bincount(side.groups[variable.bins], weights, side.size) / weights.sum()
        ordered = len(np.unique(side.groups[: variable.ordered]))
        constant = np.full((side.size, 1), 0.5)
        bases.append(np.hstack([constant, _steps(shares, ordered) * 2, _levels(shares, ordered)]))
    # With each side's own steps, or the smooth one-way tables would have to make up for a change in one corner.
    basis = np.kron(*bases)[:, 1:]
    cells = cells_of(sides, variables)
    basis -= np.bincount(cells, weights, len(basis)) @ basis / weights.sum()
    return Term(sides, cells, basis, np.full(basis.shape[1], Shape.PAIR))


def _levels(shares: Floats, ordered: int) -> Floats:
    """One column for each unordered row that holds any weight. The others stay at the average."""
    seen = ordered + np.flatnonzero(shares[ordered:])
    columns: Floats = np.eye(len(shares))[:, seen] - shares[seen]
    columns[ordered:][shares[ordered:] == 0] = 0
    return columns


def _steps(shares: Floats, ordered: int) -> Floats:
    """A random walk along the bands, so that neighbours are alike."""
    steps = np.tri(ordered, max(ordered - 1, 0), -1)
    return _centred(steps / np.sqrt(max(ordered - 1, 1)), shares)


def _trends(shares: Floats, centres: Floats) -> Floats:
    """Straight lines in the value and in its rank."""
    own = shares[: len(centres)]
    ranks = np.cumsum(own) - own / 2
    lines = _centred(np.column_stack([ranks, centres / (np.abs(centres).max() or 1.0)]), shares)
    scaled: Floats = lines / np.maximum(np.sqrt(shares @ lines**2), 1e-12)
    return scaled.clip(-4, 4)


def _centred(columns: Floats, shares: Floats) -> Floats:
    """Columns over the ordered rows, padded with zeros for the rest."""
    own = shares[: len(columns)]
    padded = np.zeros((len(shares), columns.shape[1]))
    padded[: len(columns)] = columns - own @ columns / max(own.sum(), 1e-300)
    return padded
