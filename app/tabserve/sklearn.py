"""Estimators for scikit-learn. They fit once on the rows given, with no evaluation, and store nothing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from tabserve.common.arrays import Floats
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve.tables.scoring.frames import as_polars, is_frame
from tabserve_training.estimator import EstimatorModel, fit_estimator

RecipeChoice = str | Mapping[str, Any]


class _Estimator(BaseEstimator):
    recipe: RecipeChoice
    random_state: Any
    model_: EstimatorModel

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any, y: Floats, target: Target) -> Self:
        frame = self._as_frame(X, reset=True)
        check_consistent_length(frame, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.model_ = fit_estimator(frame, y, target, self.recipe, seed)
        return self

    def _expected(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.expected(self._as_frame(X, reset=False))

    def _as_frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        """A frame keeps its text and dates. Columns go by position, since scikit-learn has checked their names."""
        if is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = as_polars(X)
        else:
            numbers = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            frame = pl.from_numpy(numbers, orient="row")
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(frame.width)])
        return frame.rename(dict(zip(frame.columns, names, strict=True)))

    def _as_column(self, y: Any, dtype: type | None) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")


class TabserveRegressor(RegressorMixin, _Estimator):
    """`recipe` is a built-in recipe's name, or a recipe's keys. `family` is gaussian, poisson, gamma or tweedie."""

    def __init__(self, *, family: str = "gaussian", recipe: RecipeChoice = "default", random_state: Any = 0) -> None:
        self.family = family
        self.recipe = recipe
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, self._as_column(y, np.float64), Target(column="y", family=self.family))

    def predict(self, X: Any) -> Floats:
        return self._expected(X)


class TabserveClassifier(ClassifierMixin, _Estimator):
    """`recipe` is a built-in recipe's name, or a recipe's keys. `predict` gives the likeliest class."""

    def __init__(self, *, recipe: RecipeChoice = "default", random_state: Any = 0) -> None:
        self.recipe = recipe
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        y = self._as_column(y, None)
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has one class, so there is nothing to predict.")
        levels = [Level(code=str(position), label=str(position)) for position in range(len(classes))]
        target = Target(column="y", family="binary" if len(classes) == 2 else "multiclass", classes=tuple(levels))
        self._fit(X, positions.astype(np.float64), target)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """`[rows, classes]`, calibrated, in the order of `classes_`."""
        return self._expected(X)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
