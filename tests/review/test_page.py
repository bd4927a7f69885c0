import re

import httpx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from scipy.special import expit

from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tests.helpers import SCRIPT, run, shared
from tests.review.analyst import LONG, Analyst, Keyboard, Mouse
from tests.review.books import reviewing


def through_each_action(analyst, number, category, other, spare, value, edge):
    """`number` is a column and its field."""
    page, (column, name) = analyst.page, number
    analyst.open(spare)
    for role in ("Ignore", "Use", "Protect"):
        analyst.act(role)
        expect(analyst.button(role)).to_have_attribute("aria-pressed", "true")

    analyst.open(column)
    for direction in ("Only falls", "Free"):
        analyst.act(direction)
        expect(analyst.button(direction)).to_have_attribute("aria-pressed", "true")
    before = analyst.edges(name)
    for last in (str(edge), str(edge + 1)):  # added, and then moved
        analyst.enter(f"Edges of {name}", " ".join([*before, last]), f"Apply the edges of {name}")
        assert set(analyst.edges(name)) == {*before, last}
    analyst.act(f"Remove the edge {before[0]} of {name}")
    assert set(analyst.edges(name)) == {*before[1:], last}
    expect(analyst.button(f"Apply the edges of {name}")).to_be_focused()

    label = next(iter(analyst.cells()))
    analyst.enter(label, str(value), label.replace("Value of", "Fix"))
    assert analyst.cells()[label] == value
    analyst.act("Undo")
    assert analyst.cells()[label] != value
    page.reload()
    analyst.act("Redo")
    assert analyst.cells()[label] == value

    pair = page.get_by_role("button", name=f"Drop {name} by {other}")
    for is_dropped in (True, False):
        analyst.hands.choose(analyst.control("Other field of a two-way table"), other)
        analyst.act("Add two-way table")
        expect(pair).to_be_visible()
        if is_dropped:
            analyst.act(pair)
            expect(pair).to_have_count(0)
    analyst.enter("Note", SCRIPT, "Keep the note")
    if analyst.control("Reason if low").count():
        analyst.enter("Reason if low", "Too short a history.", "Keep the reason")

    analyst.open(category)
    if analyst.button("Give it a table").count():
        analyst.act("Give it a table")
    ticks = page.get_by_role("checkbox")
    count = ticks.count()
    for place in (0, 1):
        analyst.hands.press(ticks.nth(place))
    analyst.act("Merge ticked")
    expect(ticks).to_have_count(count - 1)


def assert_saves_what_it_shows(analyst, folder, name):
    page, shown = analyst.page, {}
    for column in page.locator("#columns a:not(.left-out) > span > span").all_inner_texts():
        analyst.open(column)
        shown |= analyst.cells()
    base = page.locator("#facts").get_by_text("Base").inner_text()
    analyst.hands.press(analyst.button("Save…"))
    expect(page.locator("#difference")).to_contain_text(f'+note = "{SCRIPT}"')
    analyst.act("Write the spec and train")
    expect(page.locator("#command")).to_contain_text(f"tabserve promote {name} 2", timeout=LONG)
    assert page.evaluate("window.hacked") is None

    store = Store(folder)
    model = store.load(name, 2)
    book = RateBook.of(model.manifest, model.bundle.tensors)
    assert sorted(shown.values()) == sorted(value for each in book.pages for value in each.table.cells)
    assert float(base.removeprefix("Base ").replace(",", "")) == book.tariff.base
    assert store.current(name) == 1
    return model


def test_a_change_is_refitted_shown_and_saved(page, folder):
    with reviewing("tariff", folder) as address:
        page.goto(address)
        analyst = Analyst(Mouse(page))
        ignored = page.locator(".card", has_text="What ignored columns would add")
        expect(ignored.locator("summary").first).to_contain_text("parking clear")
        analyst.open("parking")
        analyst.act("Use")
        expect(page.locator("#impact")).to_contain_text(re.compile(r"Held-out deviance[\d.]+-0\.\d+"))
        analyst.open("region")
        expect(page.locator("#view")).to_contain_text(SCRIPT)
        analyst.enter("Note", SCRIPT, "Keep the note")
        assert_saves_what_it_shows(analyst, folder, "tariff")


@pytest.mark.slow
def test_typed_words_outlast_a_refit_and_the_open_column_stays_in_sight(page, folder):
    with reviewing("tariff", folder) as address:
        page.set_viewport_size({"width": 1400, "height": 400})
        page.goto(address)
        analyst = Analyst(Mouse(page))
        analyst.open("region")
        assert page.get_by_role("checkbox").first.bounding_box()["height"] < 20
        analyst.hands.write(analyst.control("Note"), "As filed")
        analyst.act("Ignore")
        expect(analyst.control("Note")).to_have_value("As filed")
        analyst.act("Keep the note")
        analyst.act("Undo")
        expect(analyst.control("Note")).to_have_value("")

        analyst.hands.write(analyst.control("Note"), "Of the region only")
        Analyst(Keyboard(page)).open("years")
        expect(analyst.control("Note")).to_have_value("")
        expect(page.locator("#columns [aria-current]")).to_be_in_viewport()
        page.reload()
        analyst.open("region")
        expect(analyst.control("Note")).to_have_value("Of the region only")
        analyst.button("Save…").click()
        expect(page.locator("#difference")).to_contain_text("not saved: Note for region.")


@pytest.mark.slow
def test_a_typed_value_outlasts_the_fixing_of_another(page, folder):
    with reviewing("tariff", folder) as address:
        page.goto(address)
        analyst = Analyst(Mouse(page))
        analyst.open("age")
        analyst.enter("Edges of age", "30 50", "Apply the edges of age")
        waiting = analyst.control("Value of age 50 and over")
        analyst.hands.write(waiting, "0.77")
        analyst.enter("Value of age below 30", "1.90", "Fix age below 30")
        expect(waiting).to_have_value("0.77")
        expect(page.locator(".is-typed")).to_have_count(1)
        assert analyst.edges("age") == ["30", "50"]


@pytest.mark.slow
def test_edges_by_commas_in_a_long_table_and_a_small_window(page, folder):
    with reviewing("tariff", folder) as address:
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(address)
        analyst = Analyst(Mouse(page))
        analyst.open("age")
        expect(page.locator("canvas").first).to_be_in_viewport(ratio=0.5)
        for unclear in ("25,5", "1,500,750", "2,5,3,5"):
            analyst.control("Edges of age").fill(unclear)
            analyst.button("Apply the edges of age").click()
            expect(page.locator("#notice")).to_contain_text(f"'{unclear}' is not a plain number")
        edges = [str(edge) for edge in range(20, 78, 2)]
        analyst.enter("Edges of age", ",".join(edges), "Apply the edges of age")
        assert analyst.edges("age") == edges

        page.set_viewport_size({"width": 700, "height": 800})
        analyst.enter("Value of age 76 and over", "0.5", "Fix age 76 and over")
        expect(analyst.control("Value of age 76 and over")).to_be_in_viewport()
        expect(page.locator("#impact").get_by_text("Total")).to_be_in_viewport()


@pytest.mark.slow
def test_a_question_of_direction_is_answered_where_it_stands(page, tmp_path):
    generator = np.random.default_rng(0)
    income = generator.normal(size=4000)
    debt = income + generator.normal(0, 0.6, 4000)
    bad = generator.random(4000) < expit(-1 - 2 * income + debt)
    pl.DataFrame({"income": income, "debt": debt, "bad": bad.astype(int)}).write_csv(tmp_path / "loans.csv")
    run("train", tmp_path / "loans.csv", "--target", "bad", "--recipe", "rating", "--models", tmp_path / "models")
    with reviewing("loans", tmp_path / "models") as address:
        page.goto(address)
        analyst = Analyst(Mouse(page))
        analyst.act("debt: Only rises")
        expect(analyst.button("debt: Only rises")).to_have_attribute("aria-pressed", "true")
        expect(analyst.button("debt: Only rises")).to_be_focused()
        expect(page.locator("#view")).to_contain_text("No longer asked.")
        analyst.act("debt: Free")
        expect(page.locator("#impact")).not_to_contain_text("…", timeout=LONG)
        assert page.locator("#impact").evaluate("(panel) => panel.scrollWidth <= panel.clientWidth")


def test_only_its_own_page_is_answered_and_no_row_is_shown(folder):
    with reviewing("tariff", folder) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        assert address.startswith("http://127.0.0.1:")
        assert client.get("overview", headers={"Host": "elsewhere.example"}).status_code == 403
        assert client.post("save", json={"revision": 0}, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
        assert client.post("change", json={"revision": 0, "change": {"kind": "fix"}}).status_code == 422
        assert client.get("field", params={"name": "nothing"}).status_code == 404
        overview = client.get("overview")
        answers = [client.get("field", params={"name": each["name"]}) for each in overview.json()["columns"]]
        assert all(answer.is_success and "person-" not in answer.text for answer in [overview, *answers])


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("hands", [Mouse, Keyboard])
@pytest.mark.parametrize("name", ["hmeq", "motor"])
def test_each_action_on_a_real_table(page, tmp_path, hands, name):
    folder = tmp_path / "models"
    if name == "hmeq":
        table, options = shared("tables/hmeq.csv"), ["--target", "BAD"]
        plot = {"number": ("CLAGE", "clage"), "category": "JOB", "other": "ninq", "spare": "YOJ"}
        plot |= {"value": -30, "edge": 333}
    else:
        table = tmp_path / "motor.parquet"
        pl.read_parquet(shared("tables/french-motor.parquet")).sample(50_000, seed=0).write_parquet(table)
        options = ["--target", "ClaimNb", "--exposure", "Exposure", "--ignore", "ClaimAmount"]
        plot = {"number": ("DrivAge", "driv_age"), "category": "VehBrand", "other": "density", "spare": "VehPower"}
        plot |= {"value": 1.25, "edge": 83}
    run("train", table, *options, "--name", name, "--recipe", "rating", "--models", folder)
    with reviewing(name, folder) as address:
        page.goto(address)
        analyst = Analyst(hands(page))
        through_each_action(analyst, **plot)
        fields = {field.name: field for field in assert_saves_what_it_shows(analyst, folder, name).manifest.fields}
    assert name == "motor" or fields["clage"].reason.low == "Too short a history."
