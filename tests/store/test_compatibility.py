from types import SimpleNamespace

import pytest

from tabserve.fields.field import Field, Level
from tabserve.fields.validation import Validator
from tabserve.store.compatibility import obstacles

LEVELS = tuple(Level(code=code, label=code) for code in ("own", "rent"))
FIELDS = {
    "income": {"type": "number", "range": (10, 100), "min": 0, "max": 190, "example": 50, "column": "Income"},
    "home": {"type": "category", "categories": LEVELS, "example": "own"},
    "age": {"type": "integer", "range": (18, 90), "optional": True, "example": 40},
    "loan_id": {"type": "category", "role": "ignored"},
}


def version(outputs=("prediction",), **changes):
    fields = []
    for name in FIELDS | changes:
        if changes.get(name, {}) is not None:
            fields.append(Field(**{"name": name, "column": name} | FIELDS.get(name, {}) | changes.get(name, {})))
    example = {field.name: field.example for field in fields if field.example is not None}
    slots = [SimpleNamespace(column=column) for column in outputs]
    return SimpleNamespace(fields=fields, check=Validator(fields), example=example, slots=slots)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"debt": {"type": "number", "optional": True}},
        {"age": {"role": "ignored"}},
        {"age": {"type": "number"}},
        {"home": {"categories": LEVELS[:1], "open": True}},
        {"income": {"max": 150}},
    ],
    ids=str,
)
def test_a_version_that_takes_the_same_requests_can_share_the_traffic(changes):
    assert obstacles(version(), version(**changes)) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"debt": {"type": "number"}}, "'debt' is required"),
        ({"age": None}, "'age' is not a field"),
        ({"loan_id": None}, "'loan_id' is not a field"),
        ({"loan_id": {"role": "input", "type": "number", "optional": True}}, "'loan_id' must be a number"),
        ({"age": {"optional": False}}, "'age' is required"),
        ({"income": {"type": "integer"}}, "whole number"),
        ({"income": {"column": "Salary"}}, "'Income' is not a field"),
        ({"income": {"max": 90}}, "from 0 to 90"),
        ({"income": {"max": 150}, "debt": {"type": "number", "optional": True}}, "from 0 to 150"),
        ({"income": {"percent": "points"}}, "another unit"),
        ({"home": {"categories": LEVELS[:1]}}, "not 'rent'"),
        ({"outputs": ("rate",)}, "no prediction"),
    ],
)
def test_each_way_to_break_a_caller_is_named(changes, words):
    assert words in " ".join(obstacles(version(), version(**changes)))


def test_a_special_code_must_still_be_taken():
    live = version(income={"special": (Level(code="-999", label="no record"),)})
    assert "not -999" in " ".join(obstacles(live, version()))
