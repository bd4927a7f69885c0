import json
import math

import numpy as np
import polars as pl
import pytest
import shap

import tabserve
from tabserve.fields.rows import Rows
from tests.helpers import APPLICANT, MODELS, ROOT

FROZEN = ROOT / "tests/store/format_2"
ROWS = json.loads((FROZEN / "answers.json").read_text())["rows"]


def explained(answer):
    label = answer["explains"].removeprefix("probability_")
    return answer["probabilities"][label] if "probabilities" in answer else answer["prediction"]


@pytest.mark.parametrize("name", ["price", "claims", "severity", "loss", "defaulted", "band"])
def test_effects_add_up_and_are_the_same_alone_and_in_a_batch(name):
    model = tabserve.load(name, models=FROZEN / "models")
    answers = model.predict(ROWS * 30, explain=True)["predictions"][-len(ROWS) :]
    for row, answer in zip(ROWS, answers, strict=True):
        effects = [reason["effect"] for reason in answer["reasons"]]
        assert answer["baseline"] + sum(effects) == pytest.approx(explained(answer), abs=20 * model.last_digit)
        assert sorted(reason["field"] for reason in answer["reasons"]) == sorted(field.name for field in model.inputs)
        assert model.predict(row, explain=True) == model.identity | answer
        if name != "defaulted":
            assert effects == sorted(effects, key=abs, reverse=True)
    assert model.predict([], explain=True)["predictions"] == []


@pytest.mark.parametrize("name", ["claims", "severity", "loss"])
def test_a_price_is_its_baseline_times_the_factors(name):
    model = tabserve.load(name, models=FROZEN / "models")
    for row in ROWS:
        answer = model.predict(row, explain=True)
        product = math.prod(reason["factor"] for reason in answer["reasons"])
        assert answer["baseline"] * product == pytest.approx(answer["prediction"], rel=1e-6)
        assert all(reason["effect"] * (reason["factor"] - 1) >= 0 for reason in answer["reasons"])
    scored = model.predict(pl.DataFrame([row]), explain=True).row(0, named=True)
    assert all(scored[f"factor_{reason['field']}"] == reason["factor"] for reason in answer["reasons"])


def test_effects_that_cancel_out_keep_their_size():
    model = tabserve.load("california-housing", models=MODELS)
    typical = np.array(model.manifest.baseline)
    names = [field.name for field in model.inputs]
    income, occupants = names.index("med_inc"), names.index("ave_occup")

    def reasons(more_income):
        row = typical.copy()
        row[[income, occupants]] += more_income, 1
        return model.score(Rows(row[None]), explain=True).reasons.effects[0]

    # The trees step, so the search ends wherever the sum changes its sign.
    low, high = 0.0, 3.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if reasons(middle).sum() < 0 else (low, middle)
    assert reasons(low)[occupants] == pytest.approx(reasons(low - 0.02)[occupants], rel=0.1)
    assert reasons(low)[occupants] < -0.05
    assert not model.score(Rows(typical[None]), explain=True).reasons.effects.any()


@pytest.mark.parametrize("name", ["california-housing", "auto-mpg"])
def test_effects_are_close_to_the_blends_shapley_values(name):
    model = tabserve.load(name, models=MODELS)
    rows = np.array(model.manifest.self_check.rows[:8], dtype=float)
    rows = rows[~np.isnan(rows).any(axis=1)]
    typical = np.array([model.manifest.baseline])
    explainer = shap.KernelExplainer(lambda values: model.score(Rows(values)).columns["prediction"], typical)
    exact = explainer.shap_values(rows, l1_reg=False, silent=True)
    effects = model.score(Rows(rows), explain=True).reasons.effects
    assert np.abs(effects - exact).sum() < 0.25 * np.abs(exact).sum()


@pytest.mark.parametrize(("credit", "sign"), [(1, 1), (0, -1)])
def test_effects_toward_a_binary_answer_come_first(credit, sign):
    row = APPLICANT | {"credit_score": credit, "is_graduate": 0, "income": 90000, "investment": 70000}
    answer = tabserve.load("loan-approval", models=MODELS).predict(row, explain=True)
    supports = [reason["effect"] * sign > 0 for reason in answer["reasons"]]
    assert supports == sorted(supports, reverse=True)
    assert supports[0]
