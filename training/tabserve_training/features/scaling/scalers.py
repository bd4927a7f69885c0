"""Fitting scikit-learn's scalers, and exporting them as plain numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

from tabserve.common.arrays import Floats
from tabserve.common.scale import Scale
from tabserve_training.spec.recipes import ScalerKind

_SCALERS = {
    "none": FunctionTransformer,
    "standard": StandardScaler,
    "minmax": MinMaxScaler,
    "robust": RobustScaler,
    "power": lambda: make_pipeline(PowerTransformer(standardize=False), StandardScaler()),
}
_POWER_REACH = 10  # an inverse Yeo-Johnson is held within this many target ranges of the data


@dataclass(frozen=True)
class Scaler:
    """The fitted original stays beside its export, to give the reference answers of a bundle's self-check."""

    original: Any
    scale: Scale

    def transform(self, values: Floats) -> Floats:
        """`[rows]` in and out."""
        scaled: Floats = self.original.transform(self._clipped(values)[:, None])
        return scaled[:, 0]

    def invert(self, scaled: Floats) -> Floats:
        """Of any shape. NaN where an inverse Yeo-Johnson is undefined."""
        with np.errstate(all="ignore"):
            values: Floats = self.original.inverse_transform(scaled.reshape(-1, 1))
        return self._clipped(values.reshape(scaled.shape))

    def _clipped(self, values: Floats) -> Floats:
        return values if self.scale.clip_bounds is None else np.clip(values, *self.scale.clip_bounds)


def fit_scaler(kind: ScalerKind, values: Floats, clip_bounds: tuple[float, float] | None = None) -> Scaler:
    original = _SCALERS[kind]().fit(values[:, None])
    if kind == "robust" and _is_mostly_one_value(values):
        original.scale_[0] = values.std() or 1.0
    return Scaler(original, _export(original, clip_bounds))


def fit_target_scaler(kind: ScalerKind, y: Floats) -> Scaler:
    return fit_scaler(kind, y, power_clip_bounds(y) if kind == "power" else None)


def power_clip_bounds(y: Floats) -> tuple[float, float]:
    reach = _POWER_REACH * np.ptp(y)
    return y.min() - reach, y.max() + reach


def _is_mostly_one_value(values: Floats) -> bool:
    """Such a column has no interquartile range, and would otherwise stay in its own units."""
    quartiles = np.quantile(values, (0.25, 0.75))
    return bool(np.ptp(quartiles) <= 1e-3 * values.std())


def _export(scaler: Any, clip_bounds: tuple[float, float] | None) -> Scale:
    if isinstance(scaler, Pipeline):
        transform, standard = scaler
        return _export(standard, clip_bounds).model_copy(update={"power": float(transform.lambdas_[0])})
    if isinstance(scaler, StandardScaler):
        return Scale(center=scaler.mean_[0], scale=scaler.scale_[0], clip_bounds=clip_bounds)
    if isinstance(scaler, RobustScaler):
        return Scale(center=scaler.center_[0], scale=scaler.scale_[0], clip_bounds=clip_bounds)
    if isinstance(scaler, MinMaxScaler):
        return Scale(center=scaler.data_min_[0], scale=1 / scaler.scale_[0], clip_bounds=clip_bounds)
    return Scale(clip_bounds=clip_bounds)
