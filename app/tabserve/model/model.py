"""The one way from rows to answers."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Tensors, keep_freed_memory
from tabserve.common.blas import one_blas_thread
from tabserve.families import family_of
from tabserve.families.shape import Slot
from tabserve.features.base import Context
from tabserve.features.distance import Distances
from tabserve.fields.field import per_year
from tabserve.fields.rows import Rows, Texts
from tabserve.model.blend import Blend
from tabserve.model.definition import Definition
from tabserve.model.encoding import Encoder
from tabserve.model.factors import answer_columns
from tabserve.model.predictions import Predictions
from tabserve.model.predictor import Predictor
from tabserve.model.row_warnings import RowWarnings
from tabserve.reasons.explainer import REFERENCE, Explainer, Scored
from tabserve.reasons.filed import FiledExplainer

POINTS = "points"


class Model(Predictor):
    def __init__(self, definition: Definition, tensors: Tensors) -> None:
        keep_freed_memory()
        pipeline = definition.pipeline
        self.family = family_of(definition.target)
        self.derived = [field for field in definition.fields if field.role == "derived"]
        self._blend = Blend(pipeline.blend, tensors, pipeline.error_model)
        rating = self._blend.quoted
        self.scorecard = rating if rating and rating.tariff.points else None
        shape = self.family.shape | ({POINTS: Slot(POINTS)} if self.scorecard else {})
        Predictor.__init__(self, tuple(field for field in definition.fields if field.role != "derived"), shape)
        self.encoder = Encoder(definition.fields, pipeline.features, tensors)
        self.layout = self.encoder.layout
        self._distances = Distances(self.inputs)
        self._link = self.family.link(pipeline.calibration, pipeline.target_scale)
        typical = Rows(np.array([definition.baseline]))
        self.reference = tensors[REFERENCE] if REFERENCE in tensors else self.encode(typical)
        """What reasons are measured from, as encoded columns `[points, columns]`."""
        explained = [*self.inputs, *self.derived]
        self._explainer: Explainer | FiledExplainer
        if rating and not self.scorecard:
            self._explainer = FiledExplainer(self.family, self._link, explained, self.layout, rating)
        else:
            attribute = self._blend.attribution
            self._explainer = Explainer(self.family, self._link, explained, self.layout, attribute, self.reference)
        self.per_year = per_year(self.fields)
        self._row_warnings = RowWarnings(definition, tensors)
        self.last_digit = self._link.last_digit
        self.cost = self._blend.cost + self.encoder.cost

    def score(self, rows: Rows, *, explain: bool = False) -> Predictions:
        if len(rows) == 1:  # too little for BLAS to share out
            return self._score(rows, explain)
        with one_blas_thread():
            return self._score(rows, explain)

    def _score(self, rows: Rows, explain: bool) -> Predictions:
        accepted = rows.take(rows.accepted()) if rows.problems else rows
        context = Context(accepted.texts)
        encoded = self.encoder.encode(accepted.values, context)
        raw_scores = self._blend(encoded)
        years = None if accepted.exposure is None else accepted.exposure / self.per_year
        columns = answer_columns(self._link, raw_scores, years, context.factors)
        if self.scorecard:
            columns[POINTS] = self.scorecard.points(raw_scores)
        reasons = None
        if explain:
            scored = Scored(_with_derived(accepted, context), encoded, raw_scores, columns, years, context.factors)
            reasons = self._explainer.explain(scored)
        answered = self._row_warnings.added_to(accepted, context.warnings)
        return Predictions(self.shape, columns, answered, rows.problems, reasons)

    def encode(self, rows: Rows) -> Floats:
        """The columns that the learners read, as in `layout`."""
        return self.encoder.encode(rows.values, Context(rows.texts))

    def raw_scores(self, values: Floats, texts: Texts | None = None) -> Floats:
        """What the learners make of inner values `[rows, inputs]`, before calibration: `[rows, scores]`."""
        return self._blend(self.encoder.encode(values, Context(texts or {})))

    def monitored_inputs(self, values: Floats) -> Floats:
        """Inner values `[rows, inputs]` as drift is watched in them: a measured date as its distance."""
        return self._distances.measure(values)

    def reason_columns(self, *, explain: bool) -> dict[str, type]:
        return self._explainer.column_types if explain else {}


def _with_derived(rows: Rows, context: Context) -> Rows:
    if context.derived is None:
        return rows
    return Rows(np.concatenate([rows.values, context.derived], axis=1), texts=rows.texts)
