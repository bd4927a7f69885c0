"""What a model has to beat: its family's constant, linear model and histogram boosting."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.features.base import position_of
from tabserve.fields.field import Field
from tabserve_training.additive.variables import number_variable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.levels import MOST_LEVELS
from tabserve_training.data.quantiles import BOOSTING_BINS, quantile_bins
from tabserve_training.families import objective_of
from tabserve_training.families.base import Estimator
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.fitting.own_level import own_controls
from tabserve_training.selection.plan import Selection
from tabserve_training.splits.folds import Folds

CONSTANT = "constant"
LINEAR = "linear model"
BOOSTING = "histogram boosting"
_FEWEST_EXCEPTIONS = 4
_CONTROL_BANDS = 20


def baseline_predictions(selections: Sequence[Selection], folds: Folds, seed: int) -> dict[str, list[Floats]]:
    """Each baseline's predictions for each fold's held-out rows, from the features that the fold's model has."""
    threads = 1 if len(folds.test) > 1 else None

    def run(selection: Selection, test: Indices) -> dict[str, Floats]:
        with threadpool_limits(threads, user_api="openmp"):
            return _fold_predictions(selection, test, seed)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        results = Parallel(n_jobs=-1, prefer="threads")(map(delayed(run), selections, folds.test))
    by_name = {}
    for name in (CONSTANT, LINEAR, BOOSTING):
        by_name[name] = [result[name] for result in results]
    return by_name


def constant_predictions(dataset: Dataset, rows: Indices, known: Indices | slice = slice(None)) -> Floats:
    """For these rows, the best answer that ignores the inputs. It is fitted to those that are `known`."""
    objective = objective_of(dataset.family)
    outcomes = dataset.outcomes
    constant = objective.baselines().constant
    constant.fit(dataset.values[known], outcomes.rate[known], sample_weight=outcomes.rate_weight[known])
    return objective.baseline_expected(constant, dataset.values[rows], outcomes.exposure[rows])


def constant_baseline(selection: Selection, test: Indices) -> Floats:
    """What a fold's model must beat. It follows the controls, or a model could beat it by what no request tells."""
    dataset = selection.dataset
    if not dataset.controls or _has_few_exceptions(selection):
        return constant_predictions(dataset, test, selection.rows)
    linear = objective_of(dataset.family).baselines().linear
    return _predictions(selection, test, linear, OneHotEncoder().fit_transform(control_bands(dataset)))


def _has_few_exceptions(selection: Selection) -> bool:
    """Only a constant can be fitted to so little."""
    return bool(len(selection.rows) - _repeats(selection).max() < _FEWEST_EXCEPTIONS)


def _repeats(selection: Selection) -> Indices:
    """How many of its rows have each outcome."""
    return np.unique(selection.dataset.y[selection.rows], return_counts=True)[1]


def _predictions(selection: Selection, test: Indices, baseline: Estimator, columns: Floats) -> Floats:
    dataset, train = selection.dataset, selection.rows
    known = dataset.outcomes.take(train)
    weights = known.rate_weight / known.rate_weight.mean()
    baseline.fit(columns[train], known.rate, sample_weight=weights if np.ptp(weights) else None)
    return objective_of(dataset.family).baseline_expected(baseline, columns[test], dataset.outcomes.exposure[test])


def _as_for_baselines(field: Field) -> Field:
    """Boosting would learn the noise of a few levels' cross-fitted effects, and so be too easy to beat."""
    return field.model_copy(update={"many_levels": False}) if len(field.categories) <= MOST_LEVELS else field


def _fold_predictions(selection: Selection, test: Indices, seed: int) -> dict[str, Floats]:
    constant = constant_baseline(selection, test)
    if _has_few_exceptions(selection):
        return dict.fromkeys((CONSTANT, LINEAR, BOOSTING), constant)
    dataset = replace(selection.dataset, fields=list(map(_as_for_baselines, selection.dataset.fields)))
    train = selection.rows
    objective = objective_of(dataset.family)
    known = dataset.outcomes.take(train)
    weights = known.rate_weight / known.rate_weight.mean()
    predict = partial(_predictions, selection, test)

    encoding, known_columns = fit_encoding(dataset, train, "standard", selection.for_features)
    controls = own_controls(dataset, selection) if dataset.controls else None
    layout, columns = encoding.layout, encoding.encode(dataset.values, controls)
    columns[train] = known_columns
    levels = np.array([column.levels for column in layout])
    onehot = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), levels > 0), remainder="passthrough")
    baselines = objective.baselines()
    features = onehot.fit(columns[train]).transform(_within_reach(columns, train, levels == 0))
    predictions = {CONSTANT: constant, LINEAR: predict(baselines.linear, features)}

    # Boosting finds its own place for a missing number.
    for position, column in enumerate(layout):
        gaps = columns[:, position] == 1
        if column.kind == "gap" and not gaps[train].all():
            columns[gaps, position_of(column.field, layout)] = np.nan
    baselines.boosting.set_params(categorical_features=(levels > 0) & (levels <= BOOSTING_BINS), random_state=seed)
    baselines.boosting.set_params(l2_regularization=objective.boosting_penalty(known.rate, weights))
    if is_classifier(baselines.boosting) and _repeats(selection).min() < 2:
        baselines.boosting.set_params(early_stopping=False)  # it would hold out a share of every class
    return predictions | {BOOSTING: predict(baselines.boosting, quantile_bins(columns, train))}


def control_bands(dataset: Dataset) -> Indices:
    """`[rows, controls]`."""
    ranks = [rankdata(np.nan_to_num(values, nan=np.inf)) for values in dataset.controls.values()]
    return np.column_stack([number_variable(own, _CONTROL_BANDS).bins for own in ranks])


def _within_reach(columns: Floats, train: Indices, is_number: Mask) -> Floats:
    """Numbers held within the limits that the service would set, past which a log link overflows."""
    low = columns[train].min(axis=0)
    high = columns[train].max(axis=0)
    width = high - low
    return np.where(is_number, columns.clip(low - width, high + width), columns)
