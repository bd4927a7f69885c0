import re

import pytest

import tabserve
from tabserve.common.figures import figure
from tests.helpers import SCRIPT

COMMON = ["Field importance", "Response curves", "Histograms", "no claim of legal compliance"]
OWN = {
    "shop": ["Predicted against actual", "Residuals", "Interval coverage", "Lift by decile", "面积", "가입일"],
    "tier": ["Confusion matrix", "ROC curve", "Calibration", "probability of each class"],
    "loan-approval": ["Confusion matrix", "Federal Reserve Bank of Boston", "female", "cannot be audited"],
}


def report(models, name):
    return tabserve.load(name, models=models).report.decode()


def cells(page, row_name):
    row = re.search(rf"<th>{row_name}</th>(.*?)</tr>", page, re.DOTALL)[1]
    return dict(re.findall(r'<td data-label="([^"]*)"[^>]*>([^< ]*)', row))


@pytest.mark.parametrize("name", OWN)
def test_the_report_is_complete_and_self_contained(models, name):
    page = report(models, name)
    assert [part for part in OWN[name] + COMMON if part not in page] == []
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert SCRIPT not in page


@pytest.mark.parametrize("name", OWN)
def test_the_report_describes_the_learners_that_the_blend_kept(models, name):
    kept = [component.learner for component in tabserve.load(name, models=models).manifest.pipeline.blend]
    page = report(models, name)
    described = re.findall(r"<h3>(Network|Trees|Linear)(?:, with [\d.]+% of the blend)?</h3>", page)
    assert described == [learner.capitalize() for learner in kept]
    assert ("Learning curves" in page) == ("network" in kept)


def test_the_report_states_its_version_and_agrees_with_itself(models):
    model = tabserve.load("shop", models=models)
    page, evaluation = model.report.decode(), model.manifest.evaluation
    assert f"Model report · version {model.version} ·" in page
    tile = re.search(r"Interval coverage</small><b>(.*?)</b>", page)[1]
    assert tile == cells(page, "All")["Covered"] == f"{evaluation.coverage:.1%}"

    held_out, seen = cells(page, "This model, held out"), cells(page, "This model, on training rows")
    assert held_out["R²"] == figure(evaluation.scores["r2"].mean)
    assert list(seen) == list(held_out)
    assert float(held_out["R²"]) - 0.01 < float(seen["R²"]) <= 1


def test_a_histogram_has_a_count_axis_that_its_bars_agree_with(models):
    page = report(models, "shop")
    histogram = page.split('aria-label="Histogram of Age"')[1].split("</figure>")[0]
    top = int(re.search(r'class="counts"><span>(\d+)', histogram)[1])
    bars = re.findall(r': (\d+) rows" style="height:([\d.]+)%', histogram)
    assert len(bars) > 8
    for count, height in bars:
        assert float(height) == pytest.approx(100 * int(count) / top, abs=0.06)


def test_the_audit_leaves_out_small_groups(models):
    page = report(models, "shop")
    audit = page.split('id="audit"')[1].split("<h2")[0]
    assert re.findall(r"<tr><th>(\w+)</th>", audit) == ["f", "m"]
    audited = int(cells(audit, "f")["Rows"]) + int(cells(audit, "m")["Rows"])
    assert 0 < int(cells(page, "All")["Rows"]) - audited <= 3
    assert "under 10 rows: 1" in audit
