"""The level of prices, where the table's periods differ."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve import TabserveError

ROWS = 8000
GENERATOR = np.random.default_rng(3)
YEAR = GENERATOR.integers(2020, 2025, ROWS)
# The book moves to the city, which a raw mean would take for inflation.
CITY = GENERATOR.random(ROWS) < 0.2 + 0.15 * (YEAR - 2020)
AMOUNTS = GENERATOR.gamma(4, 250 * 1.1 ** (YEAR - 2024) * np.where(CITY, 1.3, 1))
YOUNG = GENERATOR.poisson(0.5 * np.where(CITY, 1.5, 1) * np.where(YEAR == 2024, 0.6, 1))


@pytest.fixture
def train(tmp_path):
    def train(y, period=YEAR, target="claims", **options):
        table = pl.DataFrame({"year": period, "city": CITY, target: y})
        options = {"control": "year", "recipe": "rating"} | options
        return tabserve.train(table, target, name="m", models=tmp_path, quiet=True, promote=True, **options)

    return train


def price(model, **row):
    return model.predict({"city": False} | row)["prediction"]


@pytest.mark.parametrize("period", [YEAR, [f"FY{year}" for year in YEAR], [date(year, 7, 2) for year in YEAR]])
def test_a_right_model_goes_live_at_the_last_level_and_a_trend_carries_it(train, period):
    model = train(AMOUNTS, period, family="gamma", trend="3%", as_of="2026-07-02")
    assert model.manifest.evaluation.beats_constant
    assert price(model) == pytest.approx(1000 * 1.03**2, rel=0.03)
    assert price(model, city=True) / price(model) == pytest.approx(1.3, rel=0.03)
    assert all(step in model.report.decode() for step in ("Level by", "Trended", "Base rate"))


def test_inflation_alone_is_no_skill(train):
    with pytest.warns(match="does not beat a constant"):
        train(AMOUNTS / np.where(CITY, 1.3, 1), family="gamma")


@pytest.mark.parametrize("recipe", ["rating", "linear"])
@pytest.mark.parametrize("effect", [0, 0.5])
def test_any_control_is_judged_at_its_own_value(train, recipe, effect, recwarn):
    chance = 1 / (1 + np.exp(2 - 0.6 * (YEAR - 2020) - effect * CITY))
    evaluation = train(
        np.random.default_rng(0).random(ROWS) < chance, target="defaulted", recipe=recipe
    ).manifest.evaluation
    assert evaluation.beats_constant == bool(effect)
    assert evaluation.scores["calibration_error"].mean < 0.03


@pytest.mark.parametrize(("control", "row"), [("year", {}), (None, {"year": 2024})])
def test_a_young_last_year_stops_until_it_is_developed_or_called_real(train, control, row):
    with pytest.raises(TabserveError, match=r"In 2024, 'claims' is \d\d% below.*2023 1.00, 2024 0.[56]"):
        train(YOUNG, control=control)
    assert price(train(YOUNG, control=control, develop=["2024=1.667"]), **row) == pytest.approx(0.5, rel=0.07)
    if control:
        last = train(YOUNG, develop={2024: 1}).predict(pl.DataFrame({"city": CITY[YEAR == 2024]}))
        assert last["prediction"].sum() == pytest.approx(YOUNG[YEAR == 2024].sum(), rel=0.01)


def test_last_years_factors_are_not_used_on_a_later_table(train):
    with pytest.raises(TabserveError, match="factors end at 2023, but the table runs to 2024"):
        train(YOUNG, develop={2023: 1.5})
    plan = train(YOUNG, develop={2024: 3}).manifest.plan
    assert any("Is that factor for this extract" in (choice.question or "") for choice in plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trend": 0.05, "as_of": "2026-01-01"}, "in percent. Write 5"),
        ({"trend": 5}, "go together"),
        ({"trend": 5, "as_of": "01/02/2026"}, "year, month and day"),
        ({"trend": 5, "as_of": "2206-01-01"}, "over 10 years"),
        ({"trend": 5, "as_of": "2026-01-01", "control": None}, "--control"),
        ({"develop": "2024"}, "such as 2024=1.8"),
        ({"develop": "2042=2"}, "the periods of 'year' are 2020, 2021"),
        ({"develop": "2024=0"}, "develop"),
        ({"develop": "2024=2", "family": "gaussian"}, "poisson, gamma and tweedie"),
        ({"where": "yaer > 2021"}, "Did you mean 'year'"),
        ({"where": "year"}, "true or false"),
        ({"where": "year > 2030"}, "No row"),
    ],
)
def test_a_mistake_is_named(train, options, message):
    with pytest.raises(TabserveError, match=message):
        train(YOUNG, **options)


def test_where_trains_on_some_rows_and_the_spec_keeps_it(train):
    first, second = train(YOUNG, where="year < 2024"), train(YOUNG)
    assert first.manifest.table.rows == second.manifest.table.rows == (YEAR < 2024).sum()
    assert price(second) == pytest.approx(0.5, rel=0.07) and "where year &lt; 2024" in second.report.decode()


def test_a_few_early_renewals_do_not_hide_a_young_year(train):
    with pytest.raises(TabserveError, match=r"(?s)In 2024, .*--develop 2024=FACTOR --develop 2025=FACTOR"):
        train(YOUNG, np.where(np.arange(ROWS) < 5, 2025, YEAR))


def test_claims_that_began_in_the_last_period_are_priced_at_its_level(train):
    claims = YOUNG * (YEAR == 2024)
    last = train(claims).predict(pl.DataFrame({"city": CITY[YEAR == 2024]}))
    assert last["prediction"].sum() == pytest.approx(claims.sum(), rel=0.05)
