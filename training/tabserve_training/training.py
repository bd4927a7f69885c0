"""From a project to a stored version, and comparing a project's recipes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabserve.changes import against_live, describe_changes
from tabserve.common.errors import TabserveError
from tabserve.common.notes import Concern, Note, Topic, as_notes, quoted
from tabserve.common.summary_table import SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve.store import bundle
from tabserve.store.approvals import Approvals
from tabserve.store.folder import Store
from tabserve.store.manifest import Evaluation, Manifest, Provenance
from tabserve.store.plan import Plan
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import RateBook
from tabserve_training.assessment.movement import movement, movement_notes
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.approvals import approvals_of, describe_cutoff
from tabserve_training.evaluation.baselines import baseline_predictions
from tabserve_training.evaluation.cutoffs import with_best_cutoff
from tabserve_training.evaluation.evaluate import HeldOut, backtest_folds, evaluate
from tabserve_training.evaluation.fingerprint import fingerprint_of
from tabserve_training.evaluation.scores import measure_backtests
from tabserve_training.evaluation.summary_tables import actual_against_expected, score_by_period
from tabserve_training.families.base import Diverged
from tabserve_training.fitting.experience import with_experience
from tabserve_training.fitting.fit import Fitted, fit
from tabserve_training.fitting.later_rows import calibrated_on_later_rows, looking_ahead, trend_notes
from tabserve_training.fitting.self_check import make_self_check
from tabserve_training.learners import TRAINERS
from tabserve_training.profiling import drift_bins, with_monitoring
from tabserve_training.project.project import Project
from tabserve_training.project.writing import write_threshold
from tabserve_training.provenance import provenance
from tabserve_training.recipes import resolve_recipe
from tabserve_training.report.fairness import fairness_section
from tabserve_training.report.page import prepare_report
from tabserve_training.report.plan import changed_guesses, cost_of_statements, describe_plan, served_plan, with_notes
from tabserve_training.report.reasons import letters_of
from tabserve_training.revision.reasons import citable_fields
from tabserve_training.selection.plan import capped_outcomes
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import AUTO, SPEC_FILE
from tabserve_training.splits.folds import Folds, make_folds

Announce = Callable[[str, float], None]
"""Hears what is being done, and what share of it is."""

_SAMPLE_ROWS = 20_000
_MOST_FIELDS_COMPARED = 40


def _unheard(stage: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class NewVersion:
    number: int
    manifest: Manifest
    notes: list[str]
    """On the table, and on what training chose for itself."""
    movement: list[SummaryTable]
    """How its answers differ from those of the version that was live."""
    to_check: list[str]
    """What it does to protected groups, and what its letters can say."""


@dataclass(frozen=True)
class Evaluated:
    """A recipe's fits to each fold and to all rows, and how they fared. Nothing is stored yet."""

    project: Project
    dataset: Dataset
    """With the plan's choices."""
    provenance: Provenance
    folds: Folds
    fits: list[Fitted]
    final: Fitted
    plan: Plan
    evaluation: Evaluation
    held_out: HeldOut
    notes: list[str]


def train(store: Store, project: Project, recipe_name: str, seed: int, progress: Announce = _unheard) -> NewVersion:
    """Evaluate, fit on all rows and store the result. Making it live is the caller's choice."""
    store.check_writable(project.name)
    return store_version(store, evaluate_recipe(project, recipe_name, seed, progress), progress)


def evaluate_recipe(project: Project, recipe_name: str, seed: int, progress: Announce = _unheard) -> Evaluated:
    recipe = resolve_recipe(recipe_name, project.spec.recipes, project.dataset.rows)
    dataset = project.dataset_for(recipe)
    folds = make_folds(dataset, seed)
    # The fit on all rows shares the folds' compiled loop. No figure comes from it.
    row_sets = [*folds.train, np.arange(dataset.rows)]
    advance = partial(progress, "Evaluating, and fitting on all rows")
    all_fits = fit(looking_ahead(dataset, folds, recipe), recipe, row_sets, seed, advance)
    (*fits, final), widening = calibrated_on_later_rows(dataset, folds, all_fits)
    dataset = final.selection.dataset
    plan = with_notes(served_plan(final.selection.plan, recipe), project.spec)
    notes = [*trend_notes(dataset, final), *as_notes(widening, Concern.DETAIL)]

    progress("Fitting the baselines", 1.0)
    by_fold = backtest_folds(folds, fits)
    baselines = baseline_predictions([fitted.selection for fitted in fits], folds, seed)
    best, note = with_best_cutoff(dataset.family, Backtest.joined(by_fold))
    if note and project.spec.target.threshold == AUTO:
        dataset = replace(dataset, target=best)
        notes.append(f"{note} Training took that; the report shows others.")
    elif note:
        notes.append(Note(f"{note} Training kept the spec's; 'tabserve threshold' sets another.", Concern.GUESS))
    evaluation, held_out = evaluate(dataset, folds, by_fold, baselines, final.selection.outcomes)
    if dataset.statements:
        advance = partial(progress, "Evaluating without the statements")
        free_fits = fit(looking_ahead(project.dataset, folds, recipe), recipe, folds.train, seed, advance)
        free = measure_backtests(dataset.family, backtest_folds(folds, free_fits))
        evaluation = evaluation.model_copy(update={"without_statements": free[evaluation.metric]})
    origin = _provenance(recipe_name, recipe, final, seed)
    return Evaluated(project, dataset, origin, folds, fits, final, plan, evaluation, held_out, notes)


def store_version(store: Store, evaluated: Evaluated, progress: Announce = _unheard) -> NewVersion:
    project, dataset, final, plan = evaluated.project, evaluated.dataset, evaluated.final, evaluated.plan
    evaluation, held_out, seed = evaluated.evaluation, evaluated.held_out, evaluated.provenance.seed
    live = _live_version(store, project)
    guesses = changed_guesses(live.manifest.plan if live else None, plan, dataset.fields)

    progress("Writing the report", 1.0)
    final = with_monitoring(dataset.population, final, seed)
    if book := RateBook.of(final.definition, final.tensors):
        book = with_experience(book, dataset.values, dataset.outcomes)
        final = replace(final, definition=book.definition)
    sample = np.random.default_rng(seed).permutation(dataset.rows)[:_SAMPLE_ROWS]
    manifest = Manifest(
        **dict(final.definition),
        **drift_bins(dataset.population, final.model),
        title=project.spec.title or project.name,
        description=project.description,
        table=project.table,
        fingerprint=fingerprint_of(dataset),
        evaluation=evaluation.model_copy(update={"cautions": tuple(project.cautions)}),
        training=evaluated.provenance,
        plan=plan,
        approvals=_approvals(dataset, final, held_out),
        self_check=make_self_check(dataset, final),
    )
    moved = movement(live, final.model, project.reopen()) if live else []
    choices = describe_plan(plan, dataset, book.left_out if book else ())
    notes = [
        *project.all_notes,
        *choices,
        *guesses,
        *evaluated.notes,
        *_results(manifest, book),
        *movement_notes(moved),
    ]
    changes = against_live(live.version, describe_changes(live.manifest, manifest)) if live else []
    citable = _in_letters(citable_fields(manifest, final.tensors)) if dataset.family.has_adverse_answers else []
    findings = _findings(dataset, held_out)
    folds = evaluated.folds
    letters = letters_of(dataset, final.model)
    fairness = fairness_section(dataset, final.model, held_out)
    told = [*notes, *changes, *citable]
    report = prepare_report(
        project, manifest, dataset, final, folds, held_out, sample, fairness, findings, letters, moved, told
    )
    number = store.add_version(
        project.name, lambda number: bundle.pack(manifest, final.tensors, report(project.name, number))
    )
    # A threshold that suited noise, or a leak, must not outlive it.
    if project.spec.target.threshold == AUTO and evaluation.beats_constant and not project.cautions:
        write_threshold(store.folder(project.name) / SPEC_FILE, dataset.target.threshold, only_if_auto=True)
    to_check = [*fairness.disparities, *(letters.cautions if letters else ()), *citable]
    return NewVersion(number, manifest, notes, moved, to_check)


def compare(
    project: Project, recipe_names: Sequence[str], seed: int, progress: Announce = _unheard
) -> dict[str, Evaluation | None]:
    """Each recipe on the same folds; None for one that diverged."""
    dataset = project.dataset
    recipes = {name: resolve_recipe(name, project.spec.recipes, dataset.rows) for name in recipe_names}
    folds = make_folds(project.dataset, seed)
    capped = capped_outcomes(dataset, np.arange(dataset.rows))
    baselines = None
    results: dict[str, Evaluation | None] = {}
    for name, recipe in recipes.items():
        try:
            stated = looking_ahead(project.dataset_for(recipe), folds, recipe)
            fits = fit(stated, recipe, folds.train, seed, partial(progress, name))
        except Diverged:
            results[name] = None
        else:
            fitted, _ = calibrated_on_later_rows(dataset, folds, fits)
            by_fold = backtest_folds(folds, fitted)
            baselines = baselines or baseline_predictions([each.selection for each in fitted], folds, seed)
            results[name], _ = evaluate(dataset, folds, by_fold, baselines, capped)
    return results


def _approvals(dataset: Dataset, final: Fitted, held_out: HeldOut) -> Approvals | None:
    if not isinstance(dataset.family, Binary):
        return None
    probabilities = dataset.family.expected(final.model.score(dataset.request(np.arange(dataset.rows))).columns)
    return approvals_of(dataset.family, probabilities, dataset.outcomes.weight, held_out.backtest, "on held-out rows")


def _results(manifest: Manifest, book: RateBook | None) -> list[Note]:
    evaluation = manifest.evaluation
    results = [cost_of_statements(evaluation)]
    if manifest.approvals:
        results.append(describe_cutoff(manifest.target.threshold, manifest.approvals, book.tariff if book else None))
    if evaluation.coverage is not None and evaluation.has_telling_intervals:
        results.append(f"The 90% intervals held {evaluation.coverage:.1%} of the held-out rows.")
    tables = [Note(book.summary(), Concern.GUESS)] if book else []
    return [*as_notes(filter(None, results), Concern.RESULT), *tables]


def _in_letters(fields: Sequence[Field]) -> list[Note]:
    """No list of protected names is complete, so the user must look."""
    drafts = sum(field.reason is None for field in fields)
    wording = f" Draft wordings: {drafts}." if drafts else ""
    advice = f". If one says who a person is, or stands in for that, pass --protect COLUMN.{wording}"
    return Topic(Concern.FAIRNESS, "These can appear in a letter:", advice).of(quoted(field.column for field in fields))


def _live_version(store: Store, project: Project) -> StoredModel | None:
    try:
        return store.load(project.name)
    except TabserveError:  # there may be no live version, or no sound one
        return None


def _findings(dataset: Dataset, held_out: HeldOut) -> list[SummaryTable]:
    findings = []
    if dataset.timeline is not None:
        findings.append(score_by_period(dataset.family, dataset.timeline.take(held_out.rows), held_out.backtest))
    fields = dataset.inputs[:_MOST_FIELDS_COMPARED]
    values = dataset.values[held_out.rows, : len(fields)]
    return findings + actual_against_expected(dataset.family, fields, values, held_out.backtest)


def _provenance(recipe_name: str, recipe: Recipe, final: Fitted, seed: int) -> Provenance:
    modules = [module for learner in final.served.learners for module in TRAINERS[learner].libraries]
    return provenance(recipe_name, recipe.model_dump(mode="json", exclude_none=True), seed, modules)
