"""A model's answers on the table: those of a refit, or those of a stored version."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import joblib
import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.log_link import Positive
from tabserve.families.outcomes import Outcomes
from tabserve.model.model import Model
from tabserve.store.plan import Plan
from tabserve.store.stored import StoredModel
from tabserve.tables.scoring.checking import CheckedTable
from tabserve.tariffs.book import RateBook
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import constant_baseline
from tabserve_training.evaluation.cutoffs import with_best_cutoff
from tabserve_training.evaluation.effects import affordable_rows, field_effects
from tabserve_training.evaluation.evaluate import backtest_folds
from tabserve_training.evaluation.totals import Totals
from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.later_rows import looking_ahead
from tabserve_training.fitting.own_level import answers_at_own_level
from tabserve_training.learners.base import Advance
from tabserve_training.project.project import Project
from tabserve_training.report.plan import served_plan
from tabserve_training.review.judging import FoldAnswers, Judgement, judged
from tabserve_training.review.origins import Origin
from tabserve_training.review.subject import SEED
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import AUTO
from tabserve_training.splits.folds import Folds, make_folds

_TOKEN_HOLDOUT = 0.001


@dataclass(eq=False)
class Preview:
    model: Model
    plan: Plan
    dataset: Dataset
    rows: Indices
    """Those of the dataset that were answered, in order."""
    expected: Floats
    """For each of them, in the form of `Family.expected`."""
    book: RateBook | None = None
    effects: dict[str, Floats] = field(default_factory=dict)
    """Of a stored version: each field's in each row, on the scale where effects add up."""
    judgement: Judgement | None = None
    """Once the folds are fitted."""
    fold_answers: list[FoldAnswers] = field(default_factory=list)
    """Of the folds that are fitted so far, while there is no judgement."""
    capped: Outcomes | None = None
    """Of a refit: the outcomes as they were fitted."""
    has_auto_threshold: bool = False

    @property
    def deciding_family(self) -> Family | None:
        """With the threshold that a saved version would have. None while held-out rows have yet to choose it."""
        if self.judgement:
            return self.judgement.family
        return None if self.has_auto_threshold else self.model.family

    @cached_property
    def totals(self) -> Totals:
        groups = None if self.dataset.groups is None else self.dataset.groups[self.rows]
        backtest = Backtest(self.dataset.outcomes.take(self.rows), self.expected, groups=groups)
        return Totals.of(self.dataset.family, backtest)

    @cached_property
    def cells(self) -> dict[str, Indices]:
        """For each table, each row's cell; -1 for a row that lacks a required field."""
        if self.book is None:
            return {}
        answerable, columns = self.book.answerable(self.dataset.values)
        cells: dict[str, Indices] = {page.name: np.full(self.dataset.rows, -1, np.int32) for page in self.book.pages}
        for page in self.book.pages:
            cells[page.name][answerable] = page.table.cells_of(columns)
        return cells


class Refitter:
    """The fits of a training, made apart: that of all rows at once, and those of the folds when there is time."""

    def __init__(self) -> None:
        self._folds: tuple[Dataset, Folds] | None = None

    def preview(self, project: Project, recipe: Recipe) -> Preview:
        folds, rows = self._folds_of(project.dataset), np.arange(project.dataset.rows)
        stated = looking_ahead(project.dataset_for(recipe), folds, recipe)
        (final,) = fit(stated, _for_preview(recipe, project.dataset), [rows], SEED, first=len(folds.train))
        dataset = final.selection.dataset
        expected = dataset.family.expected(answers_at_own_level(final, rows))
        book = RateBook.of(final.definition, final.tensors)
        plan = served_plan(final.selection.plan, recipe)
        is_auto = project.spec.target.threshold == AUTO
        capped = final.selection.outcomes
        return Preview(final.model, plan, dataset, rows, expected, book, capped=capped, has_auto_threshold=is_auto)

    def measure(self, project: Project, recipe: Recipe, preview: Preview, advance: Advance) -> None:
        """Gives the preview its judgement. It leaves a core to the next change, and goes on where that stopped it."""
        folds, at_once = self._folds_of(project.dataset), max(1, joblib.cpu_count() - 1)
        stated = looking_ahead(project.dataset_for(recipe), folds, recipe)
        for first in range(len(preview.fold_answers), len(folds.train), at_once):
            advance(0.0)
            some = slice(first, first + at_once)
            fits = fit(stated, recipe, folds.train[some], SEED, advance, first=first)
            backtests = backtest_folds(replace(folds, test=folds.test[some]), fits)
            constants = map(constant_baseline, [each.selection for each in fits], folds.test[some])
            preview.fold_answers += map(FoldAnswers, backtests, constants)
        assert preview.book is not None and preview.capped is not None
        dataset = preview.dataset
        if preview.has_auto_threshold:
            held_out = Backtest.joined([each.backtest for each in preview.fold_answers])
            dataset = replace(dataset, target=with_best_cutoff(dataset.family, held_out)[0])
        preview.judgement = judged(dataset, preview.book, folds, preview.fold_answers, preview.capped)
        preview.fold_answers = []

    def _folds_of(self, dataset: Dataset) -> Folds:
        known = self._folds
        if known is None or known[0] is not dataset:
            known = self._folds = dataset, make_folds(dataset, SEED)
        return known[1]


def _for_preview(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Under a log link held-out rows only set the intervals, which a preview does not show. Fewer take fewer fits."""
    if recipe.holdout and isinstance(dataset.family, Positive):
        return recipe.model_copy(update={"holdout": _TOKEN_HOLDOUT, "hold_out_all": False})
    return recipe


def stored_preview(model: StoredModel, project: Project, origin: Origin) -> Preview:
    """On a sample of the rows, read as a request would be, since the version may have other fields than the spec."""
    dataset, source = project.dataset, project.reopen()
    lines = origin.table.columns[0].lines[origin.table_rows]
    sample = np.random.default_rng(0).permutation(dataset.rows)[: affordable_rows(model)]
    reader = CheckedTable([each for each in model.fields if each.is_read], source, validator=model.validator)
    answered, expected, effects = [], [], []
    for whole in source.batches():
        batch = whole.take(np.flatnonzero(np.isin(whole.lines, lines[sample])))
        checked = reader.check(batch) if len(batch) else None
        if checked is not None and len(accepted := checked.accepted()):
            request = checked.take(accepted)
            answered.append(batch.lines[accepted])
            expected.append(model.family.expected(model.score(request).columns))
            effects.append(field_effects(model, request))
    if not answered:
        raise TabserveError(f"Version {model.version} accepts none of the table's rows.")
    known = np.concatenate(answered)
    rows = np.flatnonzero(np.isin(lines, known))
    places = np.searchsorted(known, lines[rows])  # counted cases share a line
    joined = {name: np.concatenate([part[name] for part in effects])[places] for name in effects[0]}
    manifest = model.manifest
    answers = np.concatenate(expected)[places]
    judgement = Judgement(manifest.evaluation, model.family)
    return Preview(model, manifest.plan or (), dataset, rows, answers, None, joined, judgement)
