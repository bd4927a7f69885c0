"""A review in a few lines, and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tabserve.common.figures import amount
from tabserve.model.drift import MIN_ROWS
from tabserve_training.monitor import words
from tabserve_training.monitor.arms import Arms
from tabserve_training.monitor.review import Month, Review, ScoreReview
from tabserve_training.monitor.signals import SURE
from tabserve_training.monitor.stability import main_versions
from tabserve_training.monitor.words import counted, two_places, with_limits


def headline(review: Review) -> str:
    name = review.subject.name
    period = words.months_name([each.month for each in review.months])
    cases = counted(review.counts.cases, "case")
    about = f"Version {review.subject.live.version} is live. The log has {cases}, of {period}."
    if review.alarms:
        return f"{name}: action needed. {about}"
    if any(each.results and each.results.overall and each.results.overall.is_enough for each in review.scores):
        return f"{name}: no action needed. {about}"
    lack = "too few mature outcomes" if review.maturity else "no outcomes"
    return f"{name}: no alarm, but {lack} to judge it by. {about}"


def summary(review: Review) -> list[str]:
    """What follows the headline and the alarms."""
    latest = next((each for each in reversed(review.months) if each.cases >= MIN_ROWS), review.months[-1])
    lines = [" ".join(_latest(review, latest))]
    lines += [_outcomes(review, each) for each in review.scores if each.results]
    if review.arms:
        lines.append(describe_arms(review.arms))
    lines += [finding.message for finding in review.findings if not finding.needs_action]
    return [*lines, *_not_counted(review), *review.notes]


def describe_arms(arms: Arms) -> str:
    pairing, ranking = arms.pairing, arms.ranking
    control, canary = arms.cases
    about = f"Canary: version {pairing.canary} had {canary:,} cases beside {control:,} of version {pairing.control}."
    for each in arms.contrasts:
        if each.figure == "approved":
            about += f" It approved {words.percent(each.canary.value)} against {words.percent(each.control.value)}."
        elif each.figure == "price":
            about += f" Its mean price was {amount(each.canary.value)} against {amount(each.control.value)}."
    if ranking is None:
        return f"{about} Too few have a mature outcome to compare the two."
    ginis = (
        f"Gini {two_places(ranking.canary.value)} against {two_places(ranking.control.value)}, "
        f"a difference of {with_limits(ranking.difference, two_places)}"
    )
    if not arms.are_alike:
        return f"{about} {ginis}, but they took unlike shares of their cases, so compare what went wrong in each."
    if ranking.difference.is_clear:
        way = "better" if ranking.difference.value > 0 else "worse"
        if abs(ranking.difference.value) > SURE * ranking.difference.error:
            return f"{about} It ranks {way}: {ginis}."
        return f"{about} It seems to rank {way}: {ginis}. Looking every month can find such a gap by chance."
    if not ranking.more_cases:
        return f"{about} They rank alike: {ginis}."
    more = rounded(ranking.more_cases)
    return (
        f"{about} It is too early to tell which ranks better: {ginis}. That would take about {more} more mature cases."
    )


def rounded(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def as_json(review: Review) -> dict[str, Any]:
    """Dataclasses and dates are left for orjson, which writes an undefined figure as null."""
    maturity = review.maturity
    return {
        "model": review.subject.name,
        "live": review.subject.live.version,
        "needs_action": bool(review.alarms),
        "verdict": headline(review),
        "findings": review.findings,
        "window": maturity and maturity.window,
        "as_of": maturity and maturity.as_of,
        "counts": review.counts,
        "months": review.months,
        "scores": list(map(_score_as_json, review.scores)),
        "canary": review.arms,
        "notes": review.notes,
    }


def _score_as_json(each: ScoreReview) -> dict[str, Any]:
    return {
        "name": each.score.name,
        "model": each.score.model.name,
        "target": each.score.family.target.column,
        "stability": each.stabilities,
        "moves": each.moves,
        "outcomes": each.results and asdict(each.results),
    }


def _latest(review: Review, month: Month) -> Iterator[str]:
    figures = [counted(month.cases, "case")]
    if month.approved is not None:
        figures.append(f"{words.percent(month.approved)} approved")
    if month.price is not None:
        figures.append(f"mean {review.subject.price} {amount(month.price)}")
    yield f"{words.month_name(month.month)}: {', '.join(figures)}."
    found = [(main_versions(each.stabilities).get(month.month), each) for each in review.scores]
    indexes = [(stability.psi, each) for stability, each in found if stability and stability.psi is not None]
    if indexes:
        psi, each = max(indexes, key=lambda pair: pair[0])
        yield (
            f"The highest PSI is {psi:.2f}, of {each.score.name}."
            if indexes[1:]
            else f"The PSI of the score is {psi:.2f}."
        )
        if not any(finding.kind == "stability" and finding.score == each.score.name for finding in review.alarms):
            yield from (words.describe_move(each.score, move) for move in each.moves if move.month == month.month)
    if month.cases < MIN_ROWS:
        yield f"Stability needs {MIN_ROWS}."


def _outcomes(review: Review, each: ScoreReview) -> str:
    results, maturity = each.results, review.maturity
    assert results and maturity
    sentences = [f"Outcomes{words.of_score(each.score)}:"]
    if overall := results.overall:
        totals = f"a total of {words.total(overall.actual)} against {words.total(overall.expected)} expected"
        figures = [counted(overall.cases, "mature case")]
        figures += [f"actual over expected {with_limits(overall.ratio, two_places)}"] if overall.ratio else [totals]
        figures += [f"Gini {with_limits(overall.gini, two_places)}"] if overall.gini else []
        sentences.append(", ".join(figures) + ".")
    else:
        sentences.append(
            "no mature case has one." if review.counts.mature_without_outcome else "no case is mature yet."
        )
    if young := sum(own.cases for own in results.young.values()):
        options = "" if overall else " (see --window, --as-of and --time)"
        window = counted(maturity.window, "month")
        sentences.append(f"Younger than {window} on {maturity.as_of}{options}, and so not judged: {young:,}.")
    return " ".join(sentences)


def _not_counted(review: Review) -> Iterator[str]:
    counts = review.counts
    parts = [
        (counts.trials, "trial", ""),
        (counts.repeated_quotes, "earlier quote", " of the same case"),
        (counts.unmatched_outcomes, "outcome", " without a decision"),
        (counts.mature_without_outcome, "mature case", " without an outcome"),
    ]
    if said := [counted(count, noun) + rest for count, noun, rest in parts if count]:
        yield f"Not counted: {', '.join(said)}."
