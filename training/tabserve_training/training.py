"""From a project to the files of a bundle, and comparing a project's recipes."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from tabserve.model import bundle
from tabserve.model.drift import Distribution
from tabserve.model.fields import Field, Floats
from tabserve.model.manifest import Evaluation, Manifest, Provenance, Replay
from tabserve.model.outputs import Choices, Estimates
from tabserve_training.data.dataset import Dataset, typical
from tabserve_training.data.summaries import distribution, target_as_field
from tabserve_training.evaluation.baselines import baseline_predictions
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.evaluation.folds import make_folds
from tabserve_training.fitting.fit import Fitted, fit
from tabserve_training.fitting.trainer import Diverged, library_versions
from tabserve_training.project import Project
from tabserve_training.recipes import resolve_recipe
from tabserve_training.report.page import render_report

Progress = Callable[[str, float], None]
"""Hears what is being done, and what share of it is."""

_SAMPLE_ROWS = 20_000
_REPLAY_ROWS = 8


def train(
    project: Project, recipe_name: str, seed: int, progress: Progress = lambda stage, share: None
) -> tuple[Manifest, dict[str, bytes]]:
    dataset = project.dataset
    recipe = resolve_recipe(recipe_name, project.spec.recipes, dataset.rows)
    folds = make_folds(dataset, seed)
    # The fit on all rows shares the folds' compiled loop. No figure comes from it.
    stage = "Evaluating, and fitting on all rows"
    *evaluated, final = fit(
        dataset, recipe, [*folds.train, np.arange(dataset.rows)], seed, lambda s: progress(stage, s)
    )
    progress("Fitting the baselines", 1.0)
    baselines = baseline_predictions(dataset, folds, seed)
    evaluation, held_out = evaluate(dataset, folds, [fitted.predictor for fitted in evaluated], baselines)

    progress("Writing the report", 1.0)
    sample = np.random.default_rng(seed).permutation(dataset.rows)[:_SAMPLE_ROWS]
    fitted_answers = final.predictor(dataset.values[sample])
    columns = list(zip(dataset.inputs, dataset.values.T, strict=True))
    libraries = {name: version(name) for name in ("tabserve", "numpy", "scikit-learn")} | library_versions()
    manifest = Manifest(
        title=project.spec.title or project.name,
        description=" ".join(
            filter(None, (project.spec.description.strip(), (project.table.description or "").strip()))
        ),
        table=project.table,
        fields=tuple(f if recipe.keep_monotone else f.model_copy(update={"monotone": None}) for f in dataset.fields),
        target=dataset.target,
        pipeline=final.pipeline,
        baseline=tuple(typical(*column) for column in columns),
        input_distributions=tuple(distribution(*column) for column in columns),
        prediction_distribution=_prediction_distribution(dataset, fitted_answers),
        evaluation=evaluation,
        training=Provenance(
            trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
            recipe=recipe_name,
            settings=recipe.model_dump(mode="json", exclude_none=True),
            seed=seed,
            libraries=libraries | {"python": platform.python_version()},
        ),
        replay=_replay(dataset, final),
    )
    report = render_report(manifest, dataset, final, held_out, sample, fitted_answers)
    return manifest, bundle.pack(manifest, final.tensors, report)


def compare(
    project: Project, recipe_names: Sequence[str], seed: int, progress: Progress = lambda stage, share: None
) -> dict[str, Evaluation | None]:
    """Each recipe on the same folds; None for one that diverged."""
    dataset = project.dataset
    recipes = {name: resolve_recipe(name, project.spec.recipes, dataset.rows) for name in recipe_names}
    folds = make_folds(dataset, seed)
    baselines = baseline_predictions(dataset, folds, seed)
    results: dict[str, Evaluation | None] = {}
    for name, recipe in recipes.items():
        try:
            fitted = fit(dataset, recipe, folds.train, seed, lambda share, name=name: progress(name, share))  # type: ignore[misc]
            results[name] = evaluate(dataset, folds, [each.predictor for each in fitted], baselines)[0]
        except Diverged:
            results[name] = None
    return results


def _prediction_distribution(dataset: Dataset, answers: Estimates | Choices) -> Distribution:
    if isinstance(answers, Choices) and dataset.target.task == "binary":
        return distribution(Field(name="probability", column="probability", type="number"), answers.probabilities[:, 1])
    return distribution(target_as_field(dataset.target), answers.prediction.astype(float))


def _replay(dataset: Dataset, final: Fitted) -> Replay:
    """Each field's values are drawn on their own, so no row of the table is among them."""
    generator = np.random.default_rng(0)
    rows = np.column_stack(
        [_made_up(*column, generator) for column in zip(dataset.inputs, dataset.values.T, strict=True)]
    )
    answers = final.reference_answers(rows)
    defined = np.isfinite(answers).all(axis=1)
    if not defined.any():
        raise Diverged
    spread = dataset.y.std() if dataset.target.task == "regression" else max(1.0, np.abs(answers[defined]).max())
    return Replay(
        rows=tuple(tuple(None if np.isnan(value) else value for value in row) for row in rows[defined].tolist()),
        answers=answers[defined].tolist(),
        tolerance=1e-3 * spread,
    )


def _made_up(field: Field, column: Floats, generator: np.random.Generator) -> Floats:
    values: Floats
    if field.type in ("category", "flag"):
        values = generator.integers(len(field.categories) + field.open or 2, size=_REPLAY_ROWS).astype(float)
    else:
        low, high = np.nanquantile(column, (0.1, 0.9))
        values = generator.uniform(low, high, size=_REPLAY_ROWS)
    if field.optional:
        values[generator.integers(_REPLAY_ROWS)] = np.nan
    return values
