from itertools import product

import numpy as np

from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.unusual import UnusualRows
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import typical
from tabserve_training.fitting.fit import fit
from tabserve_training.profiling import with_monitoring
from tabserve_training.recipes import default_recipe, resolve_recipe
from tests.quick import learn_only_linear


def test_the_example_is_a_usual_row_even_where_the_medians_together_are_not(monkeypatch):
    learn_only_linear(monkeypatch)
    generator = np.random.default_rng(0)
    angle = generator.uniform(0, 2 * np.pi, 2000)
    ring = np.column_stack([np.sin(angle), np.cos(angle)]) * generator.uniform(0.95, 1.05, (2000, 1))
    fields = [Field(name=name, column=name, type="number") for name in "ab"]
    fields = [field.model_copy(update={"example": typical(field, ring[:, n])}) for n, field in enumerate(fields)]
    dataset = Dataset(fields, Target(column="y", family="gaussian"), ring, ring[:, 0])
    (fitted,) = fit(dataset, default_recipe(dataset.rows), [np.arange(2000)], 0)
    model = with_monitoring(dataset, fitted, 0).model
    assert model.score(Rows(np.array([fitted.definition.baseline]))).rows.warnings
    assert not model.score(model.check.row(model.example)).rows.warnings


def test_the_example_moves_on_where_the_nearest_cluster_has_the_same_unusual_middle(monkeypatch):
    grid = np.array(list(product(range(1, 8), repeat=3)), dtype=float)
    monkeypatch.setattr(UnusualRows, "__call__", lambda self, values: {0: {}} if (values == 4).all() else {})
    fields = [Field(name=name, column=name, type="integer", example=4) for name in "abc"]
    dataset = Dataset(fields, Target(column="y", family="gaussian"), grid, grid[:, 0])
    (fitted,) = fit(dataset, resolve_recipe("rating", {}, dataset.rows), [np.arange(len(grid))], 0)
    example = with_monitoring(dataset, fitted, 0).model.example
    assert sum(abs(value - 4) for value in example.values()) == 1
