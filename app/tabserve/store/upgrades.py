"""Bringing a bundle of an older format up to the newest as it loads. The files themselves never change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tabserve.common.arrays import Tensors
from tabserve.families.binary import likely_adverse

Document = dict[str, Any]
Upgrade = Callable[[Document, Tensors], Tensors]
"""Edits a manifest in place to make it one format newer, and returns the tensors to go with it."""


def _from_format_1(manifest: Document, tensors: Tensors) -> Tensors:
    """Format 1 knew three tasks and one learner."""
    target = manifest["target"]
    task = target.pop("task")
    target["family"] = "gaussian" if task == "regression" else task
    if task == "binary":
        target["adverse"] = likely_adverse(*_labels_rarer_first(manifest))

    pipeline = manifest["pipeline"]
    pipeline["blend"] = [{"learner": "network", "weight": 1.0, "settings": pipeline.pop("architecture")}]
    return {f"network.{name}": tensor for name, tensor in tensors.items()}


def _labels_rarer_first(manifest: Document) -> list[str]:
    """Format 1 kept no counts of the classes, but the mean probability is the positive one's share."""
    bins = manifest["prediction_distribution"]
    ends = np.array([0.0, *bins["edges"], 1.0])
    centres = (ends[:-1] + ends[1:]) / 2
    share = np.average(centres, weights=bins["counts"][:-1])
    negative, positive = (level["label"] for level in manifest["target"]["classes"])
    return [positive, negative] if share <= 0.5 else [negative, positive]


def _from_format_2(manifest: Document, tensors: Tensors) -> Tensors:
    """Format 2 had one fixed encoding in place of a list of features, and other names for two things."""
    manifest["self_check"] = manifest.pop("replay")
    pipeline = manifest["pipeline"]
    encoding = pipeline.pop("encoding")
    pipeline["features"] = _features(manifest["fields"], encoding, manifest.pop("distance_ranges", {}))
    pipeline["target_scale"] = encoding["target"]
    for component in pipeline["blend"]:
        component["error_weight"] = component.pop("difficulty", None)
    return {name.replace("network.difficulty.", "network.error."): tensor for name, tensor in tensors.items()}


def _features(fields: list[Document], encoding: Document, distance_ranges: Document) -> list[Document]:
    inputs = [field for field in fields if field["role"] == "input"]
    marked = [position for position, field in enumerate(inputs) if field["optional"] and field["type"] != "category"]
    steps: dict[str, Document] = {}
    if any("measured_from" in field for field in inputs):
        steps["distance"] = {"ranges": distance_ranges}
    steps["gaps"] = {"fill": encoding["fill"], "marked": marked}
    if any(field["type"] == "date" for field in inputs):
        steps["calendar"] = {}
    steps["scaling"] = {"scales": dict(enumerate(encoding["inputs"]))}
    return [{"feature": name, "settings": settings} for name, settings in steps.items()]


def _from_format_3(manifest: Document, tensors: Tensors) -> Tensors:
    """Format 3 lacked only keys that are optional."""
    return tensors


UPGRADES: dict[int, Upgrade] = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}


def upgrade(manifest: Document, tensors: Tensors) -> Tensors:
    while step := UPGRADES.get(manifest["format"]):
        tensors = step(manifest, tensors)
        manifest["format"] += 1
    return tensors
