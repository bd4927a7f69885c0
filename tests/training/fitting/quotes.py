"""From a made-up table to single answers, by the steps of training but without its report."""

import numpy as np

from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.later_rows import calibrated_on_later_rows, looking_ahead
from tabserve_training.recipes import resolve_recipe
from tabserve_training.splits.folds import make_folds
from tests.tables.files import delimited
from tests.training.data.drafts import drafted


def fitted(columns, recipe="linear", seed=0, **overrides):
    """The model of all rows."""
    return fitted_in_folds(columns, recipe, seed, **overrides)[-1]


def fitted_in_folds(columns, recipe, seed=0, **overrides):
    _, dataset = drafted(delimited([list(columns), *zip(*columns.values(), strict=True)]), **overrides)
    chosen = resolve_recipe(recipe, {}, dataset.rows)
    folds = make_folds(dataset, seed)
    row_sets = [*(folds.train if dataset.timeline else ()), np.arange(dataset.rows)]
    fits = fit(looking_ahead(dataset, folds, chosen), chosen, row_sets, seed)
    return [each.model for each in calibrated_on_later_rows(dataset, folds, fits)[0]]


def quote(model, explain=False, **row):
    return model.score(model.check.row(row), explain=explain).answers()[0]


def quotes(model, columns):
    rows = len(next(iter(columns.values())))
    return model.score(model.check.columns(columns, rows)).columns
