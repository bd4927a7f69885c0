import re

import numpy as np
import pytest

import tabserve
from tabserve.model.fields import Target
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.folds import make_folds
from tabserve_training.evaluation.metrics import measure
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


def test_metrics_have_their_textbook_values():
    found = measure(Target(column="y", task="regression"), np.array([1.0, 2, 3, 6]), np.array([1.0, 2, 3, 2]))
    assert found == pytest.approx({"mae": 1, "rmse": 2, "r2": 1 - 16 / 14})
    shares = np.array([0.2, 0.6, 0.4, 0.9])
    found = measure(Target(column="y", task="binary"), np.array([0.0, 0, 1, 1]), np.column_stack([1 - shares, shares]))
    loss = -np.log([0.8, 0.4, 0.4, 0.9]).mean()
    assert found == pytest.approx({"accuracy": 0.5, "auc": 0.75, "log_loss": loss, "calibration_error": 0.025})


@pytest.mark.parametrize(("rows", "count"), [(60, 15), (1000, 5), (50_001, 1)])
def test_evaluation_is_sized_by_the_table(rows, count):
    folds = make_folds(
        Dataset([], Target(column="y", task="regression"), np.empty((rows, 0)), np.arange(rows), {}, []), 0
    )
    assert len(folds.test) == count
    assert all(
        sorted([*train, *test]) == list(range(rows)) for train, test in zip(folds.train, folds.test, strict=True)
    )
