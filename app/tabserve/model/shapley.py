"""Shapley values of rows against one baseline row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask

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

    `function` maps `[n, fields]` to `[n, outputs]`, and `outputs` says which of those to explain in each row. It is
    called once for each row, so that a row's effects do not depend on its batch, and learners see few distinct values.
    """
    starts = np.empty(len(rows))
    effects = np.zeros(rows.shape)
    for position, (row, output) in enumerate(zip(rows, outputs, strict=True)):
        # A field already at its baseline value has no effect, and leaving it out halves the work.
        players = np.flatnonzero(row != baseline)
        play = partial(_play, function, output, row, baseline, players)
        share_out = _exactly if len(players) <= exact_fields else _by_sampling
        starts[position], effects[position, players] = share_out(play, len(players))
    return starts, effects


def _play(
    function: Callable[[Floats], Floats], output: int, row: Floats, baseline: Floats, players: Indices, coalitions: Mask
) -> Floats:
    """The outcome `[coalitions]` when only each coalition's players, `[coalitions, players]`, leave the baseline."""
    rows = np.tile(baseline, (len(coalitions), 1))
    rows[:, players] = np.where(coalitions, row[players], baseline[players])
    return function(rows)[:, output]


def _exactly(play: Callable[[Mask], Floats], players: int) -> tuple[float, Floats]:
    """The outcome with no player, and each one's effect."""
    coalitions, weights = _all_coalitions(players)
    outcomes = play(coalitions)
    return float(outcomes[0]), weights @ (outcomes - outcomes[0])


def _by_sampling(play: Callable[[Mask], Floats], players: int) -> tuple[float, Floats]:
    """As `_exactly`, from what each player adds on its turn in some orders."""
    turns = _sampled_turns(players)  # [orders, players]
    sizes = np.arange(players + 1)[:, None]
    coalitions = turns[:, None, :] < sizes
    outcomes = play(coalitions.reshape(-1, players))
    gains = np.diff(outcomes.reshape(len(turns), -1), axis=1)
    return float(outcomes[0]), np.take_along_axis(gains, turns, axis=1).mean(axis=0)


@cache
def _all_coalitions(players: int) -> tuple[Mask, Floats]:
    """Every subset, the empty one first, and the matrix that turns their outcomes into Shapley values."""
    bits = np.arange(2**players)[:, None] >> np.arange(players)
    coalitions = bits & 1 == 1
    sizes = coalitions.sum(axis=1)
    by_others = np.zeros(players + 1)
    for others in range(players):
        by_others[others] = 1 / (players * math.comb(players - 1, others))
    return coalitions, np.where(coalitions.T, by_others[sizes - 1], -by_others[sizes])


@cache
def _sampled_turns(players: int) -> Indices:
    """Each player's turn in fixed random orders. Pairing each with its reverse makes two-way interactions exact."""
    pairs = max(_FEWEST_PAIRS, _SAMPLED_ROWS // (2 * (players + 1)))
    generator = np.random.RandomState(0)  # NumPy keeps this generator's stream the same in every release
    balanced = players <= _BALANCED_FIELDS
    candidates = pairs * _CANDIDATES if balanced else pairs
    turns = np.array([generator.permutation(players) for _ in range(candidates)])
    if balanced:
        turns = _least_alike(turns, pairs)
    return np.concatenate([turns, players - 1 - turns])


def _least_alike(turns: Indices, count: int) -> Indices:
    """Greedily, the orders that are least correlated with each other, which evens out three-way interactions."""
    first, second = np.triu_indices(turns.shape[1], 1)
    signs = np.sign(turns[:, first] - turns[:, second]).astype(float)
    likeness = np.zeros(len(turns))
    chosen = []
    for _ in range(count):
        chosen.append(int(likeness.argmin()))
        likeness += np.square(signs @ signs[chosen[-1]])
    return turns[chosen]
