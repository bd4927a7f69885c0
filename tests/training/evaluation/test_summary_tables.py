import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve, precision_score, recall_score

from tabserve.families import family_of
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve_training.evaluation.accuracy import accuracy_tables
from tabserve_training.evaluation.cutoffs import with_best_cutoff

CLASSES = (Level(code="0", label="0"), Level(code="1", label="1"))
RISK = np.random.default_rng(0).beta(2, 12, 4000)
DEFAULTED = np.random.default_rng(1).random(4000) < RISK


def binary(positive_is_adverse, threshold=0.5):
    adverse = "1" if positive_is_adverse else "0"
    family = family_of(Target(column="y", family="binary", classes=CLASSES, adverse=adverse, threshold=threshold))
    probability = RISK if positive_is_adverse else 1 - RISK
    y = (positive_is_adverse == DEFAULTED).astype(float)
    return family, Backtest(Outcomes.of(y), np.column_stack([1 - probability, probability]))


def lines(summary_table):
    return {
        row[0].text: dict(zip(summary_table.header, (cell.text for cell in row), strict=True))
        for row in summary_table.rows
    }


@pytest.mark.parametrize(("positive_is_adverse", "threshold"), [(True, 0.2), (False, 0.8)])
def test_thresholds_are_tabulated_for_the_adverse_class(positive_is_adverse, threshold):
    family, backtest = binary(positive_is_adverse, threshold)
    safest_half = np.argsort(RISK)[:2000]
    cohorts = {"sex": {"f": np.arange(4000), "m": safest_half}}
    line = lines(accuracy_tables(family, backtest, cohorts)[0])[f"{threshold} (in use)"]
    flagged = RISK >= 0.2
    assert list(line.values())[1:] == [
        f"{flagged.mean():.1%}",
        f"{precision_score(DEFAULTED, flagged):.1%}",
        f"{recall_score(DEFAULTED, flagged):.1%}",
        "4",
        f"{1 - flagged.mean():.2f}",
        "1.00",
    ]


@pytest.mark.parametrize("positive_is_adverse", [True, False])
def test_a_cutoff_that_catches_few_of_the_rare_class_gives_way_to_the_best_f1(positive_is_adverse):
    family, backtest = binary(positive_is_adverse)
    target, note = with_best_cutoff(family, backtest)
    cut = target.threshold if positive_is_adverse else 1 - target.threshold
    precision, recall, _ = precision_recall_curve(DEFAULTED, RISK)
    best = np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert f1_score(DEFAULTED, cut <= RISK) == pytest.approx(best, abs=0.005)
    assert f"{target.threshold:g}" in note
    assert with_best_cutoff(family_of(target), backtest) == (target, None)


def test_lift_is_by_tenths_of_exposure():
    rate = np.repeat([0.1, 0.3], [900, 100])
    exposure = np.repeat([1 / 9, 1], [900, 100])
    family = family_of(Target(column="y", family="tweedie", exposure="years"))
    backtest = Backtest(Outcomes.of(rate * exposure, exposure), rate * exposure / 2, np.ones(1000))
    deciles = list(lines(accuracy_tables(family, backtest)[0]).values())
    assert [float(line["Exposure"]) for line in deciles] == pytest.approx([20] * 10, abs=1.01)
    assert [deciles[n]["Lift"] for n in (0, -1)] == ["0.50", "1.50"]
    assert {line["Actual / expected"] for line in deciles} == {"2.00"}
