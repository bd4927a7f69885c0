"""Decimal answers from binary numbers, which hold 0.1 only nearly.

Two things undo the difference. A sum is settled on the decimal that it stands for, since a subtraction magnifies
its terms' errors. And wherever a last digit could tip the answer, what is within `TOLERANCE` counts as equal.
"""

from __future__ import annotations

from typing import Any

import numpy as np

TOLERANCE = 1e-13
"""Relative. Two numbers that are as close are equal, and so is a quotient to a whole number or an amount to a half."""
SUM_NOISE = 2e-15
"""The furthest that settling moves a sum, relative to the sizes of its terms together."""
RESULT_NOISE = 2e-14
"""The same for a single term: a formula's result, which may hold sums that were moved."""
LARGE = 1e9
"""Terms that come to less settle on millionths, and others on hundredths."""
MOST_NUDGE = 1e-3
"""Of a unit. It bounds the tolerance in rounding and in whole quotients."""


def settle(first: Any, *others: Any) -> Any:
    """The terms' sum."""
    total, size = first, abs(first)
    for term in others:
        total, size = total + term, size + abs(term)
    noise = size * (SUM_NOISE if others else RESULT_NOISE)
    if isinstance(total, np.ndarray):
        scale = np.where(size < LARGE, 1e6, 1e2)
        near = np.rint(total * scale) / scale + 0.0
        return np.where(abs(near - total) <= noise, near, total)
    if not size < 1e300:
        return total
    unit = 1e6 if size < LARGE else 1e2
    near = round(float(total) * unit) / unit
    return np.float64(near) if abs(near - total) <= noise else total


def margins(number: Any) -> tuple[Any, Any]:
    """The least and the greatest that are equal to it."""
    if isinstance(number, np.ndarray):
        down, up = number * (1 - TOLERANCE), number * (1 + TOLERANCE)
        return np.minimum(down, up), np.maximum(down, up)
    factor = TOLERANCE if number > 0 else -TOLERANCE
    return number * (1 - factor), number * (1 + factor)


def floor(number: Any, tolerance: float = TOLERANCE, plus: float = 0.0) -> Any:
    return np.floor(number + np.minimum(abs(number) * tolerance, MOST_NUDGE) + plus)


def whole_quotient(a: Any, b: Any) -> Any:
    b = b + 0.0
    return np.where(np.isinf(a) | np.isinf(b), a // b, floor(a / b))[()]


def remainder(a: Any, b: Any) -> Any:
    quotient = a / b
    whole = floor(quotient)
    left = np.where(
        abs(quotient - whole) <= np.minimum(abs(quotient) * TOLERANCE, MOST_NUDGE), 0.0, settle(a, -b * whole)
    )
    return np.where(np.isinf(b), a % b, left)[()]
