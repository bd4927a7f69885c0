"""What a formula can read of a model: `risk`, `risk.adverse`, `risk.points`."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.shape import Slot
from tabserve.model.model import POINTS, Model

ATTRIBUTES = {"adverse": "a model of two classes", POINTS: "a scorecard that was trained with release 0.4 or later"}
"""Each with the models that have it."""


def standing_for(model: Model) -> Slot:
    """The part of a model's answer that its name stands for in a formula."""
    family = model.family
    return _slot(model, family.probability_columns[POSITIVE] if isinstance(family, Binary) else "prediction")


def readings(alias: str, model: Model) -> dict[str, Slot]:
    """By the name that a formula gives it."""
    found = {alias: standing_for(model)}
    if isinstance(family := model.family, Binary):
        found[f"{alias}.adverse"] = _slot(model, family.probability_columns[family.adverse])
    if model.scorecard:
        found[f"{alias}.{POINTS}"] = _slot(model, POINTS)
    return found


def readings_at(alias: str, model: Model, risk: Floats) -> dict[str, Floats]:
    """Those of a model of two classes, if this were the probability of its adverse class."""
    assert isinstance(model.family, Binary)
    positive = risk if model.family.adverse == POSITIVE else 1 - risk
    found = {alias: positive, f"{alias}.adverse": risk}
    if model.scorecard:
        logits = np.log(positive / (1 - positive))
        found[f"{alias}.{POINTS}"] = model.scorecard.points(logits.reshape(-1, 1)).reshape(logits.shape)
    return found


def _slot(model: Model, column: str) -> Slot:
    return next(slot for slot in model.slots if slot.column == column)
