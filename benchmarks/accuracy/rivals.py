"""What an analyst would otherwise fit. Each gets our inputs, and gives answers in the form of `Family.expected`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import catboost
import numpy as np
import polars as pl
from sklearn.model_selection import KFold

from tabserve.common.arrays import Floats, Indices
from tabserve.families.outcomes import Outcomes
from tabserve_training.data.dataset import Dataset

Rival = Callable[[Dataset, Indices, Outcomes, Indices], Floats]
"""Takes the training rows, their outcomes with large losses capped, and the test rows."""

_CATBOOST_LOSSES = {
    "gaussian": "RMSE",
    "poisson": "Poisson",
    "gamma": "Tweedie:variance_power=1.99",
    "tweedie": "Tweedie:variance_power=1.5",
    "binary": "Logloss",
    "multiclass": "MultiClass",
}


def default_catboost(dataset: Dataset, train: Indices, capped: Outcomes, test: Indices) -> Floats:
    model = _catboost(dataset).fit(_pool(dataset, train, capped))
    return _expected(dataset, lambda rows: _catboost_answers(dataset, model, rows), train, test)


def four_catboosts(dataset: Dataset, train: Indices, capped: Outcomes, test: Indices) -> Floats:
    """The mean of four fits of depth 6 at a rate of 0.05, each stopped early on its own quarter."""
    pool = _pool(dataset, train, capped)
    models = []
    for known, held in KFold(4, shuffle=True, random_state=0).split(train):
        model = _catboost(dataset, depth=6, learning_rate=0.05, early_stopping_rounds=50)
        models.append(model.fit(pool.slice(known), eval_set=pool.slice(held)))

    def answers(rows: Indices) -> Floats:
        return np.mean([_catboost_answers(dataset, model, rows) for model in models], axis=0)

    return _expected(dataset, answers, train, test)


def tboost(dataset: Dataset, train: Indices, capped: Outcomes, test: Indices) -> Floats:
    import t_boost

    frame = _frame(dataset)
    if dataset.target.classes:
        return t_boost.TBoostClassifier().fit(frame[train], capped.y).predict_proba(frame[test])
    model = t_boost.TBoostRegressor(objective=dataset.target.family)
    model.fit(frame[train], capped.rate / _unit(dataset, capped), sample_weight=capped.rate_weight)
    return _expected(dataset, lambda rows: model.predict(frame[rows]), train, test)


def _frame(dataset: Dataset) -> pl.DataFrame:
    columns = {}
    for field, values in zip(dataset.inputs, dataset.values.T, strict=True):
        columns[field.name] = values.astype(str) if field.type == "category" else values
    return pl.DataFrame(columns)


def _catboost(dataset: Dataset, **settings: Any) -> Any:
    kind = catboost.CatBoostClassifier if dataset.target.classes else catboost.CatBoostRegressor
    return kind(loss_function=_CATBOOST_LOSSES[dataset.target.family], verbose=0, allow_writing_files=False, **settings)


def _pool(dataset: Dataset, rows: Indices, outcomes: Outcomes | None = None) -> Any:
    frame = _frame(dataset)[rows].to_pandas()
    categories = [field.name for field in dataset.inputs if field.type == "category"]
    if outcomes is None:
        return catboost.Pool(frame, cat_features=categories)
    weights = outcomes.rate_weight / outcomes.rate_weight.mean() if np.ptp(outcomes.rate_weight) else None
    return catboost.Pool(frame, outcomes.rate / _unit(dataset, outcomes), cat_features=categories, weight=weights)


def _unit(dataset: Dataset, outcomes: Outcomes) -> float:
    """Under a log link boosting starts from a rate of 1."""
    return float(np.average(outcomes.rate, weights=outcomes.rate_weight)) if dataset.family.has_factors else 1.0


def _catboost_answers(dataset: Dataset, model: Any, rows: Indices) -> Floats:
    pool = _pool(dataset, rows)
    return model.predict_proba(pool) if dataset.target.classes else model.predict(pool)


def _expected(dataset: Dataset, answers: Callable[[Indices], Floats], train: Indices, test: Indices) -> Floats:
    """Rates are loaded to the training rows' total, as ours are."""
    if dataset.target.classes:
        return answers(test)
    if not dataset.family.has_factors:
        return np.clip(answers(test), dataset.target.min, dataset.target.max)
    known = dataset.outcomes.take(train)
    loading = known.weight @ known.y / (known.rate_weight @ answers(train))
    return loading * answers(test) * dataset.outcomes.exposure[test]
