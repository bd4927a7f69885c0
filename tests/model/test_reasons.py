import numpy as np
import pytest
import shap

import tabserve
from tabserve.fields.rows import Rows
from tabserve.model.shapley import shapley
from tests.helpers import APPLICANT, MODELS


@pytest.mark.parametrize("name", ["california-housing", "auto-mpg", "loan-approval"])
def test_exact_effects_equal_those_of_shap(name):
    model = tabserve.load(name, models=MODELS)
    row = model.example | ({"credit_score": 0} if model.manifest.target.labels else {})
    answer = model.predict(row, explain=True)

    def function(rows):
        return model.score(Rows(rows)).columns[answer["explains"]]

    explainer = shap.KernelExplainer(function, np.array([model.manifest.baseline]))
    expected = explainer.shap_values(model.check.row(row).values, l1_reg=False, silent=True)[0]
    effects = {reason["field"]: reason["effect"] for reason in answer["reasons"]}
    assert [effects[field.name] for field in model.inputs] == pytest.approx(expected, abs=1e-7)
    assert answer["baseline"] == pytest.approx(explainer.expected_value)


@pytest.mark.parametrize("name", ["shop", "tier", "loan-approval", "auto-insurance"])
def test_effects_add_up_to_what_is_explained(models, name):
    model = tabserve.load(name, models=models)
    row = model.example | ({"面积": 190, "plan": "Gold", "age": None} if name in ("shop", "tier") else {})
    answer = model.predict(row, explain=True)
    label = {"loan-approval": "approved", "tier": "high"}.get(name)
    assert answer["explains"] == (f"probability_{label}" if label else "prediction")
    total = answer["probabilities"][label] if label else answer["prediction"]
    assert answer["baseline"] + sum(reason["effect"] for reason in answer["reasons"]) == pytest.approx(total, abs=1e-6)
    assert sorted(reason["field"] for reason in answer["reasons"]) == sorted(field.name for field in model.inputs)
    assert model.predict([model.example, row], explain=True)["predictions"][1]["reasons"] == answer["reasons"]
    if name != "loan-approval":
        sizes = [abs(reason["effect"]) for reason in answer["reasons"]]
        assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(("credit", "sign"), [(1, 1), (0, -1)])
def test_effects_toward_a_binary_answer_come_first(credit, sign):
    row = APPLICANT | {"credit_score": credit, "is_graduate": 0, "income": 90000, "investment": 70000}
    answer = tabserve.load("loan-approval", models=MODELS).predict(row, explain=True)
    supports = [reason["effect"] * sign > 0 for reason in answer["reasons"]]
    assert supports == sorted(supports, reverse=True)
    assert supports[0]


def test_a_three_way_product_is_shared_equally():
    start, effects = shapley(
        lambda rows: rows[:, :3].prod(axis=1, keepdims=True) + 1, np.array([[1.0, 2, 3, 4]]), np.zeros(4), [0]
    )
    assert (start[0], effects[0].tolist()) == (1, pytest.approx([2, 2, 2, 0]))
