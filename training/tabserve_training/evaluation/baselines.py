"""What a network has to beat: a constant, a linear model and histogram boosting, all at their defaults."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from tabserve.model.encoding import column_levels
from tabserve.model.fields import Floats, Indices
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.folds import Folds
from tabserve_training.fitting.scalers import fit_scalers

CONSTANT, LINEAR, BOOSTING = "constant", "linear model", "histogram boosting"
_BOOSTING_LEVELS = 255


def baseline_predictions(dataset: Dataset, folds: Folds, seed: int) -> dict[str, list[Floats]]:
    """Each baseline's predictions for each fold's held-out rows."""
    threads = 1 if len(folds.test) > 1 else None

    def run(train: Indices, test: Indices) -> dict[str, Floats]:
        with threadpool_limits(threads, user_api="openmp"):
            return _fold_predictions(dataset, train, test, seed)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        results = Parallel(n_jobs=-1, prefer="threads")(map(delayed(run), folds.train, folds.test))
    return {name: [result[name] for result in results] for name in (CONSTANT, LINEAR, BOOSTING)}


def _fold_predictions(dataset: Dataset, train: Indices, test: Indices, seed: int) -> dict[str, Floats]:
    scalers = fit_scalers(dataset.inputs, dataset.values[train], dataset.y[train], "standard", "none")
    columns, levels = scalers.encode(dataset.values), np.array(column_levels(dataset.inputs))
    regression = dataset.target.task == "regression"

    def predict(estimator: Any) -> Floats:
        estimator.fit(columns[train], dataset.y[train])
        if regression:
            return np.asarray(np.clip(estimator.predict(columns[test]), dataset.target.min, dataset.target.max))
        probabilities = np.zeros((len(test), len(dataset.target.classes)))
        probabilities[:, estimator.classes_.astype(int)] = estimator.predict_proba(columns[test])
        return probabilities

    onehot = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), levels > 0), remainder="passthrough")
    # The tiny ridge is least squares that stays defined when columns repeat each other.
    linear = make_pipeline(onehot, Ridge(1e-3) if regression else LogisticRegression(max_iter=300))
    predictions = {CONSTANT: predict(DummyRegressor() if regression else DummyClassifier()), LINEAR: predict(linear)}
    inputs = len(dataset.inputs)
    columns[:, :inputs][np.isnan(dataset.values) & (levels[:inputs] == 0) & ~np.isnan(dataset.values[train]).all(0)] = (
        np.nan
    )
    kind = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    boosting = kind(categorical_features=(levels > 0) & (levels <= _BOOSTING_LEVELS), random_state=seed)
    return predictions | {BOOSTING: predict(boosting)}
