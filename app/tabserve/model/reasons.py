"""Why a model gave a row its answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabserve.model.fields import Field, Floats, Target
from tabserve.model.outputs import Estimates
from tabserve.model.predictor import Predictor
from tabserve.model.shapley import shapley


@dataclass(frozen=True, slots=True)
class Explanation:
    explains: str
    baseline: float
    effects: list[float]
    toward: int
    """The sign of the effects that support a binary model's answer; 0 for other models."""

    def as_answer(self, inputs: Sequence[Field], row: Floats) -> dict[str, Any]:
        order = sorted(range(len(inputs)), key=lambda i: (self.effects[i] * self.toward <= 0, -abs(self.effects[i])))
        reasons = [{"field": inputs[i].name, "value": inputs[i].show(row[i]), "effect": self.effects[i]} for i in order]
        return {"explains": self.explains, "baseline": self.baseline, "reasons": reasons}


def explain(predictor: Predictor, target: Target, row: Floats, baseline: Floats, predicted: float) -> Explanation:
    """`predicted` is the row's own answer: for a classifier, the position of its class."""
    watched = int(predicted) if target.task == "multiclass" else 1

    def quantity(rows: Floats) -> Floats:
        result = predictor(rows)
        return result.prediction if isinstance(result, Estimates) else result.probabilities[:, watched]

    start, effects = shapley(quantity, row, baseline)
    explains = "prediction" if target.task == "regression" else f"probability_{target.classes[watched].label}"
    toward = (1 if predicted else -1) if target.task == "binary" else 0
    return Explanation(explains, start, effects.tolist(), toward)
