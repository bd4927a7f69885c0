import numpy as np
import pytest

import tabserve
from tabserve.fields.rows import Rows
from tabserve_training.report.influence import Influence
from tests.helpers import MODELS, shop_rows


def influence_of(model, rows):
    checked = model.check.rows([{field.name: row[field.column] or None for field in model.inputs} for row in rows])
    values = checked.values[checked.accepted()]
    return Influence(model, Rows(values), np.ones(len(values)))


def test_a_class_is_drawn_only_where_rows_have_it(models):
    """The Gold plan is kept only for large sizes here, so that no row with it is of the low tier."""
    model = tabserve.load("tier", models=models)
    rows = [row | {"Member": str(row["Member"])} for row in shop_rows()]
    influence = influence_of(model, [row for row in rows if row["Plan"] != "Gold" or row["面积"] > 130])
    names = [field.name for field in model.inputs]
    low = model.manifest.target.labels.index("=low")

    plans = influence.response(names.index("plan"))
    assert plans.means.sum(axis=1) == pytest.approx(1)
    assert plans.means[plans.names.index("Gold"), low] < 0.02
    assert plans.means[plans.names.index("NA"), low] > 0.15
    assert next(iter(influence.importance())) == names.index("面积")


def test_a_fields_own_effect_is_told_from_that_of_one_that_moves_with_it():
    model = tabserve.load("auto-mpg", models=MODELS)
    names = [field.name for field in model.inputs]
    weight, year = names.index("weight"), names.index("model_year")
    values = np.tile(model.manifest.baseline, (400, 1))
    values[:, year] = np.linspace(70, 82, 400).round()
    values[:, weight] = np.linspace(2000, 4500, 400)  # later cars are better, but these are heavier

    response = Influence(model, Rows(values), np.ones(400)).response(year)
    assert response.means[-1, 0] < response.means[0, 0]
    assert response.own_effect[-1] > response.own_effect[0] + 2
