"""What a network's outputs mean: how they become a family's scores, and what Keras's users read from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.names import category_key
from tabserve.common.scale import Scale
from tabserve.families.classes import softmax
from tabserve.families.target import Task
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.target.reading import read_target
from tabserve_training.families import objective_of
from tabserve_training.families.base import Evidence
from tabserve_training.features.scaling.scalers import power_clip_bounds
from tabserve_training.importing.network import CannotImport, SavedNetwork, Step
from tabserve_training.importing.scalers import SavedScaler
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import TargetSpec

_SQUASHERS = ("sigmoid", "softmax")


class Head(Protocol):
    @property
    def target(self) -> TargetSpec: ...

    def describe(self) -> str: ...

    def steps(self) -> list[Step]:
        """The network's, ending in the family's scores."""

    def scale(self, dataset: Dataset) -> Scale: ...

    def calibrate(self, dataset: Dataset, scores: Floats) -> dict[str, Any]:
        """It must leave the network's own answers as they are."""

    def expected(self, outputs: Floats) -> Floats:
        """From Keras's outputs `[rows, outputs]` to the form of `Family.expected`."""

    def unit(self, dataset: Dataset) -> float:
        """The size against which a difference in `expected` is judged."""


@dataclass(frozen=True)
class AmountHead:
    network: SavedNetwork
    scaler: SavedScaler
    target: TargetSpec

    def describe(self) -> str:
        return (
            f"Its output is '{self.target.column}'. Its intervals are sized on this table, "
            "and are too narrow if the network learned these rows closely."
        )

    def steps(self) -> list[Step]:
        # The second score is the row's error score, of which this network knows nothing.
        return [*self.network.steps, _product([[1.0, 0.0]])]

    def scale(self, dataset: Dataset) -> Scale:
        scale = self.scaler.scales[0]
        clip_bounds = None if scale.power is None else power_clip_bounds(dataset.y)
        return scale.model_copy(update={"clip_bounds": clip_bounds})

    def calibrate(self, dataset: Dataset, scores: Floats) -> dict[str, Any]:
        evidence = Evidence(
            held_out=dataset.outcomes,
            held_out_scores=scores,
            known=dataset.outcomes,
            known_scores=lambda: scores,
            scale=self.scale(dataset),
        )
        return objective_of(dataset.family).calibrate(evidence)

    def expected(self, outputs: Floats) -> Floats:
        return self.scaler.invert(outputs)[:, 0]

    def unit(self, dataset: Dataset) -> float:
        return float(dataset.y.std())


@dataclass(frozen=True)
class ClassHead:
    """One output is the second class against the first; more are one a class. They may be logits."""

    network: SavedNetwork
    target: TargetSpec

    @property
    def _gives_probabilities(self) -> bool:
        return self.network.last_step in _SQUASHERS

    def describe(self) -> str:
        classes = list(self.target.labels)
        meant = listing(classes[-self.network.outputs :], most=100)
        return f"Its outputs are read as the chance of: {meant}. If that is wrong, list the classes with --class."

    def steps(self) -> list[Step]:
        steps = self.network.steps[:-1] if self._gives_probabilities else self.network.steps
        if self.network.outputs == 2:
            return [*steps, _product([[-1.0], [1.0]])]
        return steps

    def scale(self, dataset: Dataset) -> Scale:
        return Scale()

    def calibrate(self, dataset: Dataset, scores: Floats) -> dict[str, Any]:
        return {}

    def expected(self, outputs: Floats) -> Floats:
        if self.network.outputs > 1:
            return outputs if self._gives_probabilities else softmax(outputs)
        if self._gives_probabilities:
            return np.hstack([1 - outputs, outputs])
        return softmax(np.hstack([np.zeros_like(outputs), outputs]))

    def unit(self, dataset: Dataset) -> float:
        return 1.0


def choose_head(
    network: SavedNetwork, scaler: SavedScaler, table: RawTable, overrides: Overrides, classes: Sequence[str]
) -> Head:
    has_scaler = scaler.original is not None
    task: Task | None = overrides.task
    if task is None and has_scaler:
        task = "regression"
    elif task is None and (classes or network.outputs > 1):
        task = "multiclass"
    column = table.require("target column", overrides.target or "")
    plain = TargetSpec(column=column.name, task=task)
    target, _, _ = read_target(plain, column)
    name = target.column

    if not target.classes:
        if network.outputs > 1:
            raise CannotImport(f"The network has {network.outputs} outputs, but '{name}' is one number.")
        return AmountHead(network, scaler, TargetSpec(column=name, task="regression", unit=column.unit))
    if has_scaler:
        raise CannotImport(f"'{name}' holds classes, so it can have no --target-scaler.")
    if max(network.outputs, 2) != len(target.classes):
        raise CannotImport(
            f"The network has {network.outputs} outputs, but '{name}' has {len(target.classes)} classes "
            f"with enough rows: {listing(target.labels)}."
        )
    if network.last_step != ("sigmoid" if network.outputs == 1 else "softmax"):
        _refuse_unless_logits(network, task)
    ordered = _in_order(target.labels, classes)
    labels = dict(zip(ordered, ordered, strict=True))
    positive = ordered[1] if len(ordered) == 2 else None
    return ClassHead(network, TargetSpec(column=name, labels=labels, positive=positive))


def _refuse_unless_logits(network: SavedNetwork, task: Task | None) -> None:
    if network.last_step != "dense":
        raise CannotImport(
            f"A classifier must end in one sigmoid, a softmax or logits, not in {network.outputs} "
            f"of '{network.last_step}'."
        )
    if task is None:
        raise CannotImport(
            "The network ends in a plain number, and the target has two values. "
            "Pass --task binary if that number is a logit, or --task regression."
        )


def _in_order(labels: Sequence[str], stated: Sequence[str]) -> list[str]:
    """As stated, or else as scikit-learn's `LabelEncoder` sorts them."""
    if stated:
        by_key = {category_key(label): label for label in labels}
        if sorted(map(category_key, stated)) != sorted(by_key):
            raise CannotImport(f"--class must name each class once, in the network's order: {listing(labels)}.")
        return [by_key[category_key(name)] for name in stated]
    try:
        return sorted(labels, key=float)
    except ValueError:
        return sorted(labels)


def _product(kernel: list[list[float]]) -> Step:
    return Step("dense", {"kernel": np.array(kernel), "bias": np.zeros(1)})
