"""Fitting a frame directly: no spec, no evaluation and no bundle."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.common.errors import listing
from tabserve.families import FAMILIES, family_of
from tabserve.families.amounts import Amounts
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.model.definition import Definition
from tabserve.model.model import Model
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.checking import check_frame
from tabserve_training.data.columns import Column, load_table
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.date_columns import holds_dates
from tabserve_training.data.fields import read_field
from tabserve_training.data.levels import MANY_LEVELS, kept_levels
from tabserve_training.data.target.wording import possible_outcomes
from tabserve_training.fitting.fit import fit
from tabserve_training.inference.fields import infer_fields
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.recipes import Recipe

_FEWEST_ROWS = 5
_ROW = "(position of the row)"
_GIVEN_RECIPE = "given"


@dataclass(frozen=True)
class EstimatorModel:
    """Plain data, so that it pickles."""

    definition: Definition
    tensors: Tensors

    def expected(self, frame: pl.DataFrame) -> Floats:
        """In the form of `Family.expected`. A held-out fold may hold anything, so no limit refuses a row."""
        inputs = self.definition.inputs
        rows = check_frame(list(map(_without_limits, inputs)), frame)
        rows.raise_problems()
        # Where training saw no gap, the learners have no way of their own to fill one.
        unforeseen = np.isnan(rows.values) & [field.required for field in inputs]
        rows.values = np.where(unforeseen, self.definition.baseline, rows.values)
        model = Model(self.definition, self.tensors)
        return model.family.expected(model.score(rows).columns)


def fit_estimator(
    frame: pl.DataFrame, y: Floats, target: Target, recipe: str | Mapping[str, Any], seed: int
) -> EstimatorModel:
    """`y` holds each row's amount, or the position of its class."""
    if len(y) < _FEWEST_ROWS:
        raise ValueError(f"Fitting needs at least {_FEWEST_ROWS} rows, but n_samples={len(y)}.")
    _check_family(target, y)
    fields, values, rows = _read_inputs(frame)
    dataset = Dataset(fields, target, values, y[rows])
    if isinstance(recipe, str):
        chosen = resolve_recipe(recipe, {}, dataset.rows)
    else:
        chosen = resolve_recipe(_GIVEN_RECIPE, {_GIVEN_RECIPE: Recipe.model_validate(recipe)}, dataset.rows)
    (fitted,) = fit(dataset, chosen, [np.arange(len(rows))], seed)
    return EstimatorModel(fitted.definition, dict(fitted.tensors))


def _check_family(target: Target, y: Floats) -> None:
    if target.classes:
        return
    known = [name for name, family in FAMILIES.items() if issubclass(family, Amounts)]
    if target.family not in known:
        raise ValueError(f"family must be one of {listing(known)}, not {target.family!r}.")
    family = family_of(target)
    assert isinstance(family, Amounts)
    if family.impossible(y).any():
        raise ValueError(f"The family {target.family} is for {possible_outcomes(family)}, but y holds other numbers.")


def _read_inputs(frame: pl.DataFrame) -> tuple[list[Field], Floats, Indices]:
    """A column of numbers is always an input. Other columns are read as training reads a table's.

    Also gives the positions of the rows that were read. Numbering them keeps those that are all gaps.
    """
    table = load_table(frame.with_row_index(_ROW), ReadOptions())
    rows = table.require("column", _ROW).numbers.astype(np.intp)
    numbers = [name for name, kind in frame.schema.items() if kind.is_numeric() and frame[name].count()]
    categories = [column.name for column in table.columns[1:] if _holds_few_words(column)]
    specs, _ = infer_fields(table, Overrides(number=numbers, category=categories, ignore=[_ROW]))
    fields, columns = [], []
    for name, spec in specs.items():
        if spec.role == "input":
            field, values = read_field(name, spec, table.require("column", spec.column or name))
            fields.append(field)
            columns.append(values)
    return fields, np.column_stack(columns), rows


def _holds_few_words(column: Column) -> bool:
    """Though they may look like numbers or flags: after "1", "2" and "3", another fold may hold "4+"."""
    if column.cells.written is None or len(column.spellings) > MANY_LEVELS:
        return False
    return bool(kept_levels(column)) and not column.gaps.all() and not holds_dates(column)


def _without_limits(field: Field) -> Field:
    kind = "number" if field.type == "integer" else field.type
    return field.model_copy(update={"type": kind, "min": None, "max": None, "optional": True, "open": True})
