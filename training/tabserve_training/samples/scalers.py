"""Fitting scikit-learn's scalers, and exporting them as plain numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

from tabserve.common.arrays import Floats
from tabserve.common.scale import Scale
from tabserve.fields.field import Field
from tabserve.model.dates import Distances, date_hold
from tabserve.model.encoding import Encoder, Encoding, ScalerKind

_SCALERS = {
    "none": FunctionTransformer,
    "standard": StandardScaler,
    "minmax": MinMaxScaler,
    "robust": RobustScaler,
    "power": lambda: make_pipeline(PowerTransformer(standardize=False), StandardScaler()),
}
_POWER_REACH = 10  # an inverse Yeo-Johnson is held within this many target ranges of the data


@dataclass(frozen=True)
class Scalers:
    """The fitted originals stay beside their export, to give the reference answers of the replay check."""

    fields: Sequence[Field]
    encoding: Encoding
    inputs: list[Any]
    target: Any

    def encode(self, values: Floats) -> Floats:
        return Encoder(self.fields, self.encoding).encode(values)

    def encode_with_sklearn(self, values: Floats) -> Floats:
        unscaled = tuple(Scale(hold=scale.hold) for scale in self.encoding.inputs)
        columns = Encoder(self.fields, self.encoding.model_copy(update={"inputs": unscaled})).encode(values)
        for position, scaler in enumerate(self.inputs):
            columns[:, [position]] = scaler.transform(columns[:, [position]])
        return columns

    def decode_with_sklearn(self, outputs: Floats) -> Floats:
        """NaN where an inverse Yeo-Johnson is undefined."""
        with np.errstate(all="ignore"):
            answers: Floats = self.target.inverse_transform(outputs)
        hold = self.encoding.target.hold
        return answers if hold is None else np.clip(answers, *hold)


def fit_scalers(
    fields: Sequence[Field], values: Floats, y: Floats, input_kind: ScalerKind, target_kind: ScalerKind
) -> Scalers:
    values = Distances(fields).measure(values)
    fills = []
    scalers = []
    scales = []
    for field, column in zip(fields, values.T, strict=True):
        fill = _fill(field, column)
        filled = np.where(np.isnan(column), fill, column)
        scaler = _fit("none" if field.type == "category" else input_kind, filled)
        fills.append(fill)
        scalers.append(scaler)
        scales.append(_export(scaler, date_hold(field, filled)))
    target = _fit(target_kind, y)
    target_hold = None
    if target_kind == "power":
        reach = _POWER_REACH * np.ptp(y)
        target_hold = y.min() - reach, y.max() + reach
    encoding = Encoding(
        input_scaler=input_kind,
        inputs=tuple(scales),
        fill=tuple(fills),
        target_scaler=target_kind,
        target=_export(target, target_hold),
    )
    return Scalers(fields, encoding, scalers, target)


def _fill(field: Field, column: Floats) -> float:
    if field.type == "category":
        return len(field.categories) + 1.0
    present = column[~np.isnan(column)]
    return float(np.median(present)) if len(present) else 0.0


def _fit(kind: ScalerKind, column: Floats) -> Any:
    scaler = _SCALERS[kind]().fit(column[:, None])
    quartiles = np.quantile(column, (0.25, 0.75))
    if kind == "robust" and np.ptp(quartiles) <= 1e-3 * column.std():
        # A column that is mostly one value has no interquartile range, and would otherwise stay in its own units.
        scaler.scale_[0] = column.std() or 1.0
    return scaler


def _export(scaler: Any, hold: tuple[float, float] | None) -> Scale:
    if isinstance(scaler, Pipeline):
        transform, standard = scaler
        return _export(standard, hold).model_copy(update={"power": float(transform.lambdas_[0])})
    if isinstance(scaler, StandardScaler):
        return Scale(center=scaler.mean_[0], scale=scaler.scale_[0], hold=hold)
    if isinstance(scaler, RobustScaler):
        return Scale(center=scaler.center_[0], scale=scaler.scale_[0], hold=hold)
    if isinstance(scaler, MinMaxScaler):
        return Scale(center=scaler.data_min_[0], scale=1 / scaler.scale_[0], hold=hold)
    return Scale(hold=hold)
