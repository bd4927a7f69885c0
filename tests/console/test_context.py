"""What the console says around an answer, and its list of models."""

import math
import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import tabserve
from tests.helpers import serving


def test_models_are_listed_by_the_names_that_commands_take(page, server):
    page.goto(server.url)
    expect(page.locator("#models a b")).to_have_text(
        [entry["name"] for entry in server.get("/models").json()["models"]]
    )


def test_clicking_the_open_model_keeps_the_typed_row(page, server):
    page.goto(f"{server.url}/#auto-insurance")
    page.locator("#field-claims").fill("41")
    page.locator("#models [aria-current]").click()
    price = server.predict("auto-insurance", {"claims": 41})["prediction"]
    expect(page.locator(".prediction b")).to_have_text(f"{price:.2f}")
    expect(page.locator("#field-claims")).to_have_value("41")
    assert page.url.endswith("row.claims=41")


@pytest.mark.slow
def test_a_price_names_its_period_and_its_factors_multiply_out(page, tmp_path):
    generator = np.random.default_rng(0)
    power, age, days = generator.integers([4, 18, 30], [12, 80, 366], (3000, 3)).T
    cost = generator.gamma(2 * generator.poisson(days / 365 * np.exp(0.2 * power - 0.02 * age - 1)), 150)
    table = pl.DataFrame({"power": power, "age": age, "days": days, "cost": cost})
    tabserve.train(table, "cost", name="m", recipe="linear", exposure="days", exposure_unit="days", models=tmp_path)
    with serving("--models", tmp_path) as server:
        page.goto(f"{server.url}/#m?row.power=11&row.age=21&row.days=90")
        expect(page.locator("#answer .period")).to_have_text("For 90 days.")
        price = server.predict("m", {"power": 11, "age": 21, "days": 90})["prediction"]
        expect(page.locator(".prediction b")).to_have_text(f"{price:.2f}")
        shown = re.findall(r"(?:prediction is|×) (\d+(?:\.\d+)?)", page.inner_text("#reasons"))
        assert math.prod(map(float, shown)) == pytest.approx(price, abs=0.005)
        page.locator("#field-days").fill("")
        expect(page.locator("#answer .period")).to_have_text("For one year.")
