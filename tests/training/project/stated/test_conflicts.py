import pytest

from tabserve.common.errors import TabserveError
from tests.training.project.stated.books import Model, fixed, table

CAP = fixed("age", 1.4, below=25)


@pytest.mark.parametrize(
    ("text", "fields", "message", "lines"),
    [
        ("", {"age": "bands = [30, 25]"}, "the band from '30' to below '25' is empty", ["bands ="]),
        ("", {"age": "bands = [18, 25]"}, "no row has 'age' below 18", ["bands ="]),
        ("", {"age": "bands = [2020-01-01]"}, "must be a number", ["bands ="]),
        ("", {"region": "bands = [1]"}, "has levels, not bands", ["bands ="]),
        ("", {"region": 'groups = [["north", "sooth"]]'}, "Did you mean 'south'?", ["groups ="]),
        ("", {"region": 'groups = [["north", "east"], ["east", "west"]]'}, "one group only", ["groups ="]),
        ("", {"noise": 'role = "ignored"\nkeep = true'}, "can have no rating table", ["keep ="]),
        ("", {"noise": "flat = true\nkeep = true"}, "but it is flat", ["keep =", "flat ="]),
        ("", {"age": 'bands = "young"'}, "valid tuple", ["bands ="]),
        (CAP, {"age": "bands = [30]"}, "splits the band below 30", ["bands =", 'field = "age"']),
        (CAP, {"age": 'monotone="increasing"'}, "cannot be increasing", ["monotone=", 'field = "age"']),
        (CAP + fixed("Age", 2, below=21), {}, "overlaps 'age' below 25", ['field = "age"', 'field = "Age"']),
        (
            fixed("region", 2, levels='"east"'),
            {"region": 'groups = [["east", "west"]]'},
            "splits the group",
            ["groups ="],
        ),
        (fixed("region", 2, levels='"moon"'), {}, "'moon' is not a level of 'region'", ["field ="]),
        (fixed("agee", 2), {}, "Did you mean 'age'?", ["field ="]),
        (fixed("age", 2, "points", below=25), {}, "hold 'factor', not 'points'", ["field ="]),
        (fixed("age", -2, below=25), {}, "greater than 0", ["factor ="]),
        (fixed("age", 2, under=25), {}, "unknown key", ["under ="]),
        ('[rating]\npairs = [["age", "age"]]', {}, "two different fields", ["pairs ="]),
        ('[rating]\npairs = [["age", "power"], ["power", "age"]]', {}, "listed twice", ["pairs ="]),
    ],
)
def test_a_conflict_stops_training_with_its_lines(tmp_path, text, fields, message, lines):
    model = Model(tmp_path, table(rows=500)).state(text, **fields)
    with pytest.raises(TabserveError) as raised:
        model.fit()
    assert message in str(raised.value)
    for line in lines:
        assert f"line {model.line_of(line)}" in str(raised.value)


def test_a_direction_that_two_way_cells_make_impossible_is_named(tmp_path):
    cell = fixed("age", 0.5, below=25, field_2='"sporty"', levels_2="true")
    model = Model(tmp_path, table(rows=2000)).state(CAP + fixed("age", 1) + cell, age='monotone = "decreasing"')
    with pytest.raises(TabserveError, match=r"The direction of 'age'.*line \d+.*--free 'age'"):
        model.fit()


def test_another_recipe_says_that_it_does_not_follow_the_statements(tmp_path):
    model = Model(tmp_path, table(rows=1000)).state(CAP)
    with pytest.warns(UserWarning, match="does not have the spec's bands"):
        assert model.train(recipe="linear") is None
    assert model.train().tariff.unit == "factor"
