import numpy as np
import pytest

from tabserve_training.recipes import default_recipe
from tests.training.made_up import numbers, sampled


@pytest.mark.parametrize(
    ("rows", "held", "validators"), [(64, 64, 4), (1600, 1600, 4), (8000, 3000, 2), (50_000, 10_000, 1)]
)
def test_held_out_rows_grow_with_the_table_and_each_is_in_one_set(rows, held, validators):
    values = np.random.default_rng(0).normal(size=(rows, 1))
    sample, _ = sampled(numbers(values, values[:, 0]), default_recipe(rows))
    assert (len(sample.validation), len(sample.validation_sets())) == (held, validators)
    assert np.array_equal(np.sum(sample.validation_sets(), axis=0), sample.parts >= 0)
