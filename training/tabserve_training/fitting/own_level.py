"""Answers to a table's rows as they were recorded, where a price is for the latest period and controls."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.shape import Columns
from tabserve.features.base import Context
from tabserve.fields.rows import Rows
from tabserve.model.factors import answer_columns
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import Fitted
from tabserve_training.selection.plan import Selection


def answers_at_own_level(fitted: Fitted, rows: Indices, asked: Dataset | None = None) -> Columns:
    """`asked` holds the rows, if the fit's own dataset does not."""
    dataset = asked or fitted.selection.dataset
    request = dataset.request(rows)
    levels = dataset.row_levels[rows]
    if (levels != 1).any():
        request = replace(request, exposure=levels * dataset.years[rows] * fitted.model.per_year)
    if not dataset.controls:
        return fitted.model.score(request).columns
    return _with_controls(fitted, request, own_controls(dataset, fitted.selection)[rows])


def own_controls(dataset: Dataset, selection: Selection) -> Floats:
    """`[rows, controls]`, with NaN for a category that the selection's rows lack."""
    columns = []
    for field in dataset.fields:
        if (values := dataset.controls.get(field.name)) is not None:
            known = selection.dataset.controls[field.name][selection.rows]
            is_new = (field.type == "category") & ~np.isin(values, known)
            columns.append(np.where(is_new, np.nan, values))
    return np.column_stack(columns)


def _with_controls(fitted: Fitted, request: Rows, controls: Floats) -> Columns:
    model, pipeline = fitted.model, fitted.definition.pipeline
    context = Context(request.texts)
    held = model.encoder.encode(request.values, context)
    own = model.encoder.encode(request.values, Context(request.texts, controls=controls))
    scores = model.raw_scores(request.values, request.texts) + fitted.unprinted(own) - fitted.unprinted(held)
    years = None if request.exposure is None else request.exposure / model.per_year
    return answer_columns(
        model.family.link(pipeline.calibration, pipeline.target_scale), scores, years, context.factors
    )
