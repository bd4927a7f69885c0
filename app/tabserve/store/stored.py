"""A version, as loaded from its files."""

from __future__ import annotations

import zlib
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import Problem
from tabserve.families.metrics import METRIC_NAMES
from tabserve.families.wording import event
from tabserve.model.drift import PREDICTION, Distribution
from tabserve.model.model import Model
from tabserve.model.predictions import Answer, Predictions
from tabserve.model.predictor import Predictor
from tabserve.store.bundle import Bundle

Description = dict[str, Any]


class StoredPredictor(Predictor):
    """A version of a model or of a policy: all that servers, observers and commands know of either."""

    title: str
    description: str
    created_at: str
    headline: str
    """What a list of versions says of it: its score, or the models that it uses."""
    origin: str
    """A model's recipe, or "policy"."""
    training_rows: int | None = None
    beats_constant: bool
    file_columns: tuple[str, ...] = ()
    """Names for a file without a header."""
    uses: tuple[tuple[str, int], ...] = ()
    """The name and version of each model that it cannot be loaded without."""
    width: int
    """The cells that a row and its answer take, by which batches are limited and cut into blocks."""
    distributions: dict[str, Distribution]
    """What drift is measured against, by name. `PREDICTION` is the last."""

    def __init__(self, name: str, version: int, bundle: Any) -> None:
        self.name = name
        self.version = version
        self.bundle = bundle
        self.identity: Answer = {"model": name, "version": version}

    @property
    def report(self) -> bytes:
        """Kept compressed, since it is seldom read and a server may hold hundreds."""
        return zlib.decompress(self._report)

    @report.setter
    def report(self, page: bytes) -> None:
        self._report = zlib.compress(page)

    @abstractmethod
    def monitored(self, predictions: Predictions) -> Floats:
        """`[rows, distributions]`, for the rows that models scored."""

    def refusals(self, predictions: Predictions) -> Collection[Collection[Problem]]:
        """The problems of each of the other rows."""
        return predictions.refused.values()

    @abstractmethod
    def summary(self) -> Description:
        """Its own keys in `GET /models`."""

    @abstractmethod
    def details(self) -> Description:
        """Its own further keys in `GET /models/NAME`."""

    @abstractmethod
    def drop_stored_files(self) -> None:
        """Keep only the forms that serving uses. After this it cannot be exported or pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.version, self.bundle)

    def __repr__(self) -> str:
        return f"<tabserve model {self.name}, version {self.version}>"


class StoredModel(Model, StoredPredictor):
    bundle: Bundle

    def __init__(self, name: str, version: int, bundle: Bundle) -> None:
        Model.__init__(self, bundle.manifest, bundle.tensors)
        StoredPredictor.__init__(self, name, version, bundle)
        self.manifest = manifest = bundle.manifest
        self.explanation_keys = ("explains", "compared_with", "baseline", "reasons")
        if self.family.has_adverse_answers:
            self.explanation_keys += ("adverse_reasons",)
        self.title = manifest.title
        self.description = manifest.description
        self.created_at = manifest.training.trained_at
        self.report = bundle.report
        self.headline = manifest.evaluation.headline
        self.origin = manifest.training.recipe
        self.training_rows = manifest.table.rows
        self.beats_constant = manifest.evaluation.beats_constant
        self.width = max(len(self.inputs), len(self.slots))
        self.file_columns = manifest.table.columns
        names = [field.name for field in self.inputs]
        self.distributions = dict(zip(names, manifest.input_distributions, strict=True))
        self.distributions[PREDICTION] = manifest.prediction_distribution

    def monitored(self, predictions: Predictions) -> Floats:
        answers = self.family.monitored(predictions.columns)
        return np.concatenate([self.monitored_inputs(predictions.rows.values), answers[:, None]], axis=1)

    def drop_stored_files(self) -> None:
        self.bundle = replace(self.bundle, tensors={}, report=b"")

    def summary(self) -> Description:
        evaluation = self.manifest.evaluation
        measured = evaluation.scores[evaluation.metric].model_dump()
        score = {"metric": evaluation.metric, "label": METRIC_NAMES[evaluation.metric], **measured}
        return {"task": self.family.task, "score": score}

    def details(self) -> Description:
        manifest = self.manifest
        typical = zip(self.inputs, manifest.baseline, strict=True)
        return {
            "target": manifest.target.model_dump() | {"task": self.family.task},
            **manifest.model_dump(include={"evaluation", "table", "training"}),
            "blend": [component.model_dump(include={"learner", "weight"}) for component in manifest.pipeline.blend],
            "baseline": {field.name: field.show(value) for field, value in typical},
            "wordings": self.wordings,
            "events": {label: event(manifest.target, at) for at, label in enumerate(manifest.target.labels)},
        }

    @property
    def wordings(self) -> list[str]:
        return [text for field in self.manifest.fields for text in field.wordings]
