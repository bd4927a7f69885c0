"""What real columns of costs hold besides costs: blanks where there was no claim, and recoveries."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.common.notes import Note
from tabserve.families.target import Target
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.spec.spec import TargetSpec

CLAIMS_NAME = re.compile(r"(^|_)(claims?|costs?|loss|losses|paid|incurred|payments?|payouts?)(_|$)")


def target_cells(spec: TargetSpec, column: Column) -> Column:
    """The column with a zero in each blank, if the spec says so, and a blank in place of each mark for a gap."""
    if spec.blank == "zero" and column.gaps.any():
        cells = column.cells.emptied(column.gaps)
        zeros = pl.Series(np.zeros(len(cells), dtype=np.int8)).set(pl.Series(~column.gaps), None)
        column = replace(column, cells=replace(cells, parts=(*cells.parts, zeros)))
    return column.without(spec.missing)


def takes_recoveries(target: Target) -> bool:
    """Whether a negative outcome is money that came back, rather than a mistake or an outcome like any other."""
    return target.family == "tweedie"


def net_of_recoveries(costs: Floats, weights: Floats | None = None) -> Floats:
    """A negative cost becomes zero, and the others all shrink alike, so that the total stays."""
    paid = costs.clip(min=0)
    net = np.average(costs, weights=weights)
    if net <= 0:
        raise TableError("The negative costs outweigh the others, so there is no price to fit. Pass --family gaussian.")
    netted: Floats = paid * (net / np.average(paid, weights=weights))
    return netted


def recoveries_note(column: Column, netted: Floats) -> str:
    costs = column.numbers
    cut = 1 - netted.max() / costs.max()
    negative = np.flatnonzero(costs < 0)
    text = (
        f"'{column.name}' is negative in some rows: {column.cite(negative)}. They count as zero, "
        f"and all other costs as {cut:.2%} less, which keeps the total."
    )
    return column.citing(negative, Note(text))
