"""Answers for events after the last row."""

import numpy as np
import pytest

from tests.training.fitting.quotes import fitted, fitted_in_folds, quote, quotes

ROWS = 500
GENERATOR = np.random.default_rng(0)
START = np.datetime64("2018-01-01")
ELAPSED = 3 * np.arange(ROWS)
LAST = START + ELAPSED[-1]
SIZES = GENERATOR.uniform(1, 3, ROWS).round(2)
NOISE = GENERATOR.normal(size=ROWS)


def table(y):
    return {"sold": START + ELAPSED, "size": SIZES, "y": y.round(2)}


def rising(days):
    return 200 + 0.1 * days


@pytest.fixture(scope="module")
def model():
    return fitted(table(50 * SIZES + rising(ELAPSED) + 8 * NOISE))


def test_a_steady_rise_goes_on_and_the_answer_says_so(model):
    answer = quote(model, sold=str(LAST + 730), size=2)
    assert answer["prediction"] == pytest.approx(100 + rising(ELAPSED[-1] + 730), rel=0.03)
    assert [warning["code"] for warning in answer["warnings"]] == ["far_ahead"]
    assert "a year is carried on" in answer["warnings"][0]["message"]


def test_an_event_within_what_was_tested_gets_no_warning(model):
    assert quote(model, sold=str(LAST + 100), size=2)["warnings"] == []


def test_a_trend_goes_no_further_than_the_table_reaches_back(model):
    ends = [quote(model, sold=day, size=2)["prediction"] for day in (str(LAST + ELAPSED[-1]), "2999-01-01")]
    assert ends[0] == ends[1]


def test_the_reasons_of_a_carried_answer_add_up(model):
    answer = quote(model, explain=True, sold=str(LAST + 730), size=3)
    effects = {reason["field"]: reason["effect"] for reason in answer["reasons"]}
    assert answer["baseline"] + sum(effects.values()) == pytest.approx(answer["prediction"])
    assert effects["sold"] > 100


def test_a_compounding_rise_compounds_under_a_log_link():
    model = fitted(table(100 * SIZES * np.exp(0.15 * ELAPSED / 365 + 0.05 * NOISE)), family="gamma")
    now, later = (quote(model, sold=str(LAST + days), size=2)["prediction"] for days in (0, 730))
    assert later / now == pytest.approx(np.exp(0.3), rel=0.02)


@pytest.mark.parametrize(
    ("y", "recipe"),
    [(50 * SIZES + 90 * np.sin(np.pi * ELAPSED / ELAPSED[-1]), "linear"), (50 * SIZES + rising(ELAPSED), "rating")],
    ids=["a rise that turned", "a rating table"],
)
def test_otherwise_the_level_is_held_and_the_answer_says_so(y, recipe):
    model = fitted(table(y + 8 * NOISE), recipe)
    now, later = (quote(model, sold=str(LAST + days), size=2) for days in (0, 4 * 365 + 1))
    assert later["prediction"] == pytest.approx(now["prediction"])
    assert f"held as at {LAST}" in later["warnings"][0]["message"]


def test_intervals_hold_the_next_period_though_its_level_moves_on():
    first, *_, model = fitted_in_folds(table(50 * SIZES + rising(ELAPSED) + 2 * NOISE), "rating")
    ahead = np.arange(ROWS) % 140
    columns = quotes(model, {"sold": list(map(str, LAST + ahead)), "size": SIZES})
    y = 50 * SIZES + rising(ELAPSED[-1] + ahead) + 2 * NOISE[::-1]
    assert np.mean((columns["lower"] <= y) & (y <= columns["upper"])) > 0.8

    period = slice(250, 300)  # the first that is held out, which has no earlier one to be widened by
    columns = quotes(first, {"sold": list(map(str, START + ELAPSED[period])), "size": SIZES[period]})
    y = (50 * SIZES + rising(ELAPSED) + 2 * NOISE)[period]
    assert np.mean((columns["lower"] <= y) & (y <= columns["upper"])) > 0.8
