"""Reading a saved Keras network as the steps that `tabserve.learners.dense` runs."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.learners.dense import ACTIVATIONS
from tabserve_training.backend import keras

Layer = Any
"""One of Keras's."""

_CONTAINERS = ("Sequential", "Functional", "Model")
_IDLE_WHEN_SERVED = (
    "InputLayer",
    "Dropout",
    "AlphaDropout",
    "GaussianDropout",
    "GaussianNoise",
    "ActivityRegularization",
    "Flatten",
    "Identity",
)
_BATCH_ROWS = 4096


class CannotImport(TabserveError):
    """The network, its scalers and its table do not make a model."""


@dataclass(frozen=True)
class Step:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SavedNetwork:
    original: Any
    inputs: int
    outputs: int
    steps: list[Step]

    @property
    def last_step(self) -> str | None:
        return self.steps[-1].name if self.steps else None

    def predict(self, features: Floats) -> Floats:
        """Keras's own answers: from `[rows, inputs]` to `[rows, outputs]`."""
        batches = np.array_split(features, len(features) // _BATCH_ROWS + 1)
        outputs = [np.asarray(self.original(batch, training=False)) for batch in batches]
        return np.concatenate(outputs).astype(np.float64)


def load_network(path: Path) -> SavedNetwork:
    """Keras builds nothing until every layer that the file names is known to be one of ours."""
    if not path.is_file():
        raise CannotImport(f"The file '{path}' does not exist.")
    try:
        _refuse_foreign_layers(_configuration(path))
        original = keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
        ends = [*original.inputs, *original.outputs]
    except TabserveError:
        raise
    except Exception as error:  # Keras, zipfile and h5py each fail in many ways
        raise CannotImport(
            f"'{path}' is not a whole Keras network, as model.save('model.keras') writes one: {shorten(str(error))}"
        ) from None
    if [len(end.shape) for end in ends] != [2, 2]:
        shapes = listing([end.shape for end in ends])
        raise CannotImport(f"The network must have one flat input and one flat output, but their shapes are {shapes}.")
    inputs, outputs = (end.shape[1] for end in ends)
    return SavedNetwork(original, inputs, outputs, list(_steps(original)))


def _configuration(path: Path) -> Any:
    if path.suffix in (".h5", ".hdf5"):
        with h5py.File(path) as file:
            return json.loads(file.attrs["model_config"])
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("config.json"))


def _refuse_foreign_layers(configuration: Any) -> None:
    if foreign := list(_foreign_layers(configuration)):
        known = listing([*_CONVERTERS, *_IDLE_WHEN_SERVED], most=50)
        raise CannotImport(f"These layers cannot be imported: {listing(foreign)}. Those that can are: {known}.")


def _foreign_layers(layer: Any) -> Iterator[str]:
    kind, settings = layer["class_name"], layer["config"]
    if kind in _CONTAINERS:
        for inner in settings["layers"]:
            yield from _foreign_layers(inner)
    elif kind not in _CONVERTERS and kind not in _IDLE_WHEN_SERVED:
        yield f"'{settings.get('name', layer.get('name'))}' ({kind})"
    elif isinstance(settings.get("activation"), dict) and "config" in settings["activation"]:
        activation = settings["activation"]
        if activation["class_name"] not in _CONVERTERS:
            yield f"'{settings['name']}' (an activation of your own)"


def _steps(layer: Layer) -> Iterator[Step]:
    kind = type(layer).__name__
    if kind in _CONTAINERS:
        for inner in layer.layers:
            yield from _steps(inner)
    elif kind not in _IDLE_WHEN_SERVED:
        yield from _CONVERTERS[kind](layer)


def _unsupported(layer: Layer, what: str) -> CannotImport:
    return CannotImport(f"The layer '{layer.name}' ({type(layer).__name__}) cannot be imported, because of {what}.")


def _array(weights: Any, otherwise: float = 0.0) -> Floats:
    """Flat, and in double precision."""
    return np.ravel(otherwise if weights is None else np.asarray(weights)).astype(np.float64)


def _dense(layer: Layer) -> Iterator[Step]:
    if layer.quantization_mode:
        raise _unsupported(layer, "its quantised weights")
    yield Step("dense", {"kernel": np.asarray(layer.kernel), "bias": _array(layer.bias)})
    yield from _activation(layer)


def _activation(layer: Layer) -> Iterator[Step]:
    if isinstance(layer.activation, keras.layers.Layer):
        yield from _steps(layer.activation)
        return
    name = layer.activation.__name__
    if name in ACTIVATIONS:
        yield Step(name)
    elif name != "linear":
        raise _unsupported(layer, f"its activation '{name}'. Those that can are {listing([*ACTIVATIONS])}")


def _relu(layer: Layer) -> Iterator[Step]:
    if layer.threshold:
        raise _unsupported(layer, "its threshold")
    yield Step("leaky", {"slope": _array(layer.negative_slope)})
    if layer.max_value is not None:
        yield Step("cap", {"highest": _array(layer.max_value)})


def _batch_normalisation(layer: Layer) -> Iterator[Step]:
    deviation = np.sqrt(_array(layer.moving_variance) + layer.epsilon)
    gain = _array(layer.gamma, otherwise=1.0) / deviation
    shift = _array(layer.beta) - gain * _array(layer.moving_mean)
    yield Step("rescale", {"gain": gain, "shift": shift})


def _layer_normalisation(layer: Layer) -> Iterator[Step]:
    if layer.rms_scaling:
        raise _unsupported(layer, "rms_scaling")
    yield Step("standardise", {"epsilon": _array(layer.epsilon)})
    yield Step("rescale", {"gain": _array(layer.gamma, otherwise=1.0), "shift": _array(layer.beta)})


def _normalisation(layer: Layer) -> Iterator[Step]:
    mean = _array(layer.mean)
    deviation = np.maximum(np.sqrt(_array(layer.variance)), keras.config.epsilon())
    if layer.invert:
        yield Step("rescale", {"gain": deviation, "shift": mean})
    else:
        yield Step("rescale", {"gain": 1 / deviation, "shift": -mean / deviation})


_CONVERTERS: dict[str, Callable[[Layer], Iterable[Step]]] = {
    "Dense": _dense,
    "Activation": _activation,
    "ReLU": _relu,
    "LeakyReLU": lambda layer: [Step("leaky", {"slope": _array(layer.negative_slope)})],
    "PReLU": lambda layer: [Step("leaky", {"slope": _array(layer.alpha)})],
    "ELU": lambda layer: [Step("elu", {"alpha": _array(layer.alpha)})],
    "Softmax": lambda layer: [Step("softmax")],
    "BatchNormalization": _batch_normalisation,
    "LayerNormalization": _layer_normalisation,
    "Normalization": _normalisation,
    "Rescaling": lambda layer: [Step("rescale", {"gain": _array(layer.scale), "shift": _array(layer.offset)})],
}
