"""Bringing a bundle of an older format up to the newest as it loads. The files themselves never change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tabserve.common.arrays import Tensors

Document = dict[str, Any]
Upgrade = Callable[[Document, Tensors], Tensors]
"""Edits a manifest in place to make it one format newer, and returns the tensors to go with it."""


def _from_format_1(manifest: Document, tensors: Tensors) -> Tensors:
    """Format 1 knew three tasks and one learner."""
    target = manifest["target"]
    task = target.pop("task")
    target["family"] = "gaussian" if task == "regression" else task

    pipeline = manifest["pipeline"]
    pipeline["blend"] = [{"learner": "network", "weight": 1.0, "settings": pipeline.pop("architecture")}]
    return {f"network.{name}": tensor for name, tensor in tensors.items()}


UPGRADES: dict[int, Upgrade] = {1: _from_format_1}


def upgrade(manifest: Document, tensors: Tensors) -> Tensors:
    while step := UPGRADES.get(manifest["format"]):
        tensors = step(manifest, tensors)
        manifest["format"] += 1
    return tensors
