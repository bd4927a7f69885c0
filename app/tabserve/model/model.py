"""The one way from rows to answers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats, Tensors, keep_freed_memory
from tabserve.families import family_of
from tabserve.features.base import Context
from tabserve.fields.rows import Rows
from tabserve.model.blend import Blend
from tabserve.model.definition import Definition
from tabserve.model.encoding import Encoder
from tabserve.model.predictions import Predictions
from tabserve.model.predictor import Predictor
from tabserve.model.reasons import Explainer
from tabserve.model.row_warnings import RowWarnings


class Model(Predictor):
    def __init__(self, definition: Definition, tensors: Tensors) -> None:
        keep_freed_memory()
        pipeline = definition.pipeline
        self.family = family_of(definition.target)
        Predictor.__init__(self, definition.fields, self.family.shape)
        self.encoder = Encoder(definition.fields, pipeline.features, tensors)
        self.layout = self.encoder.layout
        self._blend = Blend(pipeline.blend, tensors, pipeline.error_model)
        self._link = self.family.link(pipeline.calibration, pipeline.target_scale)
        self._explainer = Explainer(self.family, self.inputs, np.array(definition.baseline))
        self._row_warnings = RowWarnings(definition, tensors)
        self.last_digit = self._link.last_digit
        self.cost = self._blend.cost

    def score(self, rows: Rows, *, explain: bool = False) -> Predictions:
        accepted = rows.take(rows.accepted()) if rows.problems else rows
        context = Context()
        raw_scores = self._blend(self.encoder.encode(accepted.values, context))
        columns = self._link.columns(raw_scores, accepted.exposure)
        reasons = self._explainer.explain(self._expected, accepted, columns) if explain else None
        answered = self._row_warnings.added_to(accepted, context.warnings)
        return Predictions(self.shape, columns, answered, rows.problems, reasons)

    def raw_scores(self, values: Floats, texts: Sequence[str] = ()) -> Floats:
        """What the learners make of inner values `[rows, inputs]`, before calibration: `[rows, scores]`."""
        return self._blend(self.encoder.encode(values, Context(texts)))

    def monitored_inputs(self, values: Floats) -> Floats:
        """Inner values `[rows, inputs]` as drift is watched in them: a measured date as its distance."""
        return self.encoder.readable(values)[:, : len(self.inputs)]

    def _expected(self, values: Floats) -> Floats:
        return self._link.expected(self.raw_scores(values))

    def reason_columns(self, *, explain: bool) -> dict[str, type]:
        return self._explainer.column_types if explain else {}
