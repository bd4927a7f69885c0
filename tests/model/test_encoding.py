import numpy as np
import pytest

from tabserve.common.scale import Scale
from tabserve.fields.field import Field, Level
from tabserve.model.encoding import Encoder, Encoding, column_levels

SATURDAY = float(np.datetime64("2024-03-09").astype(int))


def encode(fields, rows, scales=None):
    scales = scales or [Scale()] * len(fields)
    encoding = Encoding(input_scaler="standard", inputs=scales, fill=[7.0] * len(fields))
    columns = Encoder(fields, encoding).encode(np.array(rows, dtype=float))
    assert columns.shape[1] == len(column_levels(fields))
    return columns


def field(name, kind, **more):
    return Field(name=name, column=name, type=kind, **more)


def test_a_gap_is_filled_and_a_number_says_that_it_was_missing():
    kind = field("kind", "category", optional=True, categories=[Level(code="a", label="a")])
    fields = [field("x", "number", optional=True), kind]
    columns = encode(fields, [[3, 0], [np.nan, np.nan]], [Scale(center=1, scale=2), Scale()])
    assert columns.tolist() == [[1, 0, 0], [3, 7, 1]]
    assert column_levels(fields) == [0, 3, 2]


def test_only_the_chosen_parts_of_a_date_are_encoded():
    every = encode([field("day", "date", has_time=True)], [[SATURDAY + 0.25]])[0]
    assert every[3:] == pytest.approx([5, 1, 0])
    assert encode([field("day", "date", date_parts=("weekday",))], [[SATURDAY]]).tolist() == [[SATURDAY, 5]]


def test_a_measured_date_is_the_same_whenever_the_event_was():
    fields = [field("sold", "date", date_parts=()), field("built", "date", date_parts=("trend",), measured_from="sold")]
    columns = encode(fields, [[1000, 400], [5000, 4400]], [Scale(hold=(0, 0)), Scale()])
    assert columns.tolist() == [[0, -600]] * 2
