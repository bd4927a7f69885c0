"""Shapley values of rows against one baseline row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tabserve.common.arrays import Floats, Indices

EXACT_FIELDS = 10
_SAMPLED_ROWS = 4096
_FEWEST_PAIRS = 8
_BALANCED_FIELDS = 40  # with more, random orders are hardly correlated anyway
_CANDIDATES = 30


def shapley(
    function: Callable[[Floats], Floats],
    rows: Floats,
    baseline: Floats,
    outputs: Sequence[int],
    exact_fields: int = EXACT_FIELDS,
) -> tuple[Floats, Floats]:
    """The function at the baseline, `[rows]`, and effects `[rows, fields]` that add up to the way from there.

    `function` maps `[n, fields]` to `[n, outputs]`, and `outputs` says which of those to explain in each row.
    """
    starts = np.empty(len(rows))
    effects = np.empty(rows.shape)
    for position, (row, output) in enumerate(zip(rows, outputs, strict=True)):
        starts[position], effects[position] = _of_one_row(function, row, baseline, output, exact_fields)
    return starts, effects


def _of_one_row(
    function: Callable[[Floats], Floats], row: Floats, baseline: Floats, output: int, exact_fields: int
) -> tuple[float, Floats]:
    # A field already at its baseline value has no effect, and leaving it out halves the work.
    players = np.flatnonzero(row != baseline)

    def play(coalitions: NDArray[np.bool_]) -> Floats:
        rows = np.tile(baseline, (len(coalitions), 1))
        rows[:, players] = np.where(coalitions, row[players], baseline[players])
        return function(rows)[:, output]

    effects = np.zeros(len(row))
    if len(players) <= exact_fields:
        coalitions, weights = _all_coalitions(len(players))
        outcomes = play(coalitions)
        effects[players] = weights @ (outcomes - outcomes[0])
    else:
        turns = _sampled_turns(len(players))
        coalitions = turns[:, None, :] < np.arange(len(players) + 1)[:, None]
        outcomes = play(coalitions.reshape(-1, len(players)))
        gains = np.diff(outcomes.reshape(len(turns), -1), axis=1)
        effects[players] = np.take_along_axis(gains, turns, axis=1).mean(axis=0)
    return float(outcomes[0]), effects


@cache
def _all_coalitions(players: int) -> tuple[NDArray[np.bool_], Floats]:
    """Every subset, the empty one first, and the matrix that turns their outcomes into Shapley values."""
    coalitions = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    sizes = coalitions.sum(axis=1)
    by_others = np.array([1 / (players * math.comb(players - 1, others)) for others in range(players)] + [0.0])
    return coalitions, np.where(coalitions.T, by_others[sizes - 1], -by_others[sizes])


@cache
def _sampled_turns(players: int) -> Indices:
    """Each player's turn in fixed random orders. Pairing each with its reverse makes two-way interactions exact."""
    pairs = max(_FEWEST_PAIRS, _SAMPLED_ROWS // (2 * (players + 1)))
    generator = np.random.RandomState(0)  # NumPy keeps this generator's stream the same in every release
    balanced = players <= _BALANCED_FIELDS
    turns = np.array([generator.permutation(players) for _ in range(pairs * (_CANDIDATES if balanced else 1))])
    turns = _least_alike(turns, pairs) if balanced else turns
    return np.concatenate([turns, players - 1 - turns])


def _least_alike(turns: Indices, count: int) -> Indices:
    """Greedily, the orders that are least correlated with each other, which evens out three-way interactions."""
    first, second = np.triu_indices(turns.shape[1], 1)
    signs = np.sign(turns[:, first] - turns[:, second]).astype(float)
    likeness, chosen = np.zeros(len(turns)), []
    for _ in range(count):
        chosen.append(int(likeness.argmin()))
        likeness += np.square(signs @ signs[chosen[-1]])
    return turns[chosen]
