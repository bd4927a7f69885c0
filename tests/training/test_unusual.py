import numpy as np
import pytest

from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.model.unusual import UnusualRows
from tabserve_training.data.dataset import Dataset
from tabserve_training.unusual import fit_usual

FIELDS = [Field(name=name, column=name, type="number") for name in ("age", "tenure", "income", "noise")]


def people(count, seed):
    generator = np.random.default_rng(seed)
    age = generator.uniform(20, 70, count)
    tenure = (age - 18) * generator.uniform(0.5, 1, count)
    return np.column_stack([age, tenure, generator.lognormal(10, 1, count), generator.normal(size=count)])


def fitted(values):
    return fit_usual(Dataset(FIELDS, Target(column="y", family="gaussian"), values, np.zeros(len(values))), 0)


@pytest.fixture(scope="module")
def unusual():
    return UnusualRows(FIELDS, *fitted(people(3000, 0)))


def test_an_impossible_pair_is_named_and_a_rare_value_alone_is_not(unusual):
    rows = np.array([[22, 40, 20_000, 0], [45, 20, 500_000, 0], [22, 40, np.nan, 0]])
    (row, notice), *others = unusual(rows).items()
    assert (row, notice["code"], others) == (0, "unusual_combination", [])
    assert "'age'" in notice["message"] and "'tenure'" in notice["message"] and "noise" not in notice["message"]


def test_few_real_rows_are_unusual_whatever_their_batch(unusual):
    rows = people(5000, 1)
    together = unusual(rows)
    assert 0 < len(together) < 50
    assert {number: found[0] for number, row in enumerate(rows) if (found := unusual(row[None]))} == together


def test_a_small_table_makes_no_claim():
    assert fitted(people(100, 0)) == (None, {})
