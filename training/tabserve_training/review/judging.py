"""What training would find on a model's held-out rows, so that the analyst hears it before saving."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tabserve.common.arrays import Floats
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.model.model import Model
from tabserve.store.manifest import Evaluation
from tabserve.tariffs.book import RateBook
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.evaluation.evaluate import evaluate
from tabserve_training.fitting.reference import with_reference
from tabserve_training.report.fairness import held_out_disparities
from tabserve_training.report.reasons import letters_of
from tabserve_training.splits.folds import Folds


@dataclass(frozen=True)
class FoldAnswers:
    """For one fold's held-out rows."""

    backtest: Backtest
    constant: Floats


@dataclass(frozen=True)
class Judgement:
    evaluation: Evaluation
    family: Family
    """With the threshold that a saved version would have."""
    fairness: Sequence[str] = ()
    """Disparities between protected groups, and reasons that make poor letters."""


def judged(
    dataset: Dataset, book: RateBook, folds: Folds, answers: Sequence[FoldAnswers], capped: Outcomes
) -> Judgement:
    by_fold = [each.backtest for each in answers]
    constants = [each.constant for each in answers]
    evaluation, held_out = evaluate(dataset, folds, by_fold, {CONSTANT: constants}, capped)
    disparities = held_out_disparities(dataset, held_out.rows, held_out.backtest)
    return Judgement(evaluation, dataset.family, [*disparities, *_letter_cautions(dataset, book)])


def _letter_cautions(dataset: Dataset, book: RateBook) -> list[str]:
    if not dataset.family.has_adverse_answers:
        return []
    definition = book.definition.model_copy(update={"target": dataset.target})
    model = Model(definition, with_reference(dataset.population, definition, book.tensors))
    letters = letters_of(dataset, model)
    return letters.cautions if letters else []
