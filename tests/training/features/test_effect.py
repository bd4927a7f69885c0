from dataclasses import replace

import numpy as np
import pytest

from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve_training.data.dataset import Dataset
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.spec.spec import Spec
from tests.training.made_up import selected

ROWS = 4000
NOISE = np.random.default_rng(0).normal(size=ROWS)
LEVELS = np.random.default_rng(1).integers(400, size=ROWS)


def category(name, count, **more):
    levels = tuple(Level(code=str(number), label=str(number)) for number in range(count))
    return Field(name=name, column=name, type="category", categories=levels, open=True, **more)


def table(y, levels=LEVELS, **more):
    fields = [category("town", 401, many_levels=True, **more), category("county", 4)]
    return Dataset(fields, Target(column="y", family="gaussian"), np.column_stack([levels, levels % 4]) * 1.0, y)


def encoded(dataset):
    encoding, columns = fit_encoding(dataset, np.arange(dataset.rows), "none", selected(dataset).for_features)
    return columns[:, 0], lambda town, county=0: encoding.encode(np.array([[town, county]], dtype=float))[0, 0]


def test_random_ids_have_no_effect():
    cross_fitted, served = encoded(table(NOISE))
    assert not cross_fitted.any()
    assert served(5) == 0


def test_an_effect_is_shrunk_by_its_credibility():
    true = np.random.default_rng(2).normal(size=400) * 0.3
    _, served = encoded(table(true[LEVELS] + NOISE))
    effects = np.array([served(town) for town in range(400)])
    raw = np.bincount(LEVELS, true[LEVELS] + NOISE) / np.bincount(LEVELS)
    assert np.mean((effects - true) ** 2) < 0.6 * np.mean((raw - true) ** 2)


def test_no_row_sees_its_own_outcome():
    cross_fitted, _ = encoded(table(np.sin(LEVELS) + NOISE))
    assert np.corrcoef(cross_fitted, np.sin(LEVELS))[0, 1] > 0.8
    assert abs(np.corrcoef(cross_fitted, NOISE)[0, 1]) < 0.05


def test_a_level_of_one_person_gives_nothing_away():
    levels = np.where(np.arange(ROWS) < 12, 400, LEVELS)
    y = np.where(levels == 400, 9, np.sin(levels) + NOISE)
    assert encoded(table(y, levels))[1](400) > 2
    assert encoded(replace(table(y, levels), groups=np.arange(ROWS).clip(11)))[1](400) == 0


def test_a_new_level_gets_its_groups_effect():
    _, served = encoded(table(2.0 * (LEVELS % 4) + 0.3 * np.sin(LEVELS) + NOISE, within="county"))
    new = [served(401, county) for county in range(4)]
    assert np.allclose(np.diff(new), 2, atol=0.2)


@pytest.mark.parametrize("county", [{"type": "number"}, {"flat": True}, {"role": "protected"}])
def test_a_group_that_may_not_move_the_answer_is_refused(county):
    fields = {"town": {"type": "category", "within": "county"}, "county": {"type": "category"} | county}
    with pytest.raises(ValueError, match="must be another category"):
        Spec(target={"column": "y"}, fields=fields)
