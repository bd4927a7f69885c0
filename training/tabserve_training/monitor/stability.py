"""How each month's scores compare with those of training, and which fields account for the move."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from tabserve.families.binary import POSITIVE, Binary
from tabserve.model.drift import MIN_ROWS, Distribution, compare, stability_index
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import RateBook
from tabserve_training.evaluation.effects import field_effects
from tabserve_training.monitor.sampled import checked_rows
from tabserve_training.monitor.subject import Score, Subject
from tabserve_training.monitor.tallies import Tallies

Unit = Literal["points", "percent", "amount"]
_EXPLAINED_MONTHS = 13


@dataclass(frozen=True)
class Stability:
    """Of one version in one month."""

    month: date
    version: int
    cases: int
    psi: float | None
    """None where the cases are too few."""
    has_shifted: bool
    """Beyond the noise of sampling."""


@dataclass(frozen=True)
class Move:
    """Of the mean score of a month's main version: in points, in percent of the odds or the rate, or as an amount."""

    month: date
    version: int
    since: date | None
    """The month that it is measured from, where training is not known or is no measure. Otherwise None."""
    unit: Unit
    total: float
    fields: dict[str, float]
    """The largest first."""


def stabilities(subject: Subject, score: Score, tallies: Tallies) -> list[Stability]:
    """By month, and within one the version with most cases first."""
    sums = tallies.bins[score].sums
    if not len(sums):
        return []
    found = []
    firsts: dict[int, Distribution] = {}
    for (month, version), own in sums.sort("month").group_by("month", "version", maintain_order=True):
        _, before = subject.trained(score, version)
        counts = np.bincount(own["bin"], own["cases"], len(before.counts)).astype(int).tolist()
        is_enough = sum(counts) >= MIN_ROWS
        if is_enough and subject.learned_from_claims(score):
            before = firsts.setdefault(version, before.model_copy(update={"counts": tuple(counts)}))
        psi = stability_index(before, counts) if is_enough else None
        found.append(Stability(month, version, sum(counts), psi, compare(before, counts)["status"] == "drift"))
    return sorted(found, key=lambda each: (each.month, -each.cases, each.version))


def main_versions(stabilities: list[Stability]) -> dict[date, Stability]:
    return dict(sorted({each.month: each for each in reversed(stabilities)}.items()))


def moves(subject: Subject, score: Score, sample: pl.DataFrame, stabilities: list[Stability]) -> list[Move]:
    """For the latest months that have enough cases."""

    @cache
    def means(month: date, version: int) -> dict[str, float]:
        model = subject.model(score, version)
        rows = checked_rows(model, sample.filter(month=month, version=version))
        effects = field_effects(model, rows.take(rows.accepted())) if len(rows.accepted()) else {}
        return {name: float(effect.mean()) for name, effect in effects.items()}

    found = []
    judged = [each for each in main_versions(stabilities).values() if each.psi is not None]
    for each in judged[-_EXPLAINED_MONTHS:] if score.family.has_direction else ():
        model = subject.model(score, each.version)
        before, since = model.manifest.mean_effects, None
        if before is None or subject.learned_from_claims(score):
            since = next(own.month for own in stabilities if own.version == each.version and own.psi is not None)
            before = means(since, each.version)
        now = means(each.month, each.version)
        if before and now and since != each.month:
            changes = {name: now[name] - before.get(name, 0.0) for name in now}
            found.append(_in_own_unit(model, each, since, changes))
    return found


def _in_own_unit(model: StoredModel, month: Stability, since: date | None, changes: dict[str, float]) -> Move:
    family = model.family
    book = RateBook.of(model.manifest, model.bundle.tensors)
    points = book.tariff.points if book else None
    unit: Unit = "points" if points else "percent" if family.has_factors or isinstance(family, Binary) else "amount"
    toward = -1 if isinstance(family, Binary) and family.adverse != POSITIVE else 1

    def shown(change: float) -> float:
        if unit == "percent":
            return 100 * math.expm1(toward * change)
        return change * (points.per_logit if points else 1)

    largest_first = sorted(changes, key=lambda name: -abs(changes[name]))
    fields = {name: shown(changes[name]) for name in largest_first}
    return Move(month.month, month.version, since, unit, shown(sum(changes.values())), fields)
