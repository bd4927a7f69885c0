"""Reading a scikit-learn scaler from a joblib file as plain numbers."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing, shorten
from tabserve.common.scale import Scale, yeo_johnson
from tabserve_training.importing.network import CannotImport

_KINDS = (StandardScaler, MinMaxScaler, RobustScaler, PowerTransformer)
_PROBE = 2**-7  # so near to 0 that an inverse power transform is still defined


@dataclass(frozen=True)
class SavedScaler:
    """Arrays are `[rows, columns]`. Without an original, nothing is scaled."""

    scales: list[Scale]
    original: Any = None

    @property
    def names(self) -> list[str]:
        """Those of the frame that it was fitted to, if it was."""
        return list(getattr(self.original, "feature_names_in_", ()))

    def transform(self, values: Floats) -> Floats:
        if self.original is None:
            return values
        with _by_position():
            return np.asarray(self.original.transform(values.copy()))

    def invert(self, scaled: Floats) -> Floats:
        if self.original is None:
            return scaled
        with _by_position():
            return np.asarray(self.original.inverse_transform(scaled.copy()))


def load_scaler(path: Path | None, columns: int, of_what: str) -> SavedScaler:
    """Loading a joblib file runs whatever code it holds."""
    if path is None:
        return SavedScaler([Scale()] * columns)
    if not path.is_file():
        raise CannotImport(f"The file '{path}' does not exist.")
    try:
        original = joblib.load(path)
    except Exception as error:  # unpickling can raise anything
        raise CannotImport(f"'{path}' is not a joblib file that can be loaded: {shorten(repr(error))}") from None

    if type(original) not in _KINDS:
        known = listing([kind.__name__ for kind in _KINDS])
        raise CannotImport(f"'{path}' holds a {type(original).__name__}. The scalers that can be imported: {known}.")
    if getattr(original, "method", None) == "box-cox":
        raise CannotImport(f"'{path}' holds a Box-Cox transform. Only Yeo-Johnson, the default, can be imported.")
    if not hasattr(original, "n_features_in_"):
        raise CannotImport(f"The scaler in '{path}' was never fitted.")
    if original.n_features_in_ != columns:
        raise CannotImport(
            f"The scaler in '{path}' was fitted to {original.n_features_in_} columns, "
            f"but the network's {of_what} has {columns}."
        )
    return SavedScaler(_scales(original), original)


def _scales(scaler: Any) -> list[Scale]:
    """Two values of the inverse fix each column's line, whichever options the scaler had."""
    columns = scaler.n_features_in_
    probes = np.repeat([[0.0], [_PROBE]], columns, axis=1)
    with _by_position():
        found = np.asarray(scaler.inverse_transform(probes))
    if not np.isfinite(found).all():
        raise CannotImport("The scaler holds numbers that are not finite: it was fitted to an empty column.")

    scales = []
    for column, pair in enumerate(found.T):
        power = clip_bounds = None
        if isinstance(scaler, PowerTransformer):
            power = float(scaler.lambdas_[column])
            pair = yeo_johnson(pair, power)
        if getattr(scaler, "clip", False):
            clip_bounds = (scaler.data_min_[column], scaler.data_max_[column])
        center, probed = pair
        scales.append(Scale(center=center, scale=(probed - center) / _PROBE, power=power, clip_bounds=clip_bounds))
    return scales


@contextmanager
def _by_position() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        yield
