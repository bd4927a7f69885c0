import numpy as np
import polars as pl
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st

import tabserve
from tabserve.fields.rows import Rows
from tabserve.model.shapley import shapley
from tests.helpers import APPLICANT, MODELS

LOANS = tabserve.load("loan-approval", models=MODELS)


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


@given(
    row=st.fixed_dictionaries(
        {
            "is_graduate": st.booleans(),
            "credit_score": st.booleans(),
            "income": st.integers(5000, 200_000),
            "loan_amount": st.integers(20_000, 600_000),
            "investment": st.integers(0, 100_000),
            "sex": st.sampled_from(["male", "female"]),
        }
    )
)
def test_adverse_reasons_are_the_strongest_effects_against_a_denied_applicant(row):
    answer = LOANS.predict(row, explain=True)
    if answer["prediction"] == "approved":
        assert "adverse_reasons" not in answer
        return
    against = sorted((reason for reason in answer["reasons"] if reason["effect"] < -1e-6), key=lambda r: r["effect"])
    messages = [reason.pop("message") for reason in answer["adverse_reasons"]]
    assert answer["adverse_reasons"] == against[:4] != []
    scored = LOANS.predict(pl.DataFrame([row]), explain=True).row(0, named=True)
    assert [scored[f"reason_{number}"] for number in range(1, 5)] == [*messages, None, None, None][:4]
