"""What the command line says of the level of prices, as a spec has it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import Any

from tabserve.common.errors import TabserveError
from tabserve_training.spec.overrides import Overrides

_LIKELY_FRACTION = 0.5


def stated_level(overrides: Overrides) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if isinstance(overrides.develop, Mapping):
        keys["develop"] = {str(period): factor for period, factor in overrides.develop.items()}
    elif overrides.develop:
        keys["develop"] = dict(map(_development, overrides.develop))
    if overrides.trend is not None:
        keys["trend"] = _percent(str(overrides.trend))
    if overrides.as_of is not None:
        keys["as_of"] = _day(str(overrides.as_of))
    return keys


def _development(text: str) -> tuple[str, float]:
    period, _, factor = text.rpartition("=")
    if not period or (number := _number(factor)) is None:
        raise TabserveError(
            f"--develop takes a period and its factor, such as 2024=1.8, not '{text}'. Repeat it for more."
        )
    return period.strip(), number


def _percent(text: str) -> float:
    number = _number(text.strip().removesuffix("%"))
    if number is None:
        raise TabserveError(f"--trend takes a yearly rise in percent, such as 4.5, not '{text}'.")
    if 0 < abs(number) < _LIKELY_FRACTION and "%" not in text:
        raise TabserveError(
            f"--trend is in percent. Write {100 * number:g} or, if you do mean so little, '{number:g}%'."
        )
    return number


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.split()[0])
    except (ValueError, IndexError):
        raise TabserveError(f"--as-of takes a date as year, month and day, such as 2025-07-01, not '{text}'.") from None


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
