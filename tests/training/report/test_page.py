import re

import pytest

import tabserve
from tests.helpers import SCRIPT


def report(models, name):
    return tabserve.load(name, models=models).report.decode()


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        (
            "shop",
            [
                "Predicted against actual",
                "Residuals",
                "Train against held-out R²",
                "Interval coverage",
                "面积",
                "가입일",
            ],
        ),
        ("tier", ["Confusion matrix", "ROC curve", "Calibration"]),
        ("loan-approval", ["Confusion matrix", "Federal Reserve Bank of Boston", "female", "cannot be audited"]),
    ],
)
def test_the_report_is_complete_and_self_contained(models, name, parts):
    page = report(models, name)
    common = [
        "Histogram boosting",
        "Learning curves",
        "Field importance",
        "Response curves",
        "Histograms",
        "parameters",
    ]
    assert [part for part in [*parts, *common, "no claim of legal compliance"] if part not in page] == []
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert SCRIPT not in page


def test_the_audit_leaves_out_small_groups(models):
    audit = report(models, "shop").split('id="audit"')[1].split("<h2")[0]
    groups = dict(re.findall(r"<tr><th>(\w+)</th><td>(\d+)", audit))
    assert (list(groups), sum(map(int, groups.values()))) == (["f", "m"], 397)
    assert "under 10 rows: 1" in audit
