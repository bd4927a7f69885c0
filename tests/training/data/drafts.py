"""The fields that a made-up table gives."""

import numpy as np

from tabserve.tables.options import ReadOptions
from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import load_table
from tabserve_training.project.drafting import draft_spec
from tabserve_training.spec.overrides import Overrides
from tests.tables.files import delimited, source

ROWS = 120
NOISE = np.random.default_rng(0).normal(size=(3, ROWS)).round(3)


def drafted(content, **overrides):
    """The spec and the dataset."""
    table = load_table(source(content), ReadOptions())
    spec, _ = draft_spec(table, Overrides("y", **overrides))
    return spec, build_dataset(spec, table)


def inferred(name, make, y=NOISE[0], other=NOISE[1], **overrides):
    """A column's section of the spec, its field, and its values as requests would write them."""
    rows = [[name, "other", "y"], *([make(n), other[n], y[n]] for n in range(ROWS))]
    spec, dataset = drafted(delimited(rows), **overrides)
    field = dataset.fields[0]
    shown = list(map(field.show, dataset.values[:, 0])) if field.role == "input" else None
    return spec.fields[field.name], field, shown
