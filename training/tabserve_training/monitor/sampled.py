"""A model's answers to the sampled cases, computed again from their logged inputs."""

from __future__ import annotations

import numpy as np
import orjson
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.families.binary import Binary
from tabserve.fields.rows import Rows
from tabserve.model.predictor import Predictor
from tabserve_training.monitor.subject import Score, Subject


def checked_rows(model: Predictor, sample: pl.DataFrame) -> Rows:
    """Each is for one year's exposure."""
    requests = list(map(_request, sample["inputs"]))
    columns = {field.name: [request.get(field.name) for request in requests] for field in model.inputs}
    return model.check.columns(columns, len(requests))


def live_scores(subject: Subject, score: Score, sample: pl.DataFrame) -> Floats:
    """What the live version makes of each case, or NaN if it refuses it."""
    predictor = subject.live if score.total else score.model
    rows = checked_rows(predictor, sample)
    scores = np.full(len(rows), np.nan)
    if len(accepted := rows.accepted()):
        family, columns = score.family, predictor.score(rows).columns
        if score.total:
            scores[accepted] = columns[score.alias]
        elif isinstance(family, Binary):
            scores[accepted] = family.expected(columns)[:, family.adverse]
        else:
            scores[accepted] = family.monitored(columns)
    return scores


def _request(inputs: str) -> dict[str, object]:
    try:
        return dict(orjson.loads("{" + inputs + "}"))
    except ValueError:
        return {}
