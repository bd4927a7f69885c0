"""A model's answers to the sampled cases, computed again from their logged inputs."""

from __future__ import annotations

import numpy as np
import orjson
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.families.binary import Binary
from tabserve.fields.rows import Rows
from tabserve.store.stored import StoredModel
from tabserve_training.monitor.subject import Score


def checked_rows(model: StoredModel, sample: pl.DataFrame) -> Rows:
    """Each is for one year's exposure."""
    requests = list(map(_request, sample["inputs"]))
    columns = {field.name: [request.get(field.name) for request in requests] for field in model.inputs}
    return model.check.columns(columns, len(requests))


def live_scores(score: Score, sample: pl.DataFrame) -> Floats:
    """What the live version makes of each case, or NaN if it refuses it."""
    rows = checked_rows(score.model, sample)
    scores = np.full(len(rows), np.nan)
    if len(accepted := rows.accepted()):
        family, columns = score.family, score.model.score(rows).columns
        scores[accepted] = (
            family.expected(columns)[:, family.adverse] if isinstance(family, Binary) else family.monitored(columns)
        )
    return scores


def _request(inputs: str) -> dict[str, object]:
    try:
        return dict(orjson.loads("{" + inputs + "}"))
    except ValueError:
        return {}
