"""The contents of `manifest.json`."""

from __future__ import annotations

from typing import Any

from tabserve.model.drift import Distribution
from tabserve.model.fields import Field, Record, Target
from tabserve.model.predictor import Pipeline

FORMAT = 1

METRIC_NAMES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
}


class Score(Record):
    mean: float
    sd: float


class Evaluation(Record):
    """Held-out figures of this model and of the baselines, on the same folds."""

    method: str
    metric: str
    """The one that decides which is best."""
    scores: dict[str, Score]
    baselines: dict[str, dict[str, Score]]
    coverage: float | None = None
    beats_constant: bool
    verdict: str

    @property
    def headline(self) -> str:
        return f"{METRIC_NAMES[self.metric]} {figure(self.scores[self.metric].mean)}"


class TableInfo(Record):
    rows: int
    sha256: str
    credit: str | None = None
    description: str | None = None
    columns: tuple[str, ...] = ()
    """Names for a file without a header."""


class Provenance(Record):
    trained_at: str
    recipe: str
    settings: dict[str, Any]
    seed: int
    libraries: dict[str, str]


class Replay(Record):
    """Made-up rows as inner values, with the answers of Keras and the scikit-learn scalers."""

    rows: tuple[tuple[float | None, ...], ...]
    answers: tuple[tuple[float, ...], ...]
    tolerance: float


class Manifest(Record):
    format: int = FORMAT
    title: str
    description: str = ""
    table: TableInfo
    fields: tuple[Field, ...]
    target: Target
    pipeline: Pipeline
    baseline: tuple[float, ...]
    """The typical row that reasons are measured from."""
    input_distributions: tuple[Distribution, ...]
    prediction_distribution: Distribution
    evaluation: Evaluation
    training: Provenance
    replay: Replay

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]


def figure(number: float, digits: int = 4) -> str:
    """A few significant digits, without an exponent for large numbers."""
    return f"{number:,.0f}" if abs(number) >= 10 ** (digits - 1) else f"{number:.{digits}g}"
