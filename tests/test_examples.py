import polars as pl
import pytest

import tabserve
from tests.helpers import APPLICANT, EXAMPLES, MODELS


def load(name):
    return tabserve.load(name, models=MODELS)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("auto-insurance", 50, 75), ("auto-mpg", 23, 32), ("california-housing", 1.8, 3.8)]
)
def test_a_regression_answers_its_example_sensibly(name, low, high):
    model = load(name)
    answer = model.predict(model.example)
    assert list(answer) == ["model", "version", "prediction", "unit", "interval", "warnings"]
    assert low < answer["prediction"] < high
    assert 0 <= answer["interval"]["lower"] < answer["prediction"] < answer["interval"]["upper"]
    assert answer["warnings"] == []


def test_credit_decides_the_example_applicant():
    model = load("loan-approval")
    assert model.predict(APPLICANT)["prediction"] == "approved"
    denied = model.predict(APPLICANT | {"credit_score": 0, "sex": 1, "age": 70}, explain=True)
    assert denied["prediction"] == "denied"
    assert denied["reasons"][0]["field"] == "credit_score"
    assert {reason["field"] for reason in denied["reasons"]} == {*APPLICANT, "loan_to_income"}


@pytest.mark.parametrize("changes", [{"income": 12_000, "loan_amount": 900_000}, {"income": 0}])
def test_a_loan_that_the_income_cannot_carry_is_declined(changes):
    answer = load("loan-approval").predict(APPLICANT | changes, explain=True)
    assert answer["prediction"] == "denied"
    assert "loan_to_income" in [reason["field"] for reason in answer["adverse_reasons"]]


@pytest.mark.parametrize("protected", [{"sex": 0}, {"sex": "female", "age": 19}, {"Age": 90, "sex": None}])
def test_protected_fields_change_nothing(protected):
    model = load("loan-approval")
    assert model.predict(APPLICANT | protected, explain=True) == model.predict(APPLICANT, explain=True)


def test_insurance_rises_with_claims_and_keeps_its_trend():
    answers = load("auto-insurance").predict([{"claims": claims} for claims in range(249)])["predictions"]
    payments = [answer["prediction"] for answer in answers]
    assert payments == sorted(payments)
    assert payments[200] == pytest.approx(703, rel=0.25)
    assert [bool(answer["warnings"]) for answer in answers] == [claims > 124 for claims in range(249)]


def test_the_committed_bundles_use_the_default_recipe_and_are_small():
    assert {load(name).manifest.training.recipe for name in EXAMPLES} == {"default"}
    assert sum(path.stat().st_size for name in EXAMPLES for path in (MODELS / name).glob("versions/*/*")) < 5e6


def test_housing_intervals_cover_what_they_claim():
    """The model has seen these rows, so it should cover them a little more often than the 90% of new ones."""
    table = pl.read_csv(MODELS / "california-housing" / "data.csv.gz").sample(3000, seed=0)
    model = load("california-housing")
    scored = model.predict(table)
    actual = table[model.manifest.target.column]
    assert 0.89 <= actual.is_between(scored["lower"], scored["upper"]).mean() <= 0.97


@pytest.mark.parametrize(
    "changes", [{"latitude": 33, "longitude": -124}, {"ave_rooms": 1, "ave_bedrms": 30}], ids=["at sea", "30 bedrooms"]
)
def test_an_impossible_house_is_called_unusual(changes):
    model = load("california-housing")
    (warning,) = model.predict(model.example | changes)["warnings"]
    assert warning["code"] == "unusual_combination"
    assert all(f"'{name}'" in warning["message"] for name in changes)


def test_the_example_policy_is_its_file_on_the_live_loan_model():
    policy = load("loan-offer")
    assert policy.bundle.file.content == (MODELS / "loan-offer" / "policy.toml").read_bytes()
    assert policy.uses == (("loan-approval", load("loan-approval").version),)
    assert policy.predict(policy.example)["decision"] == "approve"
    declined = policy.predict(policy.example | {"income": 20000, "credit_score": False}, explain=True)
    assert [reason["code"] for reason in declined["adverse_reasons"]][:2] == ["K1", "credit_score"]
