"""Fitting every feature in turn to one set of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tabserve.common.arrays import Floats, Indices, Tensors, prefixed
from tabserve.features.base import Context, Layout
from tabserve.fields.field import Field
from tabserve.model.encoding import Encoder, Step
from tabserve_training.data.dataset import Dataset
from tabserve_training.features import FITTERS
from tabserve_training.features.base import FeatureInput, Selected
from tabserve_training.spec.recipes import ScalerKind

_AFTER_SELECTION = ("effect", "text", "trend", "scaling")


@dataclass(frozen=True)
class Encoding:
    fields: Sequence[Field]
    scaler: ScalerKind
    steps: tuple[Step, ...]
    tensors: Tensors
    layout: Layout
    encode: Callable[..., Floats]
    """From the dataset's inner values `[rows, inputs]` to `[rows, columns]`, as served or at given controls."""
    references: tuple[Callable[[Floats], Floats], ...]

    def encode_as_trained(self, values: Floats) -> Floats:
        """As `encode`, but by the training library wherever a feature has one."""
        for reference in self.references:
            values = reference(values)
        return values


def fit_encoding(
    dataset: Dataset, rows: Indices, scaler: ScalerKind, selected: Selected | None, printable: bool = False
) -> tuple[Encoding, Floats]:
    """Also gives the columns that a learner of these rows is to be fitted to.

    Without `selected`, the features that lean on the outcome are left out.
    """
    encoder = Encoder(dataset.fields, (), {})
    columns = dataset.values[rows]
    steps = []
    tensors: dict[str, Floats] = {}
    references = []
    for name, fit_feature in FITTERS.items():
        if selected is None and name in _AFTER_SELECTION:
            continue
        fitted = fit_feature(FeatureInput(dataset, rows, encoder.layout, columns, scaler, printable, selected))
        if fitted is None:
            continue
        steps.append(Step(feature=name, settings=fitted.settings))
        tensors |= prefixed(name, fitted.tensors)
        served = partial(_run, encoder.add(steps[-1], fitted.tensors), dataset)
        columns = served(columns) if fitted.columns is None else fitted.columns
        references.append(fitted.reference or served)
    encode = partial(_run, encoder.encode, dataset)
    return Encoding(dataset.fields, scaler, tuple(steps), tensors, encoder.layout, encode, tuple(references)), columns


def _run(
    step: Callable[[Floats, Context], Floats], dataset: Dataset, columns: Floats, controls: Floats | None = None
) -> Floats:
    return step(columns, Context(dataset.texts, controls=controls))
