"""Finding the value of a constant at which an output has a stated total, after its caps and minimums."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.common.figures import plain
from tabserve.common.names import did_you_mean
from tabserve_training.assessment.policies.reading import PolicyRun
from tabserve_training.assessment.policies.results import Results

_AIM = 1e-6
_ACCEPTED = 1e-4
"""Of the total. Rounded prices move in steps, so a small book may not get nearer."""
_STEPS = (0.1, 0.3, 0.6, 0.9, 1, 3, 10, 100, 1e4, 1e6)
"""From the constant as it stands, in its own size."""
_MOST_TRIES = 80


@dataclass(frozen=True)
class Solution:
    constant: str
    value: float
    was: float
    output: str
    wanted: float
    total: float
    rows: int

    @property
    def verdict(self) -> str:
        found = f"With {self.constant} = {plain(self.value)}, '{self.output}' totals {self.total:,.2f}"
        found += f" over the {self.rows:,} rows that have a price and are not declined."
        if abs(self.total - self.wanted) > _ACCEPTED * abs(self.wanted):
            found += f" No value gives {self.wanted:,.2f}, since the total jumps past it."
        advice = f"Write it under [constants] in place of {plain(self.was)}, and publish."
        return f"{found} All the figures are for that value. {advice}"


def solve(run: PolicyRun, constant: str, output: str, wanted: float) -> Solution:
    constants = run.policy.spec.constants
    if constant not in constants:
        known = f" They are {listing(list(constants))}." if constants else " Name it there, and publish again."
        hint = did_you_mean(constant, constants) or known
        raise TabserveError(f"'{shorten(constant)}' is not one of the policy's [constants].{hint}")

    @cache
    def total_and_rows(value: float) -> tuple[float, int]:
        charged = Results(run, {constant: value}).charged(output)
        return float(np.nansum(charged)), int(np.isfinite(charged).sum())

    def miss(value: float) -> float:
        return total_and_rows(value)[0] - wanted

    start, near = constants[constant], _AIM * abs(wanted)
    ends, misses = _bracket(miss, start, near)
    if ends is None:
        low, high = wanted + min(misses), wanted + max(misses)
        if low == high:
            raise TabserveError(f"The total of '{output}' is {low:,.2f}, whatever '{constant}' is.")
        raise TabserveError(
            f"No value of '{constant}' was found at which '{output}' totals {wanted:,.2f}. "
            f"With its caps and minimums, the totals that were found run from {low:,.2f} to {high:,.2f}."
        )
    root = _root(miss, *ends, near)
    rounded = (float(f"{root:.{digits}g}") for digits in range(4, 18))
    value = next(value for value in rounded if abs(miss(value)) <= max(near, abs(miss(root))))
    return Solution(constant, value, start, output, wanted, *total_and_rows(value))


def _bracket(
    miss: Callable[[float], float], start: float, near: float
) -> tuple[tuple[float, float] | None, list[float]]:
    """The nearest two values with the wanted total between them, and every miss on the way."""
    misses = [miss(start)]
    if abs(misses[0]) <= near:
        return (start, start), misses
    last = {1: start, -1: start}
    for step in _STEPS:
        for side in last:
            value = start + side * step * (abs(start) or 1)
            misses.append(miss(value))
            if abs(misses[-1]) <= near or (misses[-1] > 0) != (misses[0] > 0):
                return (last[side], value), misses
            last[side] = value
    return None, misses


def _root(miss: Callable[[float], float], low: float, high: float, near: float) -> float:
    """Interpolation is quick where the total is smooth, and halving, every third try, is sure where it is not."""
    for attempt in range(_MOST_TRIES):
        if min(abs(miss(low)), abs(miss(high))) <= near or math.isclose(low, high, rel_tol=1e-9):
            break
        share = 0.5 if attempt % 3 == 2 else miss(low) / (miss(low) - miss(high))
        middle = low + share * (high - low)
        low, high = (middle, high) if (miss(middle) > 0) == (miss(low) > 0) else (low, middle)
    return min(low, high, key=lambda value: abs(miss(value)))
