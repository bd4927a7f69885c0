import pytest

from tabserve.fields.field import Level
from tabserve.fields.validation import Validator
from tests.tables.files import field, outcomes


def read(wanted, *cells):
    """Each cell's value or error, which is the same alone and in a batch."""
    check = Validator([wanted])
    in_batch = outcomes(check.rows([{"x": cell} for cell in cells]))
    for cell, outcome in zip(cells, in_batch, strict=True):
        if isinstance(outcome, list):
            assert outcomes(check.row({"x": cell})) == [outcome]
    return [outcome[0] if isinstance(outcome, list) else "refused" for outcome in in_batch]


def test_a_mark_for_a_gap_holds_inside_and_outside_the_range():
    level = field("x", optional=True, missing=(0, -200), range=(-5, 5), min=-15)
    assert read(level, 0, -200, "-200.0", 1, -201) == [None, None, None, 1, "refused"]
    ends = field("x", "date", optional=True, missing=("9999-12-31",))
    assert read(ends, "9999-12-31T23:59:59", "1970-01-03") == [None, 2]
    assert read(field("x", missing=(-200,)), -200) == ["refused"]


def test_look_alike_categories_need_their_exact_spelling():
    levels = [Level(code=name, label=name) for name in ("Bb", "BB", "4.1", "4.10", "Other")]
    grade = field("x", "category", categories=levels)
    assert read(grade, "Bb", " BB ", "bb", 4.1, "4.10", "OTHER") == [0, 1, "refused", 2, 3, 4]


def test_a_date_takes_numbers_only_if_its_table_had_them():
    assert read(field("x", "date", numbered=True, zone="UTC"), 864_000_000, "864000000000", 5) == [10_000] * 2 + [
        "refused"
    ]
    assert read(field("x", "date"), 864_000_000) == ["refused"]


@pytest.mark.parametrize("cell", ["not given", -1, [], None, True])
def test_a_protected_field_is_never_read(cell):
    check = Validator([field("x"), field("age", role="protected", min=0)])
    rows = check.row({"x": 1, "age": cell})
    assert (outcomes(rows), rows.warnings) == ([[1]], {})
