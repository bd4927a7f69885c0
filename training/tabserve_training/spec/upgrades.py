"""Bringing a spec of an older format up to the newest as it is read. The file itself never changes."""

from __future__ import annotations

from typing import Any

_SHAPE_KEYS = {"hidden", "members", "bins", "smooth_clip", "linear_path", "gates", "initializer", "start_constant"}
_LOSS_KEYS = {"dropout", "l2", "activity_l1", "from_logits"}
_OPTIMIZER_KEYS = {"optimizer", "learning_rate", "momentum", "beta_2", "weight_decay", "schedule", "warmup"}
_NETWORK_KEYS = _SHAPE_KEYS | _LOSS_KEYS | _OPTIMIZER_KEYS | {"epochs", "steps", "batch_size", "patience"}


def with_listed_learners(flat: dict[str, Any]) -> dict[str, Any]:
    """Up to format 2 a recipe was one list of keys: the network's, and three that added the other learners."""
    recipe = {key: value for key, value in flat.items() if key not in _NETWORK_KEYS}
    network = {key: value for key, value in flat.items() if key in _NETWORK_KEYS}
    extends = recipe.get("extends")
    learners: dict[str, Any] = {"network": network} if network or not extends else {}

    names = {"trees": "count", "tree_depth": "depth"}
    trees = {new: recipe.pop(old) for old, new in names.items() if old in recipe}
    if "count" in trees or (trees and extends == "default"):
        learners["trees"] = trees
    if "linear" in recipe:
        learners["linear"] = {} if recipe.pop("linear") else False
    if not extends:
        recipe.setdefault("holdout", 0.0)
    return recipe | {"learners": learners}
