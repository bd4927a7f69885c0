"""A reviewer's checks of a report, and the choice of a threshold, in a real browser."""

import re
import shlex
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from sklearn import metrics

import tabserve
from tabserve.common.figures import amount, figure
from tabserve_training import training
from tabserve_training.evaluation.evaluate import evaluate
from tests.console.test_report import CUT_OFF
from tests.helpers import APPLICANT, copy_examples, run, serving

pytestmark = pytest.mark.slow


def zones():
    generator = np.random.default_rng(0)
    claims = generator.exponential(25, 63).round()
    return pl.DataFrame({"claims": claims, "payment": 20 + 3.4 * claims + generator.normal(0, 30, 63)})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The models folder, and the held-out rows of each model's new version."""
    folder = tmp_path_factory.mktemp("models")
    copy_examples(folder, "loan-approval", "auto-mpg")
    held_out = []

    def evaluate_and_keep(*arguments):
        evaluation, rows = evaluate(*arguments)
        held_out.append(rows)
        return evaluation, rows

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "evaluate", evaluate_and_keep)
        common = {"recipe": "linear", "promote": True, "models": folder, "quiet": True}
        tabserve.train(folder / "loan-approval" / "data.csv", name="loan-approval", threshold=0.5, **common)
        tabserve.train(zones(), "payment", name="zones", family="gaussian", **common)
        tabserve.train(folder / "auto-mpg" / "data.csv", name="auto-mpg", **common)
    return folder, dict(zip(("loan-approval", "zones", "auto-mpg"), held_out, strict=True))


@pytest.fixture(scope="module")
def server(trained):
    with serving("--models", trained[0]) as server:
        yield server


def tiles(part):
    return {
        tile.locator("small").first.inner_text(): tile.locator("b").inner_text() for tile in part.locator("div").all()
    }


def column(part, heading, name):
    section = part.locator(".summary-table").filter(has_text=re.compile(rf"^\s*{heading}"))
    cells = section.locator(f'td[data-label="{name}"]').all_inner_texts()
    return np.array([float(cell.split()[0].replace(",", "")) for cell in cells])


def markers(page, title):
    """`[2, points]`: where a chart draws them."""
    svg = unquote(page.get_by_alt_text(title).get_attribute("src"))
    return np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)" style="fill', svg), dtype=float).T


def test_a_classifiers_tiles_are_those_of_its_held_out_rows_and_of_its_tables(page, server, trained):
    page.goto(f"{server.url}/models/loan-approval/report")
    shown = tiles(page.locator(".tiles").first)
    backtest = trained[1]["loan-approval"].backtest
    y, approved = backtest.outcomes.y, backtest.expected[:, 1]
    assert shown["Held-out Gini"] == figure(2 * metrics.roc_auc_score(y, approved) - 1, 3)
    assert shown["Held-out AUC"] == figure(metrics.roc_auc_score(y, approved))
    assert shown["Held-out log loss"] == figure(metrics.log_loss(y, approved))

    rows, actual, expected = (column(page, "Lift by decile", name) for name in ("Rows", "Actual", "Expected"))
    assert rows.sum() == len(y)
    by_table = np.average(abs(actual - expected), weights=rows)
    assert float(shown["Held-out calibration error"]) == pytest.approx(by_table, abs=5e-5)
    assert np.average(actual, weights=rows) == pytest.approx(np.mean(y == 0), abs=5e-5)
    axes = page.locator(".plot .y").all_inner_texts()
    assert len(axes) > 2 and all("“denied”" in axis or axis == "Probability of a decline" for axis in axes)


def test_a_regressions_tiles_are_those_of_its_held_out_rows_and_of_its_tables(page, server, trained):
    page.goto(f"{server.url}/models/zones/report")
    shown = tiles(page.locator(".tiles").first)
    backtest = trained[1]["zones"].backtest
    pair = backtest.outcomes.y, backtest.expected
    assert shown == {
        "Held-out MAE": amount(metrics.mean_absolute_error(*pair)),
        "Held-out RMSE": amount(metrics.root_mean_squared_error(*pair)),
        "Held-out R²": figure(metrics.r2_score(*pair)),
        "Interval coverage": f"{backtest.covered.mean():.1%}",
    }
    spread = float(page.locator('td[data-label="SD"]').first.inner_text())
    assert float(shown["Held-out R²"]) == pytest.approx(1 - (float(shown["Held-out RMSE"]) / spread) ** 2, abs=1e-3)


def test_six_bands_are_not_called_deciles_and_the_charts_show_their_points(page, server):
    page.goto(f"{server.url}/models/zones/report")
    expected, actual = (column(page, "Lift by band", name) for name in ("Expected", "Actual"))
    assert len(expected) == 6
    assert "decile" not in page.inner_text("body").lower()
    for title, up in [("Predicted against actual", actual), ("Residuals", actual - expected)]:
        for drawn, stated in zip(markers(page, title), (expected, up), strict=True):
            assert abs(np.corrcoef(drawn, stated)[0, 1]) == pytest.approx(1, abs=1e-3)


def test_a_model_of_one_field_has_one_response_curve(page, server):
    page.goto(f"{server.url}/models/zones/report")
    assert "this field alone" not in unquote(page.get_by_alt_text("Response to Claims").get_attribute("src"))
    assert "dashed line separates" not in page.inner_text("body")


def test_each_axis_names_its_quantity_and_unit(page, server):
    page.goto(f"{server.url}/models/auto-mpg/report")
    unit = f"({server.get('/models/auto-mpg').json()['target']['unit']})"
    up, across = (page.locator(f".plot .{axis}").all_inner_texts() for axis in "yx")
    assert len(up) > 4 and all(unit in name for name in up + across[-2:])
    assert "Weight (pounds)" in across and "" not in across


def test_a_histograms_bars_hold_the_rows_that_they_name_and_its_ends_are_marked(page, server, trained):
    page.goto(f"{server.url}/models/auto-mpg/report")
    histogram = page.get_by_role("img", name="Histogram of Cylinders")
    cylinders = pl.read_csv(trained[0] / "auto-mpg" / "data.csv", infer_schema_length=None)["cylinders"]
    assert histogram.locator(".ticks span").first.inner_text() == "≤ 4"
    first = histogram.locator("i").first.get_attribute("title")
    assert first == f"3 to 4: {(cylinders <= 4).sum()} rows"
    assert histogram.locator("i").last.get_attribute("title") == f"8: {(cylinders == 8).sum()} rows"


def test_a_fields_figures_are_written_one_way_and_a_computed_field_is_explained(page, server):
    page.goto(f"{server.url}/models/auto-mpg/report")
    weights = page.locator("tr", has_text="Weight pounds").locator("td").all_inner_texts()
    assert weights[1:5] == ["1,613", "2,800", "2,970", "5,140"]

    page.goto(f"{server.url}/models/loan-approval/report")
    expect(page.locator('td[data-label="Accepted"]').nth(1)).to_have_text("a number from 0 to 1,944,000")
    expect(page.get_by_text("Loan to income is computed")).to_contain_text("loan_amount / income")


def test_a_threshold_is_chosen_on_a_phone_and_goes_live_by_the_command_shown(page, server, trained):
    folder, held_out = trained
    base = tabserve.load("loan-approval", models=folder)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/models/loan-approval/report")
    panel = page.locator(".explorer > section:visible")
    expect(page.get_by_text("Decisions that change").first).to_be_visible()
    expect(panel).to_contain_text("Threshold 0.5 (this version's)")
    panel.get_by_text("More ›").click()
    expect(panel).to_contain_text("Threshold 0.55")
    page.get_by_role("radio", name="Threshold 0.85", exact=True).click()
    page.keyboard.press("ArrowRight")
    threshold = float(page.locator(".explorer input:checked").input_value())
    assert threshold > 0.85

    backtest = held_out["loan-approval"].backtest
    declined, bad = backtest.expected[:, 1] < threshold, backtest.outcomes.y == 0
    counts = {"Declined": declined.sum(), "Bad caught": (declined & bad).sum(), "Good lost": (declined & ~bad).sum()}
    assert tiles(panel.locator(".tiles")) == {name: f"{count:,}" for name, count in counts.items()}
    sexes = pl.read_csv(folder / "loan-approval" / "data.csv")["Sex"].to_numpy()[held_out["loan-approval"].rows]
    by_sex = [(declined & ~bad & (sexes == sex)).sum() for sex in (0, 1)]
    assert column(panel, "Decisions by Sex", "Good lost").tolist() == by_sex
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    _, *command = shlex.split(panel.locator("code").inner_text())
    assert f"The target's threshold is {threshold}; was 0.5." in run(*command, "--models", folder).stdout
    new = tabserve.load("loan-approval", models=folder)
    assert (new.version, new.manifest.training.based_on) == (base.version + 1, base.version)
    before, after = (server.predict("loan-approval", APPLICANT, version=each.version) for each in (base, new))
    assert (after["threshold"], after["probabilities"]) == (threshold, before["probabilities"])
    assert f"threshold = {threshold}" in (folder / "loan-approval" / "model.toml").read_text()

    page.goto(f"{server.url}/models/loan-approval/report?version={new.version}")
    expect(page).to_have_title(re.compile(f"version {new.version}"))
    expect(page.get_by_text(f"when its probability is at least {threshold}.")).to_be_visible()
    assert tiles(panel.locator(".tiles"))["Declined"] == f"{declined.sum():,}"
    text = page.inner_text("body")
    assert [
        old for old in ("at least 0.5", "Held-out accuracy", "Confusion matrix", "Decisions that change") if old in text
    ] == []
    run("rollback", "loan-approval", "--models", folder)


def test_the_evaluation_opens_with_its_verdict_charts_both_versions_and_fits_a_phone(page, trained, tmp_path):
    folder = trained[0]
    table = pl.read_csv(folder / "loan-approval" / "data.csv")[:600]
    table.with_columns(pl.col("Income") + 1, today=pl.col("Investment")).write_csv(tmp_path / "new.csv")
    live = tabserve.load("loan-approval", models=folder).version
    options = ["--version", live, "--version", 1, "--current", "today", "--report", tmp_path / "page.html"]
    said = run("evaluate", "loan-approval", tmp_path / "new.csv", *options, "--models", folder).stdout

    page.set_viewport_size({"width": 360, "height": 740})
    page.set_content((tmp_path / "page.html").read_text("utf-8"))
    assert page.locator(".verdict b").all_inner_texts() == said.splitlines()[:3]
    curves = page.locator("figure", has_text="ROC curve").locator(".key span").all_inner_texts()
    assert curves == [f"Version {live} (live)", "Version 1"]
    expect(page.get_by_role("heading", name="Swap set")).to_have_count(2)
    assert page.evaluate(CUT_OFF) == []
