"""Quotes from a table of policies, by a rating table as by any other learner."""

import numpy as np
import pytest

from tabserve.common.errors import InvalidInput
from tests.training.fitting.quotes import fitted, quote, quotes

ROWS = 4000
GENERATOR = np.random.default_rng(0)
ZONES = GENERATOR.choice(["town", "country"], ROWS)
RATES = np.where(ZONES == "town", 0.6, 0.3)
DAYS = GENERATOR.integers(30, 366, ROWS)

pytestmark = pytest.mark.parametrize("recipe", ["linear", "rating"])


def test_an_exposure_in_days_gives_a_rate_for_a_year(recipe):
    model = fitted({"zone": ZONES, "days_covered": DAYS, "y": GENERATOR.poisson(RATES * DAYS / 365)}, recipe)
    year, fifth = quote(model, zone="town"), quote(model, zone="town", days_covered=73, explain=True)
    assert year["prediction"] == year["rate"] == fifth["rate"] == pytest.approx(0.6, rel=0.15)
    assert fifth["prediction"] == pytest.approx(year["rate"] / 5)
    assert fifth["baseline"] + sum(reason["effect"] for reason in fifth["reasons"]) == pytest.approx(year["rate"] / 5)


def test_an_offset_multiplies_the_answer_and_is_never_taken_back(recipe):
    discounts = GENERATOR.choice([0.5, 0.8, 1.0], ROWS)
    y = GENERATOR.poisson(RATES)  # the discount is not earned
    model = fitted({"zone": ZONES, "discount": discounts, "y": y}, recipe, offset="discount")
    full, half = (quote(model, zone="town", discount=discount, explain=True) for discount in (1, 0.5))
    assert half["prediction"] == pytest.approx(full["prediction"] / 2)
    assert half["baseline"] + sum(reason["effect"] for reason in half["reasons"]) == pytest.approx(half["prediction"])
    total = quotes(model, {"zone": ZONES.tolist(), "discount": discounts})["prediction"].sum()
    assert total == pytest.approx(y.sum(), rel=0.005)
    with pytest.raises(InvalidInput, match="discount"):
        quote(model, zone="town")


@pytest.mark.parametrize("periods", [(2023, 2024), ("Q9", "Q10")])
def test_a_control_is_fitted_and_held_at_its_latest_value(recipe, periods):
    is_late = GENERATOR.random(ROWS) < np.where(ZONES == "town", 0.8, 0.2)
    y = GENERATOR.poisson(np.where(is_late, 3, 1))  # the zone only seems to matter
    model = fitted({"zone": ZONES, "period": np.where(is_late, *periods[::-1]), "y": y}, recipe, control=["period"])
    assert [quote(model, zone=zone)["prediction"] for zone in ("town", "country")] == pytest.approx([3, 3], rel=0.08)
    assert quote(model, zone="town", period=periods[0]) == quote(model, zone="town")
    assert list(model.example) == ["zone"]


def test_fleets_are_quoted_what_they_cost(recipe):
    is_fleet = np.arange(ROWS) % 200 == 0
    years = np.where(is_fleet, 120, DAYS / 365).round(3)
    y = GENERATOR.gamma(2 * GENERATOR.poisson(0.25 * years), 400).round(2)
    columns = {"kind": np.where(is_fleet, "fleet", "car").tolist(), "zone": ZONES.tolist(), "exposure": years}
    prices = quotes(fitted(columns | {"y": y}, recipe), columns)["prediction"]
    assert prices.sum() == pytest.approx(y.sum(), rel=0.005)
    assert prices[is_fleet].sum() == pytest.approx(y[is_fleet].sum(), rel=0.05)


def test_prices_from_few_claims_hardly_hang_on_the_seed(recipe):
    generator = np.random.default_rng(1)
    columns = {"zone": ZONES.tolist(), "age": generator.integers(18, 80, ROWS), "noise": generator.random(ROWS)}
    y = generator.gamma(generator.poisson(5 * RATES / columns["age"]), 900).round()
    first, second = (quotes(fitted(columns | {"y": y}, recipe, seed), columns)["prediction"] for seed in (0, 1))
    assert np.median(abs(second / first - 1)) < 0.04
