"""From a log and its outcomes to all that the verdict, the page and the JSON say."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from tabserve.common.errors import TabserveError
from tabserve.families.binary import Binary
from tabserve.replay.reading import LogReader
from tabserve.store.folder import Store
from tabserve_training.assessment.maturity import USUAL_WINDOW, Maturity, Reach
from tabserve_training.monitor import alarms
from tabserve_training.monitor.alarms import Finding
from tabserve_training.monitor.arms import Arms, compare_arms, find_pairing
from tabserve_training.monitor.cases import MONTH, Cases
from tabserve_training.monitor.lines import Lines
from tabserve_training.monitor.outcomes import OutcomeFile
from tabserve_training.monitor.parts import Parts
from tabserve_training.monitor.performance import Results, results, vintage_curves
from tabserve_training.monitor.question import Question
from tabserve_training.monitor.stability import Move, Stability, moves, stabilities
from tabserve_training.monitor.subject import Score, Subject
from tabserve_training.monitor.tallies import Tallies

_PART_BYTES = 150 * 2**20
_COMPRESSION = 10
_OUTCOME_GROWTH = 10  # a row of outcomes is so much shorter than a line of the log
_MOST_PARTS = 256
_MOST_LATE = 0.05
_MOST_BLANK = 0.02
_USUAL_LAG = timedelta(62)


@dataclass(frozen=True)
class Month:
    month: date
    cases: int
    versions: dict[int, int]
    """The cases of each."""
    approved: float | None
    price: float | None
    """The mean."""
    warned: float
    scores: dict[str, float | None]
    """The mean of each, by name."""


@dataclass(frozen=True)
class ScoreReview:
    score: Score
    stabilities: list[Stability]
    moves: list[Move]
    results: Results | None


@dataclass(frozen=True)
class Counts:
    cases: int
    trials: int
    repeated_quotes: int
    without_id: int
    damaged_lines: int
    outcomes: int
    unmatched_outcomes: int
    mature_without_outcome: int


@dataclass(frozen=True)
class Review:
    subject: Subject
    months: list[Month]
    scores: list[ScoreReview]
    arms: Arms | None
    maturity: Maturity | None
    counts: Counts
    findings: list[Finding]
    notes: list[str]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.needs_action]


def review(store: Store, name: str, question: Question) -> Review:
    subject = Subject(store, name, question)
    files = LogReader(question.log).files
    size = sum(file.stat().st_size * (_COMPRESSION if file.suffix == ".gz" else 1) for file in files)
    size += _OUTCOME_GROWTH * question.outcomes.stat().st_size if question.outcomes else 0
    count = min(size // _PART_BYTES + 1, _MOST_PARTS)
    lines = Lines(files, name)
    with ExitStack() as stack:
        outcomes = OutcomeFile(subject, question, Parts(count, stack)) if question.outcomes else None
        cases = Cases(subject, lines, Parts(count, stack))
        if not cases.decisions:
            lacks = [f"'{question.log}' holds no decisions of '{name}'.", *_log_notes(subject, lines, cases)]
            trials = [f"It has {lines.trials:,} trials, which do not count."] if lines.trials else []
            raise TabserveError(" ".join([*lacks, *trials, *["The log's files end in .jsonl."] * (not files)]))
        maturity = _maturity(question, outcomes, cases) if outcomes else None
        pairing = find_pairing(subject, cases.days)
        shared = (pairing.first_day, pairing.last_day) if pairing else None
        tallies = Tallies(subject, cases, outcomes, maturity, shared)

    counts = _counts(lines, cases, outcomes, tallies)
    if outcomes and counts.unmatched_outcomes == counts.outcomes:
        assert subject.id_field is not None
        sent = "No request gave one." if cases.without_id == cases.decisions else "Check --on, and any leading zeros."
        raise TabserveError(f"No id in '{outcomes.name}' is a logged '{subject.id_field.name}'. {sent}")
    vintages = {}
    if outcomes and outcomes.date_column and maturity:
        last_days = dict(cases.days.group_by(MONTH).agg(pl.col("day").max()).iter_rows())
        vintages = vintage_curves(tallies, last_days, maturity.as_of)

    scores = []
    findings: list[Finding] = []
    for score in subject.all_scores:
        own = [] if score.total else stabilities(subject, score, tallies)
        moved = moves(subject, score, tallies.sample, own)
        judged = None
        if score in tallies.judged:
            judged = results(score, tallies, vintages if score is tallies.judged[0] else {})
            findings += alarms.outcome_findings(subject, score, tallies)
        findings += alarms.stability_findings(subject, score, tallies.sample, own, moved)
        scores.append(ScoreReview(score, own, moved, judged))
    arms = compare_arms(subject, pairing, tallies) if pairing else None
    findings += alarms.canary_findings(subject, arms) if arms else []

    notes = [*_log_notes(subject, lines, cases), *_id_notes(subject, cases)]
    if outcomes and maturity:
        notes += _outcome_notes(outcomes, tallies, maturity)
        last_day = cases.days.select(pl.max("day")).item()
        if maturity.window and not question.as_of and min(last_day, date.today()) - maturity.as_of > _USUAL_LAG:
            notes.append(
                f"The outcomes show no sign of a day after {maturity.as_of}, though the log goes on to {last_day}. "
                "Export them again, or give a later day with --as-of if they are complete up to it."
            )
    return Review(subject, _months(subject, tallies), scores, arms, maturity, counts, findings, notes)


def _maturity(question: Question, outcomes: OutcomeFile, cases: Cases) -> Maturity:
    """Unless it is stated, the outcomes are taken to reach no further than there is a sign of."""
    usual = USUAL_WINDOW if any(score.waits for score in outcomes.scores) else 0
    as_of = question.as_of or outcomes.dates.last_day() or _last_listed(outcomes, cases)
    return Maturity(usual if question.window is None else question.window, as_of)


def _last_listed(outcomes: OutcomeFile, cases: Cases) -> date:
    """The file was written after the decisions that it lists. The log may go on long after that."""
    reach = Reach()
    for part in range(len(cases.parts)):
        listed = cases.parts.read(part).join(outcomes.parts.read(part), on="key", how="semi")
        firsts = listed.group_by("key").agg(pl.min_horizontal("day", pl.col("time").dt.date()).min())
        reach.add(firsts["day"])
    return reach.last_day() or min(*cases.days["day"], date.today())


def _counts(lines: Lines, cases: Cases, outcomes: OutcomeFile | None, tallies: Tallies) -> Counts:
    volumes = tallies.volumes.sums
    distinct = int(volumes["cases"].sum())
    of_outcomes = 0, 0, 0
    if outcomes:
        known = tallies.bands[outcomes.scores[0]].sums.filter("mature")["cases"].sum()
        lacking = int(volumes.filter("mature")["cases"].sum()) - int(known)
        of_outcomes = outcomes.rows, tallies.unmatched + outcomes.without_id, lacking
    return Counts(distinct, lines.trials, cases.decisions - distinct, cases.without_id, lines.damaged, *of_outcomes)


def _months(subject: Subject, tallies: Tallies) -> list[Month]:
    months = []
    for (month,), sums in tallies.volumes.sums.sort("month", "version").group_by("month", maintain_order=True):
        versions = sums.group_by("version", maintain_order=True).agg(pl.col("cases").sum().cast(int))
        cases = int(sums["cases"].sum())
        scores = {each.name: _mean(sums, each.column("score")) for each in subject.scores if each.family.has_direction}
        shares = _mean(sums, "approved"), _mean(sums, "price"), float(sums["warned"].sum()) / cases
        months.append(Month(month, cases, dict(versions.iter_rows()), *shares, scores))
    return months


def _mean(sums: pl.DataFrame, name: str) -> float | None:
    count = float(sums[f"count {name}"].sum()) if f"count {name}" in sums.columns else 0
    return float(sums[f"sum {name}"].sum()) / count if count else None


def _log_notes(subject: Subject, lines: Lines, cases: Cases) -> Iterator[str]:
    if lines.damaged:
        yield f"Lines of the log that are not decisions: {lines.damaged:,}. 'tabserve replay' says where they are."
    for version, count in sorted(cases.unreadable.items()):
        why = subject.versions.unavailable[subject.name, version]
        yield f"Decisions of version {version} that are left out: {count:,}. {why}"
    if subject.time_field and cases.without_date:
        yield f"Decisions that are left out for want of a '{subject.time_field.name}': {cases.without_date:,}."


def _id_notes(subject: Subject, cases: Cases) -> Iterator[str]:
    if subject.id_field is None:
        yield "Requests have no id, so a repeated quote counts again."
    elif cases.without_id:
        yield f"Decisions without a '{subject.id_field.name}', each of which counts as a case: {cases.without_id:,}."


def _outcome_notes(outcomes: OutcomeFile, tallies: Tallies, maturity: Maturity) -> Iterator[str]:
    yield from outcomes.notes
    if count := tallies.repeated_outcomes:
        is_binary = isinstance(outcomes.scores[0].family, Binary)
        how = "Such a case is bad if any of them says so." if is_binary else "They are added up."
        yield f"Cases with several rows of outcomes: {count:,}. {how}"
    if outcomes.scores[0].waits:
        yield from _selection_notes(outcomes.scores[0], tallies)
    if not outcomes.date_column:
        return
    if tallies.early_events:
        yield (
            f"Outcomes dated before the month of their decision, which are counted: {tallies.early_events:,}. "
            "Check the dates, and that no case was scored again under its id."
        )
    ages = tallies.ages.sums
    if undated := int(ages.filter(pl.col("age").is_null())["events"].sum()):
        yield f"Outcomes without a '{outcomes.date_column}', which the vintage curves lack: {undated:,}."
    late = float(ages.filter(pl.col("age") > maturity.window)["events"].sum()) / max(float(ages["events"].sum()), 1)
    if maturity.window and late > _MOST_LATE and outcomes.scores[0].waits:
        yield (
            f"{late:.0%} of the outcomes came after the window of {maturity.window} months, and are counted. "
            "If the model predicts those too, raise --window. If not, take them out of the file."
        )


def _selection_notes(score: Score, tallies: Tallies) -> Iterator[str]:
    """The level is wrong if the rows that are left out are mostly the good cases, or the bad ones."""
    if tallies.unmatched_events:
        yield f"Of the outcomes without a decision, {tallies.unmatched_events / tallies.unmatched:.0%} went wrong."
    listed = int(tallies.volumes.sums.filter("mature")["listed"].sum())
    blank = listed - int(tallies.bands[score].sums.filter("mature")["cases"].sum())
    if blank > _MOST_BLANK * listed:
        yield (
            f"Mature cases that are listed without a usable outcome: {blank:,} of {listed:,}. If they were taken up "
            "and have not gone wrong, say so in the file: without them actual is too high."
        )
