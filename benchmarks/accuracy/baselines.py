"""The models that the accuracy benchmarks compare with."""

from __future__ import annotations

import catboost
import numpy as np
import pandas as pd

from tabserve.common.arrays import Floats, Indices
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import fit
from tabserve_training.spec.recipes import Recipe
from tabserve_training.splits.folds import Folds


def expected(model: Model, dataset: Dataset, rows: Indices) -> Floats:
    return dataset.family.expected(model.score(dataset.request(rows)).columns)


def recipe_predictions(dataset: Dataset, recipe: Recipe, folds: Folds, seed: int) -> list[Floats]:
    fitted = fit(dataset, recipe, folds.train, seed)
    return [expected(each.model, dataset, rows) for each, rows in zip(fitted, folds.test, strict=True)]


def catboost_predictions(dataset: Dataset, folds: Folds, seed: int) -> list[Floats]:
    """Default CatBoost, told which columns are categories."""
    frame = pd.DataFrame(dataset.values)
    categories = [position for position, field in enumerate(dataset.inputs) if field.type == "category"]
    for position in categories:
        frame[position] = frame[position].fillna(-1).astype(int)
    regression = dataset.family.task == "regression"
    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier

    def predict(train: Indices, test: Indices) -> Floats:
        model = kind(cat_features=categories, random_seed=seed, verbose=False, allow_writing_files=False)
        model.fit(frame.iloc[train], dataset.y[train])
        if regression:
            return np.clip(model.predict(frame.iloc[test]), dataset.target.min, dataset.target.max)
        return model.predict_proba(frame.iloc[test])

    return list(map(predict, folds.train, folds.test))


def split(splitter: object, dataset: Dataset) -> Folds:
    train, test = map(list, zip(*splitter.split(dataset.values, dataset.y), strict=True))
    return Folds(str(splitter), train, test)
