"""The log likelihood's curvature in all coefficients, which takes a pass over the rows for every two tables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.additive.terms import Term

_ROWS_A_CELL = 2  # at least, in the cross table of two blocks


class _Block(NamedTuple):
    """Tables that are crossed as one, so that there are fewer passes."""

    cells: Indices
    basis: Floats
    places: Indices
    """Those of its coefficients."""

    def joined(self, other: _Block) -> _Block:
        own, theirs = len(self.basis), len(other.basis)
        basis = np.hstack([np.repeat(self.basis, theirs, axis=0), np.tile(other.basis, (own, 1))])
        return _Block(self.cells * theirs + other.cells, basis, np.append(self.places, other.places))


def curvature_matrix(terms: Sequence[Term], curvatures: Floats) -> Floats:
    """From each row's curvature. The first coefficient is the intercept, and each term's follow in order."""
    blocks = _blocks(terms, len(curvatures))
    places = np.concatenate([block.places for block in blocks])
    ends = np.cumsum([len(block.places) for block in blocks])
    spans = [slice(end - len(block.places), end) for block, end in zip(blocks, ends, strict=True)]
    matrix = np.empty((len(places), len(places)))
    for block, span in zip(blocks, spans, strict=True):
        matrix[span, span] = block.basis.T * np.bincount(block.cells, curvatures, len(block.basis)) @ block.basis
    for (first, rows), (second, columns) in combinations(zip(blocks, spans, strict=True), 2):
        totals = cross_totals(first.cells, second.cells, (len(first.basis), len(second.basis)), curvatures)
        matrix[rows, columns] = first.basis.T @ totals @ second.basis
        matrix[columns, rows] = matrix[rows, columns].T
    order = np.argsort(places)
    return matrix[order][:, order]


def cross_totals(first: Indices, second: Indices, sizes: tuple[int, int], amounts: Floats) -> Floats:
    """The sum of `amounts` for each pair of positions."""
    joint = first * sizes[1]
    joint += second
    totals: Floats = np.bincount(joint, amounts, sizes[0] * sizes[1]).astype(float, copy=False)
    return totals.reshape(sizes)


def _blocks(terms: Sequence[Term], rows: int) -> list[_Block]:
    """The largest tables first, each into the first block that has the space."""
    most_cells = np.sqrt(rows / _ROWS_A_CELL)
    ends = np.cumsum([1, *(len(term.shapes) for term in terms)])
    singles = [_Block(term.cells, term.basis, np.arange(*ends[place : place + 2])) for place, term in enumerate(terms)]
    intercept = _Block(np.zeros(rows, dtype=np.intp), np.ones((1, 1)), np.arange(1))
    blocks: list[_Block] = []
    for single in sorted([*singles, intercept], key=lambda block: -len(block.basis)):
        for place, block in enumerate(blocks):
            if len(block.basis) * len(single.basis) <= most_cells:
                blocks[place] = block.joined(single)
                break
        else:
            blocks.append(single)
    return blocks
