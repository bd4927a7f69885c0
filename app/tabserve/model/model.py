"""A loaded version of a model: rows in, answers out."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np

from tabserve.model.bundle import Bundle
from tabserve.model.fields import Floats
from tabserve.model.frames import is_frame, score_frame
from tabserve.model.outputs import LEVEL, Choices, Estimates
from tabserve.model.reasons import Explanation, explain
from tabserve.model.validation import Checked, Validator

Answer = dict[str, Any]


class Model:
    def __init__(self, name: str, version: int, bundle: Bundle) -> None:
        self.name = name
        self.version = version
        self.manifest = bundle.manifest
        self.predictor = bundle.predictor
        self.report = bundle.report
        self.validator = Validator(self.manifest.fields)
        self.inputs = self.validator.inputs
        self.labels = self.manifest.target.labels
        self.answer_columns = ["prediction", *([f"probability_{label}" for label in self.labels] or ["lower", "upper"])]
        self.identity: Answer = {"model": name, "version": version}
        self._baseline = np.array(self.manifest.baseline)

    def __repr__(self) -> str:
        return f"<tabserve model {self.name}, version {self.version}>"

    @property
    def example(self) -> Answer:
        return {f.name: f.example for f in self.manifest.fields if f.role != "ignored" and f.example is not None}

    def predict(self, data: Any, *, explain: bool = False, prefix: str = "") -> Any:
        """Answer one row (a dict) or a list of rows as the HTTP API does, raising `InvalidInput` for a bad one.

        A pandas or Polars frame comes back with the scored columns added, each named with `prefix`; there a bad
        row gets its `error` cell filled while the rest are scored.
        """
        if is_frame(data):
            return score_frame(self, data, explain=explain, prefix=prefix)
        batch = isinstance(data, list | tuple)
        checked = self.validator.check_rows(data) if batch else self.validator.check_row(data)
        checked.raise_problems()
        checked.warnings = deepcopy(checked.warnings)  # the caller may edit what it gets
        answers = self.answers(checked, self.predictor(checked.values), explain=explain)
        return self.identity | ({"predictions": answers} if batch else answers[0])

    def answers(self, checked: Checked, result: Estimates | Choices, *, explain: bool = False) -> list[Answer]:
        answers: list[Answer]
        if isinstance(result, Estimates):
            unit = self.manifest.target.unit
            answers = [
                {
                    "prediction": prediction,
                    "unit": unit,
                    "interval": {"lower": lower, "upper": upper, "level": LEVEL},
                    "warnings": [],
                }
                for prediction, lower, upper in zip(
                    result.prediction.tolist(), result.lower.tolist(), result.upper.tolist(), strict=True
                )
            ]
        else:
            labels = self.labels
            answers = [
                {"prediction": labels[chosen], "probabilities": dict(zip(labels, shares, strict=True)), "warnings": []}
                for chosen, shares in zip(result.prediction.tolist(), result.probabilities.tolist(), strict=True)
            ]
        for row, notices in checked.warnings.items():
            answers[row]["warnings"] = notices
        if explain:
            for answer, values, why in zip(answers, checked.values, self.explain(checked.values, result), strict=True):
                answer.update(why.as_answer(self.inputs, values))
        return answers

    def explain(self, values: Floats, result: Estimates | Choices) -> list[Explanation]:
        return [
            explain(self.predictor, self.manifest.target, row, self._baseline, predicted)
            for row, predicted in zip(values, result.prediction.tolist(), strict=True)
        ]
