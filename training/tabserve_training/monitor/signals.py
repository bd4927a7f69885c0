"""The tests behind the alarms on outcomes. They are run every month, so each must be far surer than 95%."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.tweedie import Poisson
from tabserve_training.assessment.calibration import Bands
from tabserve_training.monitor.tallies import as_bands

LEAST_LEVEL_GAP = 0.1
SURE = 3.5
"""Standard errors."""
_SURE_OF_TWO_MONTHS = 3.0  # the span that is meant to find a wrong level, and so gets most of the false alarms
_SOUND_COUNTS, _SOUND_AMOUNTS = 0.02, 0.04  # how far a sound model's own level tends to be out, from its training
LEAST_GINI_LOSS = 0.2  # of the Gini that was expected
_SPANS = (1, 2, 3, 6, 12)


@dataclass(frozen=True)
class Signal:
    """The latest mature months, as far back as gives the clearest evidence."""

    months: list[date]
    bands: Bands
    strength: float
    """In standard errors."""


def level_signal(family: Family, mature: pl.DataFrame) -> Signal | None:
    """`mature` is a tally of bands."""
    spans = list(_spans(family, mature))
    found = []
    for months, bands in spans:
        strength = abs(_level_errors(bands, spans[-1][1]))
        if strength > (_SURE_OF_TWO_MONTHS if len(months) == 2 else SURE) and abs(level_gap(bands)) > LEAST_LEVEL_GAP:
            found.append(Signal(months, bands, strength))
    return max(found, key=lambda signal: signal.strength, default=None)


def ranking_signal(family: Family, mature: pl.DataFrame) -> Signal | None:
    """Against the Gini that the model expects of these very cases, since those that it declined have no outcome."""
    found = []
    for months, bands in _spans(family, mature):
        actual, expected = bands.gini(), bands.gini(as_expected=True)
        if len(months) > 1 and actual and expected and actual.error:
            loss = expected.value - actual.value
            if loss > max(SURE * actual.error, LEAST_GINI_LOSS * expected.value):
                found.append(Signal(months, bands, loss / actual.error))
    return max(found, key=lambda signal: signal.strength, default=None)


def level_gap(bands: Bands, factor: float = 1.0) -> float:
    """Actual less expected, as a share of the expected, once that is multiplied by `factor`."""
    size = factor * float(abs(bands.expected).sum())
    return float(bands.actual.sum() - factor * bands.expected.sum()) / size if size else 0.0


def _spans(family: Family, mature: pl.DataFrame) -> Iterator[tuple[list[date], Bands]]:
    months = mature["month"].unique().sort().to_list()
    for count in sorted({min(count, len(months)) for count in _SPANS} - {0}):
        bands = as_bands(family, mature.filter(pl.col("month") >= months[-count]))
        if bands.has_enough_events:
            yield months[-count:], bands


def _level_errors(bands: Bands, year: Bands) -> float:
    family, actual, expected = bands.family, float(bands.actual.sum()), float(bands.expected.sum())
    size = float(abs(bands.expected).sum())
    variance = bands.variance()
    if not isinstance(family, Binary):  # a few months may have had none of the large losses that the year shows
        variance = max(variance, year.variance() * size / float(abs(year.expected).sum() or 1))
    is_count = isinstance(family, Binary | Poisson)
    variance += (size * (_SOUND_AMOUNTS if family.has_factors and not is_count else _SOUND_COUNTS)) ** 2
    gap = actual - expected
    if is_count and bands.has_ratio:
        gap = 1.5 * expected * ((actual / expected) ** (2 / 3) - 1)  # this power takes out a count's skew
    return gap / math.sqrt(variance) if variance > 0 else 0.0
