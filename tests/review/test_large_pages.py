"""The page, for a table of 200 fields and for a field of 20,000 levels."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tests.helpers import run
from tests.review.analyst import LONG, Analyst, Keyboard, Mouse
from tests.review.books import policies, reviewing

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
LARGEST_ANSWER = 150_000


def trained(table, folder, *options):
    table.write_parquet(folder / "large.parquet")
    options = ["--target", "claims", "--exposure", "years", "--recipe", "rating", *options]
    run("train", folder / "large.parquet", *options, "--models", folder / "models")
    return folder / "models"


def answer_sizes(page, address, field):
    return [len(page.request.get(address + path).body()) for path in ("overview", f"field?name={field}")]


def test_200_fields(page, tmp_path):
    generator = np.random.default_rng(1)
    noise = {f"noise_{number}": generator.integers(0, 2, 1500) for number in range(195)}
    with reviewing("large", trained(policies(1500).with_columns(**noise), tmp_path)) as address:
        page.goto(address)
        analyst, links = Analyst(Keyboard(page)), page.locator("#columns a")
        expect(links).to_have_count(202)
        page.locator("#filter").fill("noise_19")
        expect(links).to_have_count(6)
        page.locator("#filter").fill("premium")
        expect(page.get_by_text("No column has that name.")).to_be_visible()
        page.locator("#filter").fill("")
        analyst.open("noise_194")
        expect(page.locator("#columns [aria-current]")).to_be_in_viewport()
        expect(page.locator("canvas").first).to_be_visible()
        others = analyst.control("Other field of a two-way table").locator("option").all_inner_texts()
        assert others[:5] == ["age", "colour", "noise_0", "noise_1", "noise_2"]

        held = []  # the first refit lasts until the next changes have been asked for
        page.route("**/change?", lambda route: held.append(route), times=1)
        analyst.button("Ignore").click()
        analyst.open("age")
        analyst.button("Apply the edges of age").click()
        expect(page.locator("#notice")).to_contain_text("being refitted")
        analyst.open("noise_7")
        analyst.button("Ignore").click()
        expect(page.locator("#status")).to_contain_text("1 more to come")
        held[0].continue_()
        expect(page.locator("#impact li")).to_have_text(["Ignore noise_7", "Ignore noise_194"], timeout=LONG)
        assert max(answer_sizes(page, address, "age")) < LARGEST_ANSWER


def test_20_000_levels(page, tmp_path):
    generator = np.random.default_rng(1)
    villages, cities = np.arange(60_000) % 20_000, np.arange(20_000) % 100 + 500
    town = generator.permutation(np.concatenate([villages, cities]))
    table = policies(len(town)).select("age", "years", town=pl.Series([f"town {each}" for each in town]))
    rate = np.exp(generator.normal(0.5, 0.6, 20_000))[town]
    table = table.with_columns(claims=generator.poisson(rate * table["years"].to_numpy()))
    folder = trained(table, tmp_path, "--category", "town")
    with reviewing("large", folder) as address:
        page.goto(address)
        analyst, view = Analyst(Mouse(page)), page.locator("#view")
        analyst.open("town")
        expect(page.locator("canvas")).to_be_visible()
        assert 1 < len(analyst.cells()) < 40

        finder = analyst.control("Find a level of town")
        finder.fill("town")
        expect(view).to_contain_text("20,000 levels found. These are the first 30.")
        finder.fill("hamlet")
        expect(view).to_contain_text("No level has that.")
        finder.fill("19999")
        analyst.control("Level town 19999").check()
        finder.fill("Town 17")
        expect(view).to_contain_text("1,111 levels found")
        analyst.button("Tick all found").click()
        expect(view).to_contain_text("1,112 ticked")
        analyst.act("Merge ticked")
        merged = view.get_by_role("row").filter(has_text="(1,112 levels)")
        expect(merged).to_contain_text("3,336 rows")
        expect(finder).to_have_value("Town 17")
        finder.fill(merged.get_by_role("rowheader").inner_text().partition(" (")[0])
        expect(view).to_contain_text("1,112 levels found")
        assert max(answer_sizes(page, address, "town")) < LARGEST_ANSWER

        shown = sorted(analyst.cells().values())
        analyst.button("Save…").click()
        analyst.act("Write the spec and train")
        expect(page.locator("#command")).to_contain_text("promote large 2", timeout=LONG)
    model = Store(folder).load("large", 2)
    book = RateBook.of(model.manifest, model.bundle.tensors)
    assert shown == sorted(next(each for each in book.pages if each.name == "town").table.cells)
