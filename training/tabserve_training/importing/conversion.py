"""From a saved network, its scalers and its table to a model that is shown to answer as Keras does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tabserve.common.arrays import Floats, Tensors, prefixed
from tabserve.common.errors import listing
from tabserve.common.figures import figure
from tabserve.common.names import category_key
from tabserve.common.scale import Scale
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.learners.dense import Dense, NetworkInput, Stack
from tabserve.model.blend import Component
from tabserve.model.definition import Definition, Pipeline
from tabserve.model.model import Model
from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import typical
from tabserve_training.fitting.reference import with_reference
from tabserve_training.importing.heads import Head, choose_head
from tabserve_training.importing.layout import Input, lay_out, words_for_numbers
from tabserve_training.importing.network import CannotImport, SavedNetwork, load_network
from tabserve_training.importing.scalers import SavedScaler, load_scaler
from tabserve_training.inference.fields import infer_fields
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec
from tabserve_training.unusual import fit_usual

_LEARNER = "dense"
_TOLERANCE = 1e-4  # Keras computes in single precision
_FEWEST_ROWS = 20
_FAR_FROM_FITTED = 5


@dataclass(frozen=True)
class Saved:
    """What the user brings besides the table."""

    network: Path
    input_scaler: Path | None = None
    target_scaler: Path | None = None
    inputs: Sequence[str] = ()
    classes: Sequence[str] = ()


@dataclass(frozen=True)
class Converted:
    dataset: Dataset
    definition: Definition
    tensors: Tensors
    model: Model
    explanation: list[str]
    """How the network was read. Unlike the dataset's notes, it cites no cell of the table."""


def convert(saved: Saved, table: RawTable, overrides: Overrides) -> Converted:
    network = load_network(saved.network)
    input_scaler = load_scaler(saved.input_scaler, network.inputs, "input")
    target_scaler = load_scaler(saved.target_scaler, network.outputs, "output")
    head = choose_head(network, target_scaler, table, overrides, saved.classes)
    barred = [table.require("column", name) for name in (head.target.column, *overrides.ignore, *overrides.protect)]
    inputs = lay_out(table, saved.inputs or input_scaler.names, network.inputs, barred)

    spec = Spec(target=head.target, fields=_field_specs(table, inputs, overrides))
    dataset = _without_gaps(build_dataset(spec, table))
    features = [_feature(each, scale, dataset.inputs) for each, scale in zip(inputs, input_scaler.scales, strict=True)]
    definition, tensors = _define(dataset, features, head)
    model = Model(definition, tensors)

    scaled = input_scaler.transform(_as_the_network_saw(features, dataset.values))
    _refuse_strange_columns(inputs, input_scaler, scaled)
    difference = _verify(model, dataset, head, network, scaled)
    explanation = [
        f"The network's inputs, in order: {listing([each.name for each in inputs], most=100)}.",
        head.describe(),
        f"On all {dataset.rows:,} rows our answers are Keras's own, to within {figure(difference, 2)}.",
    ]
    return Converted(dataset, definition, tensors, model, explanation)


def _field_specs(table: RawTable, inputs: Sequence[Input], overrides: Overrides) -> dict[str, FieldSpec]:
    """The network says what each column is; inference adds the names, limits and protected fields."""
    one_hot = {each.column.name: each.column for each in inputs if each.category is not None}
    plain = {each.column.name: each.column for each in inputs if each.category is None}
    spoken_for = [table.require("column", name).name for name in (overrides.target or "", *overrides.protect)]
    unused = [column.name for column in table.columns if column.name not in {*one_hot, *plain, *spoken_for}]
    flags = []
    for name, column in plain.items():
        if column.spellings.keys() <= {"true", "false"}:
            flags.append(name)
        elif len(column.strays(column.numbers)):
            raise words_for_numbers(column)
    numbers = [name for name in plain if name not in flags]
    stated = Overrides(overrides.target, ignore=unused, protect=overrides.protect, category=[*one_hot], number=numbers)

    specs, _ = infer_fields(table, stated)
    for name, inferred in specs.items():
        changes: dict[str, object] = {"role": "input", "optional": False, "missing": ()}
        if inferred.column in one_hot:
            changes |= {"categories": tuple(one_hot[inferred.column].levels), "open": False, "many_levels": False}
        elif inferred.column in flags:
            changes |= {"type": "flag"}
        elif inferred.column not in plain:
            continue
        specs[name] = inferred.model_copy(update=changes)
    return specs


def _without_gaps(dataset: Dataset) -> Dataset:
    """Keras has no answer for a gap, and how its user filled them was not saved."""
    whole = np.flatnonzero(~np.isnan(dataset.values).any(axis=1))
    if len(whole) == dataset.rows:
        return dataset
    if len(whole) < _FEWEST_ROWS:
        raise CannotImport(f"Only {len(whole)} rows have every input. Fill the table's gaps as you did for training.")
    note = f"Rows with a gap are left out, and such requests will be refused: {dataset.rows - len(whole):,}."
    return replace(
        dataset,
        values=dataset.values[whole],
        y=dataset.y[whole],
        recorded_y=None if dataset.recorded_y is None else dataset.recorded_y[whole],
        protected={name: values[whole] for name, values in dataset.protected.items()},
        groups=None if dataset.groups is None else dataset.groups[whole],
        notes=[*dataset.notes, note],
    )


def _feature(source: Input, scale: Scale, fields: Sequence[Field]) -> NetworkInput:
    position = [field.column for field in fields].index(source.column.name)
    if source.category is None:
        return NetworkInput(column=position, scale=scale)
    keys = [category_key(level.code) for level in fields[position].categories]
    return NetworkInput(column=position, level=keys.index(category_key(source.category)), scale=scale)


def _define(dataset: Dataset, features: Sequence[NetworkInput], head: Head) -> tuple[Definition, Tensors]:
    steps = head.steps()
    settings = Stack(features=tuple(features), steps=tuple(step.name for step in steps)).model_dump(exclude_none=True)
    tensors: dict[str, Floats] = {}
    for position, step in enumerate(steps):
        tensors |= prefixed(str(position), step.arguments)
    scores = Dense(settings, tensors)(dataset.values)
    if not np.isfinite(head.scale(dataset).invert(scores)).all():
        raise CannotImport("The network's answers on this table are not all finite numbers.")

    baseline = tuple(map(typical, dataset.inputs, dataset.values.T))
    component = Component(learner=_LEARNER, weight=1.0, settings=settings)
    pipeline = Pipeline(
        features=(),  # the learner scales, since one-hot inputs are scaled too
        blend=(component,),
        target_scale=head.scale(dataset),
        calibration=head.calibrate(dataset, scores),
    )
    usual, usual_tensors = fit_usual(dataset, seed=0)
    definition = Definition(
        fields=tuple(dataset.fields), target=dataset.target, pipeline=pipeline, baseline=baseline, usual=usual
    )
    return definition, with_reference(dataset, definition, {**prefixed(_LEARNER, tensors), **usual_tensors})


def _as_the_network_saw(features: Sequence[NetworkInput], values: Floats) -> Floats:
    """From inner values `[rows, inputs]` to `[rows, features]`, before any scaling."""
    columns = values[:, [feature.column for feature in features]]
    for position, feature in enumerate(features):
        if feature.level is not None:
            columns[:, position] = columns[:, position] == feature.level
    return columns


def _verify(model: Model, dataset: Dataset, head: Head, network: SavedNetwork, scaled: Floats) -> float:
    """Returns the largest difference between the served answers and those of Keras with scikit-learn."""
    theirs = head.expected(network.predict(scaled))
    ours = model.family.expected(model.score(Rows(dataset.values)).columns)
    largest = float(np.abs(ours - theirs).max())
    if not np.allclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE * head.unit(dataset)):
        raise CannotImport(
            f"Nothing was stored, because our answers differ from Keras's by up to {figure(largest)}. The network "
            "must be a plain chain of layers in single precision, whose answers the target's scaler can undo."
        )
    return largest


def _refuse_strange_columns(inputs: Sequence[Input], scaler: SavedScaler, scaled: Floats) -> None:
    """Columns in the wrong order agree with Keras too, but their scaled values give them away."""
    if scaler.original is None:
        return
    reach = np.abs(getattr(scaler.original, "feature_range", 1)).max()
    is_far = np.abs(np.median(scaled, axis=0)) > _FAR_FROM_FITTED * reach
    strange = [each.name for each, far in zip(inputs, is_far, strict=True) if far]
    if strange:
        raise CannotImport(
            f"The input scaler was fitted to values far from those of {listing(strange)}. Give the table as it was "
            "before scaling, and if the network took its columns in another order, name them with --input."
        )
