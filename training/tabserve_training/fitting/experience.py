"""What happened in each cell of a rating table, for its sheets and its report."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families import family_of
from tabserve.families.binary import Binary
from tabserve.families.outcomes import Outcomes
from tabserve.learners.rating import Experience
from tabserve.tariffs.book import RateBook


def with_experience(book: RateBook, values: Floats, outcomes: Outcomes) -> RateBook:
    """From inner values `[rows, inputs]`. The exposure of `outcomes` is in years, times any offset."""
    rows, columns = book.answerable(values)
    outcomes = outcomes.take(rows)
    family = family_of(book.target)
    is_event = outcomes.y == family.adverse if isinstance(family, Binary) else outcomes.y > 0
    years = outcomes.recorded_exposure
    if book.target.offset and outcomes.cover is None:
        years = years / values[rows, [field.name for field in book.definition.inputs].index(book.target.offset)]
    tables = []
    for table in book.tariff.tables:
        cells = table.cells_of(columns)
        exposures, events, totals = (
            np.bincount(cells, outcomes.weight * amounts, len(table.cells)).tolist()
            for amounts in (years, is_event, outcomes.y)
        )
        experience = Experience(exposures=exposures, events=events, totals=totals)
        tables.append(table.model_copy(update={"experience": experience}))
    return book.with_tariff(book.tariff.model_copy(update={"tables": tuple(tables)}))
