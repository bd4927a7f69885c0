"""What needs action. A finding about an earlier version is only a note if the live one has mended it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.model.drift import THRESHOLD, compare, count_bins
from tabserve_training.monitor import words
from tabserve_training.monitor.arms import Arms
from tabserve_training.monitor.sampled import live_scores
from tabserve_training.monitor.signals import LEAST_LEVEL_GAP, SURE, Signal, level_gap, level_signal, ranking_signal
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
        yield _level_finding(score, signal, *_then_and_now(subject, score, tallies.sample, signal))
    if signal := ranking_signal(score.family, mature):
        yield _ranking_finding(score, signal, *_then_and_now(subject, score, tallies.sample, signal))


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


def _level_finding(score: Score, signal: Signal, then: Floats, now: Floats) -> Finding:
    bands = signal.bands
    gap = level_gap(bands)
    size = f"{abs(gap):.0%} " if bands.has_ratio else ""
    found = (
        f"The level{words.of_score(score)} is off: actual is {size}{'above' if gap > 0 else 'below'} expected "
        f"in {words.months_name(signal.months)} ({words.total(bands.actual.sum())} against "
        f"{words.total(bands.expected.sum())})."
    )
    left = level_gap(bands, float(now.sum() / then.sum())) if then.sum() > 0 and now.sum() > 0 else gap
    if left * np.sign(gap) <= LEAST_LEVEL_GAP:
        return Finding("level", score.name, f"{found} The live version has since moved its level that way.", False)
    check = "Check that the outcomes are defined as in training"
    if gap < 0 and score.waits:
        check = "Check that the outcomes are complete and --window is long enough"
    if score.total:
        return Finding("level", score.name, f"{found} {check}. Then train again on the latest claims.")
    advice = f"{check}. Then run 'tabserve recalibrate {score.model.name} FILE'"
    return Finding("level", score.name, f"{found} {advice}{', and publish the policy again' if score.alias else ''}.")


def _ranking_finding(score: Score, signal: Signal, then: Floats, now: Floats) -> Finding:
    actual, expected = signal.bands.gini(), signal.bands.gini(as_expected=True)
    assert actual and expected
    found = (
        f"The ranking{words.of_score(score)} has weakened: Gini is {words.with_limits(actual, words.two_places)} in "
        f"{words.months_name(signal.months)}, where the model expects {expected.value:.2f} of those cases."
    )
    if len(now) and pl.select(pl.corr(pl.Series(then), pl.Series(now), method="spearman")).item() < _SAME_RANKING:
        return Finding("ranking", score.name, f"{found} The live version ranks them differently.", False)
    return Finding("ranking", score.name, f"{found} Check that the ids match the right cases, then retrain.")


def _then_and_now(subject: Subject, score: Score, sample: pl.DataFrame, signal: Signal) -> tuple[Floats, Floats]:
    """The scores of the signal's sampled cases, as they were served and by the live version."""
    cases = sample.filter(pl.col("month").is_in(signal.months)).drop_nulls(score.column("score"))
    known = cases.drop_nulls(score.column("units"))
    cases = known if len(known) >= _FEWEST_SAMPLED else cases
    if (cases["version"] == subject.live.version).mean() > 0.5:  # type: ignore[operator]
        return np.empty(0), np.empty(0)
    now = live_scores(subject, score, cases)
    is_scored = ~np.isnan(now)
    return cases[score.column("score")].to_numpy()[is_scored], now[is_scored]


def _is_stable_under_live(subject: Subject, score: Score, sample: pl.DataFrame) -> bool:
    scores = live_scores(subject, score, sample)
    training = score.model.manifest.prediction_distribution
    counts = count_bins(training.edges, as_monitored(score, score.family, scores[~np.isnan(scores)]))
    return bool(compare(training, counts)["status"] == "stable")
