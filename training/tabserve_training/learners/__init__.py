"""The training halves of `tabserve.learners`: each fits, and exports tensors."""

from __future__ import annotations

from typing import Any

from tabserve_training.learners import linear, network, rating, trees
from tabserve_training.learners.base import LearnerSettings, Trainer
from tabserve_training.spec.recipes import Recipe

TRAINERS: dict[str, Trainer[Any]] = {
    "network": network.TRAINER,
    "trees": trees.TRAINER,
    "linear": linear.TRAINER,
    "rating": rating.TRAINER,
}


def settings_of(recipe: Recipe) -> dict[str, LearnerSettings]:
    """Those of each learner that the recipe fits."""
    fitted = {}
    for name, trainer in TRAINERS.items():
        keys = recipe.learners.get(name, False)
        if keys is False:
            continue
        settings = trainer.settings.model_validate(keys)
        if not settings.is_off:
            fitted[name] = settings
    return fitted
