"""An edited rating table as a new version. It is used exactly as it stands, and only scored here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabserve.common.figures import figure
from tabserve.common.summary_table import SummaryTable
from tabserve.families.binary import Binary
from tabserve.families.metrics import METRIC_NAMES
from tabserve.fields.rows import Rows
from tabserve.store import bundle
from tabserve.store.approvals import Approvals
from tabserve.store.manifest import Evaluation, Manifest
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.edits.differences import broken_directions, differences
from tabserve.tariffs.edits.origin import EDITED
from tabserve_training.assessment.assessment import Assessed
from tabserve_training.assessment.movement import movement
from tabserve_training.assessment.page import render_page
from tabserve_training.assessment.reading import Question, assess
from tabserve_training.evaluation.approvals import approvals_of, describe_cutoff
from tabserve_training.evaluation.population import answer_profile
from tabserve_training.evaluation.scores import measure_folds
from tabserve_training.evaluation.totals import Totals
from tabserve_training.fitting.experience import with_experience
from tabserve_training.provenance import provenance
from tabserve_training.report.rating import Portfolio, rating_section


@dataclass(frozen=True)
class EditedVersion:
    changed_cells: SummaryTable
    effects: list[SummaryTable]
    """On the answers to the table's rows."""
    notes: list[str]
    evaluation: Evaluation
    files: Callable[[int], dict[str, bytes]]


def bundle_edit(
    base: StoredModel, old: RateBook, new: RateBook, file_name: str, data: Source, options: ReadOptions
) -> EditedVersion:
    """`old` is the rating table of `base`, and `new` what was made of it."""
    manifest = _edited_manifest(base, new, file_name)
    model = StoredModel(base.name, base.version + 1, bundle.Bundle(manifest, new.tensors, b"", checksum=""))
    assessment = assess([base, model], data, options, Question(live=base.version, keeps_inputs=True))
    before, after = assessment.versions
    assert after.inputs is not None
    cautions = list(broken_directions(new).values())
    evaluation = scores_in_sample("The edited table", base, before, after, data.name)
    evaluation = evaluation.model_copy(update={"cautions": tuple(cautions)})
    new = with_experience(new, after.inputs, after.backtest.outcomes)
    measured = {
        "pipeline": new.definition.pipeline,
        "evaluation": evaluation,
        "approvals": _approvals(after),
        **_profile(model, new, after),
    }
    manifest = manifest.model_copy(update=measured)

    changed = SummaryTable("Changed cells", "", ["Table", "Cell", "Was", "Is"])
    for difference in differences(old, new):
        changed.add(difference.table, difference.cell, difference.before, difference.after)
    expected = [name for field in base.fields for name in (field.column, field.name)]
    table = Table(data, options, expected=expected, columns=base.manifest.table.columns)
    overall, *segments = movement(base, model, table)
    about = f"{_total_change(before, after)} {overall.about if base.family.target.labels else ''}"
    effects = [replace(overall, title=f"Against version {base.version}", about=about.strip()), *segments]

    totals = Totals.of(model.family, after.backtest)
    rating = rating_section(new, model, Portfolio(after.inputs, totals.units), after.inputs, totals, is_held_out=False)

    def files(number: int) -> dict[str, bytes]:
        versions = [replace(before, is_live=False), replace(after, version=number)]
        versions = [replace(each, in_training=None, seen="") for each in versions]
        shown = replace(assessment, versions=versions, live=None, cautions=[evaluation.verdict, *cautions])
        return bundle.pack(manifest, new.tensors, render_page(shown, [changed, *effects], rating))

    cutoff = [describe_cutoff(new.target.threshold, manifest.approvals, new.tariff)] if manifest.approvals else []
    return EditedVersion(changed, effects, [*assessment.notes, *cutoff, *cautions], evaluation, files)


def _edited_manifest(base: StoredModel, new: RateBook, file_name: str) -> Manifest:
    training = provenance(EDITED, {"file": file_name}, base.manifest.training.seed, ())
    training = training.model_copy(update={"based_on": base.version})
    return with_table(base.manifest, new).model_copy(update={"training": training})


def with_table(old: Manifest, new: RateBook) -> Manifest:
    columns = new.encode(np.array(old.self_check.rows, dtype=np.float64))
    answers = new.definition.pipeline.target_scale.invert(new.tariff.scores(columns))
    self_check = old.self_check.model_copy(update={"answers": tuple(map(tuple, answers.tolist()))})
    return old.model_copy(update={"pipeline": new.definition.pipeline, "self_check": self_check})


def _approvals(edited: Assessed) -> Approvals | None:
    if not isinstance(edited.family, Binary):
        return None
    backtest = edited.backtest
    return approvals_of(edited.family, backtest.expected, backtest.outcomes.weight, backtest, "which is not held out")


def _profile(model: StoredModel, book: RateBook, edited: Assessed) -> dict[str, Any]:
    assert edited.inputs is not None
    exposure = np.ones(len(edited.inputs)) if model.family.target.exposure else None
    rows = Rows(book.without_texts(edited.inputs), exposure=exposure)
    return answer_profile(model, rows, edited.backtest.outcomes.weight, model.manifest.input_distributions)


def scores_in_sample(subject: str, base: StoredModel, before: Assessed, after: Assessed, table_name: str) -> Evaluation:
    """A deliberate loading may score worse than a constant, so the right to go live is that of the table's source."""
    family = base.family
    was, scores = (
        measure_folds(family, [each.backtest.outcomes], [each.backtest.expected]) for each in (before, after)
    )
    metric = family.deciding_metric
    verdict = (
        f"{subject} has {METRIC_NAMES[metric]} {figure(scores[metric].mean)} on '{table_name}', against "
        f"{figure(was[metric].mean)} for version {base.version}. These scores are not held out: it may have "
        "been fitted to these rows. For a fair figure, run 'tabserve evaluate' on new ones."
    )
    return Evaluation(
        method=f"the rows of '{table_name}', not held out",
        metric=metric,
        scores=scores,
        baselines={},
        beats_constant=base.manifest.evaluation.beats_constant,
        verdict=verdict,
        held_out=False,
    )


def _total_change(before: Assessed, after: Assessed) -> str:
    old, new = (Totals.of(each.family, each.backtest) for each in (before, after))
    was, now = old.expected.sum(), new.expected.sum()
    text = f"On {len(new.rate):,} rows, the expected total goes from {figure(was)} to {figure(now)}"
    if before.family.target.labels or old.rate.min() <= 0:
        return f"{text}." if was <= 0 else f"{text} ({now / was - 1:+.2%})."
    moves = new.rate / old.rate - 1
    moves = moves[np.abs(moves) > 1e-9]
    extremes = f", by {moves.min():+.1%} to {moves.max():+.1%}" if len(moves) else ""
    return f"{text} ({now / was - 1:+.2%}). Single answers that move: {len(moves):,}{extremes}."
