"""The bundle of a converted network, scored on its table."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tabserve.families.backtest import Backtest
from tabserve.store import bundle
from tabserve.store.manifest import Evaluation, Manifest, SelfCheck, TableInfo
from tabserve_training.assessment.assessment import Assessed, Assessment
from tabserve_training.assessment.page import render_page
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT, constant_predictions
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.evaluation.fingerprint import fingerprint_of
from tabserve_training.families import objective_of
from tabserve_training.fitting.self_check import made_up_rows
from tabserve_training.importing.conversion import Converted
from tabserve_training.profiling import drift_bins
from tabserve_training.provenance import provenance
from tabserve_training.splits.folds import Folds

_CAVEAT = (
    "These scores are not known to be held out: the network may have been trained on these rows. "
    "For a fair figure, run 'tabserve evaluate' on new ones."
)


def bundle_import(
    name: str, converted: Converted, table: RawTable, network: Path
) -> tuple[Manifest, Callable[[int], dict[str, bytes]]]:
    """The manifest, and what gives the files for a version's number."""
    dataset = converted.dataset
    family = dataset.family
    every_row = np.arange(dataset.rows)
    backtest = family.backtest(dataset.outcomes, converted.model.score(dataset.request(every_row)).columns)
    manifest = Manifest(
        **dict(converted.definition),
        **drift_bins(dataset, converted.model),
        title=f"{dataset.target.column} from {network.name}",
        description="A network that was trained in Keras, and imported.",
        table=TableInfo(rows=dataset.rows, sha256=table.sha256),
        fingerprint=fingerprint_of(dataset),
        evaluation=_evaluation(dataset, backtest),
        training=provenance("imported", {"network": network.name}, 0, ("keras", "tensorflow")),
        self_check=_self_check(converted),
    )
    protected = [(field, dataset.protected.get(field.name)) for field in dataset.fields if field.role == "protected"]
    notes = [manifest.evaluation.verdict, " ".join(converted.explanation)]

    def files(number: int) -> dict[str, bytes]:
        assessed = Assessed(number, family, backtest, in_training=None, protected=protected)
        report = render_page(Assessment(name, table.name, [assessed], notes))
        return bundle.pack(manifest, converted.tensors, report)

    return manifest, files


def _evaluation(dataset: Dataset, backtest: Backtest) -> Evaluation:
    every_row = np.arange(dataset.rows)
    folds = Folds("the table given at import, not known to be held out", [every_row], [every_row])
    baselines = {CONSTANT: [constant_predictions(dataset, every_row)]}
    evaluation, _ = evaluate(dataset, folds, [backtest], baselines, dataset.outcomes)
    verdict = f"{evaluation.verdict} {_CAVEAT}"
    return evaluation.model_copy(update={"held_out": False, "verdict": verdict})


def _self_check(converted: Converted) -> SelfCheck:
    """The answers are those of the model that was just verified, since Keras gives no logits of a sigmoid."""
    dataset = converted.dataset
    objective = objective_of(dataset.family)
    rows = made_up_rows(dataset)
    scores = converted.model.raw_scores(rows)
    if objective.has_error_score:
        scores = scores[:, :-1]
    answers = converted.definition.pipeline.target_scale.invert(scores)
    tolerance = objective.self_check_tolerance(answers, dataset.outcomes)
    return SelfCheck(rows=rows.tolist(), answers=answers.tolist(), tolerance=tolerance)
