"""A scorecard and a tariff, in the console and in their reports."""

import math
import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import tabserve
from tests.console.test_report import CUT_OFF
from tests.helpers import serving

pytestmark = pytest.mark.slow


def book(count=3000):
    generator = np.random.default_rng(0)
    debt, home = generator.uniform(0, 1, count).round(2), generator.choice(["own", "rent"], count)
    risk = 0.05 + 0.4 * debt + 0.1 * (home == "rent")
    outcomes = {"defaulted": generator.binomial(1, risk), "claims": generator.poisson(2 * risk)}
    return pl.DataFrame({"debt": debt, "home": home, **outcomes})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    common = {"recipe": "rating", "increasing": ["debt"], "models": tmp_path_factory.mktemp("models"), "quiet": True}
    tabserve.train(book().drop("claims"), "defaulted", name="scorecard", **common)
    tabserve.train(book().drop("defaulted"), "claims", name="tariff", family="poisson", **common)
    with serving("--models", common["models"]) as server:
        yield server


def test_the_console_names_a_bare_class_by_its_column_and_calls_no_rating_table_a_blend(page, server):
    page.goto(f"{server.url}/#scorecard?row.debt=1&row.home=rent")
    expect(page.locator(".prediction b, .prediction small")).to_have_text(["1", "defaulted"])
    expect(page.locator(".adverse-reasons li").first).to_contain_text("points lost")
    expect(page.locator("#reasons")).to_contain_text("The probability of default is")
    expect(page.locator("#version")).to_contain_text("It is a rating table")
    expect(page.locator("#version")).not_to_contain_text("blend")


@pytest.mark.parametrize(
    ("name", "promise", "sign"),
    [("scorecard", "never raises the points", -1), ("tariff", "never lowers the answer", 1)],
)
def test_a_table_runs_the_way_that_its_report_says_and_its_cells_are_counted_once(page, server, name, promise, sign):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/models/{name}/report")
    table = page.locator(".rated.one-way", has=page.get_by_role("heading", name="debt"))
    expect(table).to_contain_text(promise)
    steps = np.diff([float(cell) for cell in table.locator("td:first-of-type").all_inner_texts()])
    assert set(np.sign(steps)) == {sign}

    cells = page.locator(".rated td:not(.track) > b").count() + 1  # and the base
    assert set(re.findall(r"(\d+) cells", page.inner_text("body"))) == {str(cells)}
    assert page.evaluate(CUT_OFF) == []


def test_a_tariffs_worked_row_multiplies_out_to_the_served_answer(page, server):
    page.goto(f"{server.url}/models/tariff/report")
    factors = page.locator('td[data-label="Factor"]:not(:empty)').all_inner_texts()
    served = server.predict("tariff", server.get("/models/tariff").json()["example"])["prediction"]
    assert math.prod(float(factor.removeprefix("× ")) for factor in factors) == pytest.approx(served)


def test_the_console_shows_a_scorecards_points_and_a_tariffs_cells(page, server):
    row, query = {"debt": 1, "home": "rent"}, "?row.debt=1&row.home=rent"
    page.goto(f"{server.url}/#scorecard{query}")
    expect(page.locator("#answer .rate")).to_have_text(f"Score {server.predict('scorecard', row)['points']:g} points")
    page.goto(f"{server.url}/#tariff{query}")
    expect(page.locator("#reasons")).to_contain_text("The base is")
    shown = re.findall(r"(?:base is|×) (\d+(?:\.\d+)?)", page.inner_text("#reasons"))
    assert math.prod(map(float, shown)) == pytest.approx(server.predict("tariff", row)["prediction"], rel=1e-5)
