"""What needs action. A finding about an earlier version is only a note if the live one has mended it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from tabserve.model.drift import THRESHOLD, compare, count_bins
from tabserve_training.assessment.calibration import Bands
from tabserve_training.monitor import words
from tabserve_training.monitor.arms import Arms
from tabserve_training.monitor.sampled import live_scores
from tabserve_training.monitor.signals import (
    LEAST_GINI_LOSS,
    LEAST_LEVEL_GAP,
    SURE,
    Signal,
    level_gap,
    level_signal,
    ranking_signal,
)
from tabserve_training.monitor.stability import Move, Stability
from tabserve_training.monitor.subject import Score, Subject
from tabserve_training.monitor.tallies import Tallies, as_monitored

_FEWEST_SAMPLED = 100
_SAME_RANKING = 0.99


@dataclass(frozen=True)
class Finding:
    kind: Literal["stability", "level", "ranking", "canary"]
    score: str
    """The model's name, or that which a policy gives it."""
    message: str
    needs_action: bool = True


def stability_findings(
    subject: Subject, score: Score, sample: pl.DataFrame, stabilities: list[Stability], moves: list[Move]
) -> Iterator[Finding]:
    """Of the latest month with enough cases, and also of the one before while that is still running."""
    judged = [each for each in stabilities if each.psi is not None]
    months = sorted({each.month for each in judged})
    months = months[-2:] if months and months[-1] == date.today().replace(day=1) else months[-1:]
    shifted = [each for each in reversed(judged) if each.month in months and each.has_shifted]
    if not shifted:
        return
    worst = max(shifted, key=lambda each: (subject.is_in_service(each.version), each.month, each.cases))
    found = (
        f"The scores{words.of_score(score)} have shifted: the PSI of version {worst.version} is {worst.psi:.2f} in "
        f"{words.month_name(worst.month)}, over the limit of {THRESHOLD}."
    )
    if not subject.is_in_service(worst.version) and _is_stable_under_live(
        subject, score, sample.filter(month=worst.month)
    ):
        yield Finding("stability", score.name, f"{found} The live version is stable on those cases.", False)
        return
    causes = [
        words.describe_move(score, move) for move in moves if (move.month, move.version) == (worst.month, worst.version)
    ]
    advice = "Check the feed of the fields that moved. If the cases have really changed, retrain."
    yield Finding("stability", score.name, " ".join([found, *causes, advice]))


def outcome_findings(subject: Subject, score: Score, tallies: Tallies) -> Iterator[Finding]:
    mature = tallies.bands[score].sums.filter("mature")
    if signal := level_signal(score.family, mature):
        yield _level_finding(score, signal, _rescored(subject, score, tallies.sample, signal))
    if signal := ranking_signal(score.family, mature):
        yield _ranking_finding(score, signal, _rescored(subject, score, tallies.sample, signal))


def canary_findings(subject: Subject, arms: Arms) -> Iterator[Finding]:
    ranking, pairing = arms.ranking, arms.pairing
    if not (ranking and arms.are_alike and subject.is_in_service(pairing.canary)):
        return
    if ranking.difference.value < -SURE * ranking.difference.error:
        yield Finding(
            "canary",
            ranking.score,
            f"Version {pairing.canary} ranks worse than version {pairing.control}: its Gini is "
            f"{ranking.canary.value:.2f} against {ranking.control.value:.2f}. "
            f"To go back: tabserve rollback {subject.name}",
        )


def _level_finding(score: Score, signal: Signal, rescored: pl.DataFrame) -> Finding:
    bands = signal.bands
    gap = level_gap(bands)
    size = f"{abs(gap):.0%} " if bands.has_ratio else ""
    found = (
        f"The level{words.of_score(score)} is off: actual is {size}{'above' if gap > 0 else 'below'} expected "
        f"in {words.months_name(signal.months)} ({words.total(bands.actual.sum())} against "
        f"{words.total(bands.expected.sum())})."
    )
    then, now = float(rescored["then"].sum()), float(rescored["now"].sum())
    left = level_gap(bands, now / then) if then > 0 and now > 0 else gap
    if left * np.sign(gap) <= LEAST_LEVEL_GAP:
        if abs(left) < abs(gap):
            return Finding("level", score.name, f"{found} The live version has since moved its level that way.", False)
        found += " The live version has moved its level that way, but too far."
    check = "Check that the outcomes are defined as in training"
    if gap < 0 and score.waits:
        check = "Check that the outcomes are complete and --window is long enough"
    if score.total:
        return Finding("level", score.name, f"{found} {check}. Then train again on the latest claims.")
    advice = f"{check}. Then run 'tabserve recalibrate {score.model.name} FILE'"
    return Finding("level", score.name, f"{found} {advice}{', and publish the policy again' if score.alias else ''}.")


def _ranking_finding(score: Score, signal: Signal, rescored: pl.DataFrame) -> Finding:
    actual, expected = signal.bands.gini(), signal.bands.gini(as_expected=True)
    assert actual and expected
    found = (
        f"The ranking{words.of_score(score)} has weakened: Gini is {words.with_limits(actual, words.two_places)} in "
        f"{words.months_name(signal.months)}, where the model expects {expected.value:.2f} of those cases."
    )
    if _ranks_better_now(score, rescored):
        return Finding("ranking", score.name, f"{found} The live version ranks them as well as it expects to.", False)
    return Finding("ranking", score.name, f"{found} Check that the ids match the right cases, then retrain.")


def _ranks_better_now(score: Score, rescored: pl.DataFrame) -> bool:
    known = rescored.drop_nulls().sort("now", maintain_order=True)
    if len(known) < _FEWEST_SAMPLED or known.select(pl.corr("then", "now", method="spearman")).item() >= _SAME_RANKING:
        return False
    # The sample is in the order of its ids' hashes, so ties favour neither outcome.
    y, units, rates = (known[name].to_numpy() for name in ("y", "units", "now"))
    bands = Bands.of_cases(score.family, y, units * rates, units, np.ones(len(y)))
    actual, expected = bands.gini(), bands.gini(as_expected=True)
    return bool(actual and expected and expected.value - actual.value <= LEAST_GINI_LOSS * expected.value)


def _rescored(subject: Subject, score: Score, sample: pl.DataFrame, signal: Signal) -> pl.DataFrame:
    """The signal's sampled cases, with their scores `then` and `now`. Empty if most are the live version's."""
    cases = sample.filter("mature", pl.col("month").is_in(signal.months)).drop_nulls(score.column("score"))
    known = cases.drop_nulls(score.column("units"))
    cases = known if len(known) >= _FEWEST_SAMPLED else cases
    if 2 * (cases["version"] == subject.live.version).sum() > len(cases):
        cases = cases.clear()
    now = pl.Series(live_scores(subject, score, cases), nan_to_null=True)
    rescored = cases.select(y=score.column("y"), units=score.column("units"), then=score.column("score"), now=now)
    return rescored.drop_nulls("now")


def _is_stable_under_live(subject: Subject, score: Score, sample: pl.DataFrame) -> bool:
    scores = live_scores(subject, score, sample)
    training = score.model.manifest.prediction_distribution
    counts = count_bins(training.edges, as_monitored(score, score.family, scores[~np.isnan(scores)]))
    return bool(compare(training, counts)["status"] == "stable")
