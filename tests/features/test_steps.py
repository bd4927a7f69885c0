import numpy as np
import pytest

from tabserve.features.base import Column, Context
from tabserve.fields.field import Field, Level
from tabserve.model.encoding import Encoder, Step

SATURDAY = float(np.datetime64("2024-03-09").astype(int))


def encoder(fields, **steps):
    return Encoder(fields, [Step(feature=name, settings=settings) for name, settings in steps.items()], {})


def encode(fields, rows, **steps):
    own = encoder(fields, **steps)
    values = np.array(rows, dtype=float)
    values.flags.writeable = False
    columns = own.encode(values, Context())
    assert columns.shape[1] == len(own.layout)
    return columns


def field(name, kind, **more):
    return Field(name=name, column=name, type=kind, **more)


def test_a_gap_is_filled_and_a_number_says_that_it_was_missing():
    kind = field("kind", "category", optional=True, categories=[Level(code="a", label="a")])
    fields = [field("x", "number", optional=True), kind]
    steps = {"gaps": {"fill": [7, 2], "marked": [0]}, "scaling": {"scales": {0: {"center": 1, "scale": 2}}}}
    assert encode(fields, [[3, 0], [np.nan, np.nan]], **steps).tolist() == [[1, 0, 0], [3, 2, 1]]
    assert encoder(fields, **steps).layout == (Column("x"), Column("kind", levels=3), Column("x", "gap", 2))


def test_only_the_chosen_parts_of_a_date_are_encoded():
    every = encode([field("day", "date", has_time=True)], [[SATURDAY + 0.25]], calendar={})[0]
    assert every[3:] == pytest.approx([5, 1, 0])
    weekly = [field("day", "date", date_parts=("weekday",))]
    assert encode(weekly, [[SATURDAY]], calendar={}).tolist() == [[SATURDAY, 5]]


def test_a_measured_date_is_the_same_whenever_the_event_was_and_warns_when_it_is_far():
    fields = [field("sold", "date"), field("built", "date", measured_from="sold")]
    own, context = encoder(fields, distance={"ranges": {"built": (-900, -100)}}), Context()
    columns = own.encode(np.array([[1000.0, 400], [5000, 4400], [5000, 5001]]), context)
    assert columns[:, 1].tolist() == [-600, -600, 1]
    assert [(row, notice["field"]) for row, notice in context.warnings] == [(2, "built")]
