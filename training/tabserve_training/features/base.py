"""What the training half of every feature is given, and returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.features.base import Column, Layout
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset
from tabserve_training.spec.recipes import ScalerKind


@dataclass(frozen=True)
class Residuals:
    """What the pilot leaves unexplained."""

    values: Floats
    """`[rows, outputs]`, on the scale of a score: the one there is, or that of each of the commonest classes."""
    weights: Floats
    """`[rows]`, with a mean of 1."""


@dataclass(frozen=True)
class Selected:
    """What features know of the outcome. The last two are as in `Information`."""

    residuals: Residuals
    shares: Floats
    thin_share: float


@dataclass(frozen=True)
class FeatureInput:
    """One fit's rows, as the earlier features left them. Nothing outside `rows` may be read."""

    dataset: Dataset
    rows: Indices
    layout: Layout
    columns: Floats
    """`[rows, columns]`."""
    scaler: ScalerKind
    printable: bool
    selected: Selected | None
    """None while the pilot's own columns are made."""

    def each_column(self) -> Iterator[tuple[int, Column, Field]]:
        """Its position, itself, and the field that it speaks for."""
        fields = {each.name: each for each in self.dataset.fields}
        for position, column in enumerate(self.layout):
            yield position, column, fields[column.field]


@dataclass(frozen=True)
class FittedFeature:
    settings: dict[str, Any] = field(default_factory=dict)
    tensors: Tensors = field(default_factory=dict)
    """With `settings`, what the serving half is built from."""
    columns: Floats | None = None
    """What learners are fitted to, where the serving half would show a row its own outcome."""
    reference: Callable[[Floats], Floats] | None = None
    """The training library's own version of the step, which the serving half must repeat."""


FitFeature = Callable[[FeatureInput], FittedFeature | None]
"""Gives None where no column needs the feature."""
