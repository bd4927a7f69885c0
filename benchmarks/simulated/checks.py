"""What training gets right and wrong on one simulated table."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.baselines import expected
from benchmarks.simulated.tables import TURNS, Simulated
from tabserve.common.arrays import Floats
from tabserve.families.backtest import Backtest
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT, constant_predictions
from tabserve_training.evaluation.evaluate import backtest_folds, evaluate
from tabserve_training.evaluation.totals import Totals
from tabserve_training.fitting.fit import fit
from tabserve_training.recipes import resolve_recipe
from tabserve_training.selection.plan import capped_outcomes, select
from tabserve_training.splits.folds import make_folds

_SIGNS = {"increasing": 1, "decreasing": -1}


def trained(dataset: Dataset, rows: int, recipe: str, seed: int = 0) -> Model:
    """On the first so many rows."""
    (fitted,) = fit(dataset, resolve_recipe(recipe, {}, rows), [np.arange(rows)], seed)
    return fitted.model


def goes_live(table: Simulated, recipe: str) -> bool:
    dataset = table.dataset()
    folds = make_folds(dataset, seed=0)
    fits = fit(dataset, resolve_recipe(recipe, {}, dataset.rows), folds.train, seed=0)
    by_fold = backtest_folds(folds, fits)
    constants = [constant_predictions(dataset, *rows) for rows in zip(folds.test, folds.train, strict=True)]
    capped = capped_outcomes(dataset, np.arange(dataset.rows))
    return evaluate(dataset, folds, by_fold, {CONSTANT: constants}, capped)[0].beats_constant


def judge_plan(table: Simulated) -> Counter[str]:
    """How many of the guesses are of each kind."""
    dataset = table.dataset()
    counts: Counter[str] = Counter()
    for choice in select(dataset, np.arange(dataset.rows)).plan:
        truth = table.directions.get(choice.subject)
        if choice.kind == "interaction":
            counts["true pair" if tuple(choice.subject.split(" by ")) in table.pairs else "other pair"] += 1
        elif choice.kind == "direction" and choice.value in _SIGNS:
            kinds = {_SIGNS[choice.value]: "right", -_SIGNS[choice.value]: "backward", TURNS: "turns", 0: "proxy"}
            counts["noise" if choice.subject.startswith("noise") else kinds[truth]] += 1
    return counts


def limits_hold(table: Simulated, generator: np.random.Generator) -> list[bool]:
    """Whether the limits on actual over expected hold 1 for the true model, in parts of 10 to 3,000 rows."""
    dataset = table.dataset()
    totals = Totals.of(dataset.family, Backtest(dataset.outcomes, true_answers(table, dataset)))
    ranked = np.argsort(table.truth * generator.lognormal(0, 0.3, dataset.rows))
    ends = np.cumsum(np.exp(generator.uniform(np.log(10), np.log(3000), dataset.rows)).astype(int))
    limits = map(totals.ratio_limits, np.split(ranked, ends[ends < dataset.rows])[:-1])
    return [low <= 1 <= high for low, high in limits]


def true_answers(table: Simulated, dataset: Dataset) -> Floats:
    if dataset.target.classes:
        return np.column_stack([1 - table.truth, table.truth])
    return table.truth * dataset.outcomes.exposure


def share_of_truth(table: Simulated, rows: int, recipe: str) -> float:
    """On the rows after the first so many: the share of the way from a constant to the true model, in loss."""
    dataset = table.dataset()
    later = np.arange(rows, dataset.rows)
    truth = true_answers(table, dataset)[later]
    outcomes = replace(dataset.outcomes.take(later), y=truth)

    def excess(answers: Floats) -> float:
        if dataset.target.classes:
            return float(np.sum(truth * np.log(truth / answers)))
        # The luck of the total is no model's doing.
        return float(outcomes.rate_weight @ dataset.family.row_losses(outcomes, answers * truth.sum() / answers.sum()))

    ours = expected(trained(dataset, rows, recipe), dataset, later)
    return 1 - excess(ours) / excess(constant_predictions(dataset, later))


def moves(table: Simulated, sizes: range, recipe: str) -> list[float]:
    """The median move of the answers with each further row."""
    dataset = table.dataset()
    asked = np.arange(min(dataset.rows, 2000))
    answers = [expected(trained(dataset, rows, recipe), dataset, asked) for rows in sizes]
    logs = np.log([each[:, -1] if each.ndim > 1 else each for each in answers])
    return np.median(np.abs(np.diff(logs, axis=0)), axis=1).tolist()
