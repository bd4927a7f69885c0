"""Who would get another price or decision if a new version took the place of the live one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.common.figures import amount
from tabserve.common.notes import Concern, Note
from tabserve.common.summary_table import SummaryTable
from tabserve.families.classes import Classes
from tabserve.families.shape import Columns
from tabserve.fields.field import Field
from tabserve.model.model import Model
from tabserve.model.predictor import Predictor
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.evaluation.audit import large_cohorts

_MOST_ROWS = 50_000
_RANGES = 5
_SEGMENTS = 5
_LEAST_SEGMENT = 0.01
_SHARES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_TITLE = "Against the live version"
_Scorer = TypeVar("_Scorer", bound=Predictor)


@dataclass(frozen=True)
class _Answers:
    """Both models' answers to the rows that both accept, in the form of `Family.expected`."""

    before: Floats
    after: Floats
    inputs: list[tuple[Field, Floats]]
    """Those of either model, with their inner values."""
    about: str


@dataclass(frozen=True)
class Measure:
    """How some rows move, as one number."""

    name: str
    of: Callable[[Indices], float]
    show: Callable[[float], str]


def movement(live: Model, new: Model, table: Table) -> list[SummaryTable]:
    """How the answers move over all the table's rows, and in the segments that move most."""
    if sorted(live.family.target.labels) != sorted(new.family.target.labels):
        return [SummaryTable(_TITLE, "It predicts something else, so the answers cannot be compared.", [])]
    try:
        answers = _answer_both(live, new, table, _expected)
    except TabserveError as error:
        return [SummaryTable(_TITLE, f"The answers cannot be compared on this table. {error}", [])]
    overall, measure = _flips(live, new, answers) if new.family.target.labels else _changes(answers)
    segments = segments_table(answers.inputs, measure)
    return [overall, segments] if segments.rows else [overall]


def output_movement(live: Predictor, new: Predictor, output: str, table: Table) -> list[SummaryTable]:
    """The same for an output that two versions of a policy have."""
    if not all(output in {slot.column for slot in version.slots} for version in (live, new)):
        return []
    try:
        answers = _answer_both(live, new, table, lambda _, columns: np.nan_to_num(columns[output]))
    except TabserveError as error:
        return [SummaryTable(_TITLE, f"The answers cannot be compared on this table. {error}", [])]
    overall, measure = _changes(answers)
    segments = segments_table(answers.inputs, measure)
    return [overall, segments] if segments.rows else [overall]


def movement_notes(tables: Sequence[SummaryTable]) -> list[Note]:
    """The change over all rows."""
    return [Note(f"{table.title}. {table.about}", Concern.RESULT) for table in tables[:1]]


def _expected(model: Model, columns: Columns) -> Floats:
    return model.family.expected(columns)


def _answer_both(live: _Scorer, new: _Scorer, table: Table, answer: Callable[[_Scorer, Columns], Floats]) -> _Answers:
    models = (live, new)
    readers = [
        CheckedTable([field for field in model.fields if field.is_read], table, validator=model.validator)
        for model in models
    ]
    chance = _MOST_ROWS / max(readers[0].rows, 1)
    generator = np.random.default_rng(0)
    expected: tuple[list[Floats], ...] = ([], [])
    values: tuple[list[Floats], ...] = ([], [])
    refusals: Counter[str] = Counter()
    for batch in table.batches():
        old_rows, new_rows = requests = [reader.check(batch) for reader in readers]
        refusals["the live version"] += len(old_rows.problems.keys() - new_rows.problems.keys())
        refusals["this version"] += len(new_rows.problems.keys() - old_rows.problems.keys())
        kept = np.intersect1d(old_rows.accepted(), new_rows.accepted())
        kept = kept[generator.random(len(kept)) < chance]
        if not len(kept):
            continue
        for model, rows, own_expected, own_values in zip(models, requests, expected, values, strict=True):
            own_expected.append(answer(model, model.score(rows.take(kept)).columns))
            own_values.append(rows.values[kept])
    if not expected[0]:
        raise TabserveError("No row is accepted by both versions.")

    inputs = {}
    for model, own_values in zip(models, values, strict=True):
        for field, column in zip(model.inputs, np.concatenate(own_values).T, strict=True):
            if field.type != "text":
                inputs[field.name] = field, column
    before, after = map(np.concatenate, expected)
    about = [f"On {len(before):,} of the table's rows."]
    about += [f"Rows that only {version} refuses: {rows:,}." for version, rows in refusals.items() if rows]
    return _Answers(before, after, list(inputs.values()), " ".join(about))


def _flips(live: Model, new: Model, answers: _Answers) -> tuple[SummaryTable, Measure]:
    before, after = _labels(live, answers.before), _labels(new, answers.after)
    flipped = before != after
    about = f"{answers.about} Decisions that change: {flipped.sum():,}, or {flipped.mean():.1%}."
    summary_table = SummaryTable(_TITLE, about, ["Live answer", "New answer", "Rows", "Share"])
    for (old, now), rows in Counter(zip(before[flipped], after[flipped], strict=True)).most_common(2 * _SEGMENTS):
        summary_table.add(str(old), str(now), f"{rows:,}", f"{rows / len(flipped):.1%}")

    adverse = new.family.target.adverse
    if adverse is None:
        return summary_table, Measure("Decisions that change", lambda rows: flipped[rows].mean(), "{:.1%}".format)
    turned = (after == adverse).astype(float) - (before == adverse)
    name = f"Change in the share answered '{adverse}'"
    return summary_table, Measure(name, lambda rows: 100 * turned[rows].mean(), "{:+.1f} points".format)


def _labels(model: Model, probabilities: Floats) -> np.ndarray:
    assert isinstance(model.family, Classes)
    return np.array(model.family.target.labels)[model.family.choose(probabilities)]


def _changes(answers: _Answers) -> tuple[SummaryTable, Measure]:
    """In percent, unless a prediction can be negative."""
    before, after = answers.before, answers.after
    if before.min() >= 0 and before.any():
        changes = after[before > 0] / before[before > 0] - 1
        measure = growth_measure(before, after)
    else:
        changes = after - before
        measure = Measure("Mean change", lambda rows: changes[rows].mean(), amount)
    about = f"{answers.about} {measure.name}: {measure.show(measure.of(np.arange(len(before))))}."
    summary_table = SummaryTable(_TITLE, about, ["Percentile of rows", *(f"{100 * share:g}" for share in _SHARES)])
    summary_table.add("Change", *map(measure.show, np.quantile(changes, _SHARES)))
    return summary_table, measure


def growth_measure(before: Floats, after: Floats) -> Measure:
    return Measure("Change in total", lambda rows: _growth(before[rows], after[rows]), "{:+z.1%}".format)


def _growth(before: Floats, after: Floats) -> float:
    return float(after.sum() / before.sum() - 1) if before.any() else 0.0


def segments_table(inputs: list[tuple[Field, Floats]], measure: Measure) -> SummaryTable:
    summary_table = SummaryTable("Segments that move most", "", ["Field", "Segment", "Rows", measure.name])
    found = sorted(_extremes(inputs, measure), key=lambda segment: -abs(segment[0]))
    for change, field, name, rows in found[:_SEGMENTS]:
        if change:
            summary_table.add(field.column, name, f"{rows:,}", measure.show(change))
    return summary_table


def _extremes(inputs: list[tuple[Field, Floats]], measure: Measure) -> Iterator[tuple[float, Field, str, int]]:
    """Of each field, the segment that rises most and the one that falls most."""
    for field, values in inputs:
        segments = [
            (measure.of(rows), field, name, len(rows))
            for name, rows in large_cohorts(field, values, _RANGES).items()
            if len(rows) >= _LEAST_SEGMENT * len(values)
        ]
        segments.sort(key=lambda segment: segment[0])
        yield from (segment for segment in segments[:1] if segment[0] < 0)
        yield from (segment for segment in segments[-1:] if segment[0] > 0)
