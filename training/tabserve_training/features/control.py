"""Learners are fitted to each control as it was, and answer at its latest value."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import natural_order
from tabserve.features.control import ControlSettings
from tabserve.fields.field import Field
from tabserve.tables.options import TableError
from tabserve_training.data.fields import typical
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_control(given: FeatureInput) -> FittedFeature | None:
    dataset = given.dataset
    fields = [field for field in dataset.fields if field.name in dataset.controls]
    if not fields:
        return None
    times = None if dataset.timeline is None else dataset.timeline.times[given.rows]
    columns = [dataset.controls[field.name][given.rows] for field in fields]
    held = {field.name: _latest(field, values, times) for field, values in zip(fields, columns, strict=True)}
    return FittedFeature(ControlSettings(held=held).model_dump(), columns=np.column_stack([given.columns, *columns]))


def _latest(field: Field, values: Floats, times: Floats | None) -> float:
    """That of the latest rows. Where nothing orders the rows, the last value in the field's own order."""
    present = ~np.isnan(values)
    if not present.any():
        raise TableError(f"The control '{field.column}' is empty in the rows of a fit, so it has no latest value.")
    if times is not None:
        known = np.where(present, np.nan_to_num(times, nan=-np.inf), np.nan)
        return typical(field, values[known == np.nanmax(known)])
    seen = np.unique(values[present]).tolist()
    if field.type != "category" or field.ordered:
        return float(seen[-1])
    return float(max(seen, key=lambda position: natural_order(str(field.show(position)))))
