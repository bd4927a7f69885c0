"""From a project to the files of a bundle, and comparing a project's recipes."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

import numpy as np

from tabserve.model.predictions import Predictions
from tabserve.store import bundle
from tabserve.store.manifest import Evaluation, Manifest, Provenance
from tabserve_training.backend import library_versions
from tabserve_training.data.summaries import distribution
from tabserve_training.evaluation.baselines import baseline_predictions
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.fitting.fit import Fitted, fit
from tabserve_training.fitting.replay import make_replay
from tabserve_training.learners.base import Diverged
from tabserve_training.project.project import Project
from tabserve_training.report.page import render_report
from tabserve_training.spec.recipes import Recipe, resolve_recipe
from tabserve_training.splits.folds import make_folds

Progress = Callable[[str, float], None]
"""Hears what is being done, and what share of it is."""

_SAMPLE_ROWS = 20_000


def train(
    project: Project, recipe_name: str, seed: int, progress: Progress = lambda stage, share: None
) -> tuple[Manifest, dict[str, bytes]]:
    dataset = project.dataset
    recipe = resolve_recipe(recipe_name, project.spec.recipes, dataset.rows)
    folds = make_folds(dataset, seed)
    # The fit on all rows shares the folds' compiled loop. No figure comes from it.
    row_sets = [*folds.train, np.arange(dataset.rows)]
    *evaluated, final = fit(dataset, recipe, row_sets, seed, partial(progress, "Evaluating, and fitting on all rows"))
    progress("Fitting the baselines", 1.0)
    baselines = baseline_predictions(dataset, folds, seed)
    evaluation, held_out = evaluate(dataset, folds, [fitted.model for fitted in evaluated], baselines)

    progress("Writing the report", 1.0)
    sample = np.random.default_rng(seed).permutation(dataset.rows)[:_SAMPLE_ROWS]
    answers = final.model.score(dataset.request(sample))
    manifest = _manifest(project, final, answers, evaluation, _provenance(recipe_name, recipe, seed))
    report = render_report(manifest, dataset, final, held_out, sample, answers)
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
            fitted = fit(dataset, recipe, folds.train, seed, partial(progress, name))
            results[name], _ = evaluate(dataset, folds, [each.model for each in fitted], baselines)
        except Diverged:
            results[name] = None
    return results


def _manifest(
    project: Project, final: Fitted, answers: Predictions, evaluation: Evaluation, provenance: Provenance
) -> Manifest:
    dataset = project.dataset
    family = dataset.family
    descriptions = [project.spec.description, project.table.description or ""]
    return Manifest(
        **dict(final.definition),
        title=project.spec.title or project.name,
        description=" ".join(map(str.strip, descriptions)).strip(),
        table=project.table,
        input_distributions=tuple(map(distribution, dataset.inputs, dataset.values.T)),
        prediction_distribution=distribution(family.monitored_field, family.monitored(answers.columns)),
        evaluation=evaluation,
        training=provenance,
        replay=make_replay(dataset, final),
    )


def _provenance(recipe_name: str, recipe: Recipe, seed: int) -> Provenance:
    libraries = {name: version(name) for name in ("tabserve", "numpy", "scikit-learn")}
    return Provenance(
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        recipe=recipe_name,
        settings=recipe.model_dump(mode="json", exclude_none=True),
        seed=seed,
        libraries=libraries | library_versions() | {"python": platform.python_version()},
    )
