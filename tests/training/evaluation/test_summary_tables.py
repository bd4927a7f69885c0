import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_curve

from benchmarks.simulated import checks
from benchmarks.simulated.tables import SUITE
from tabserve.common.summary_table import Cell
from tabserve.families import family_of, metrics
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve_training.evaluation.accuracy import accuracy_tables
from tabserve_training.evaluation.audit import audit
from tabserve_training.evaluation.cutoffs import Cutoffs, decision_tables, thresholds_table, with_best_cutoff
from tabserve_training.evaluation.totals import Totals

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


@pytest.mark.parametrize(("positive_is_adverse", "threshold"), [(True, 0.2), (False, 0.8)])
def test_thresholds_are_counted_for_the_adverse_class(positive_is_adverse, threshold):
    family, backtest = binary(positive_is_adverse, threshold)
    safest_half = np.argsort(RISK)[:2000]
    cohorts = {"sex": {"f": np.arange(4000), "m": safest_half}}
    declined = RISK >= 0.2
    counts = [f"{rows.sum():,}" for rows in (declined, declined & DEFAULTED, declined & ~DEFAULTED)]
    approved = 1 - declined.mean()

    line = lines(thresholds_table(family, backtest, cohorts))[f"{threshold} (in use)"]
    assert list(line.values())[1:] == [*counts, "4", f"{approved:.2f}", "1.00"]
    by_group = lines(decision_tables(family, backtest, cohorts, threshold)[0])
    assert list(by_group["f"].values())[1:] == [*counts, f"{approved:.1%}", f"{approved:.2f}"]
    assert by_group["m"]["Declined"] == "0"


@pytest.mark.parametrize("positive_is_adverse", [True, False])
def test_the_thresholds_on_offer_leave_no_wide_jump(positive_is_adverse):
    family, backtest = binary(positive_is_adverse)
    cutoffs = Cutoffs(backtest, family.adverse)
    choices = cutoffs.choices(0.5, steps=20)
    rises = np.diff([cutoffs.share_declined(threshold) for threshold in choices])
    assert 0 <= rises.min() < rises.max() < 0.06
    assert np.abs(np.diff(choices)).max() < 0.051


@pytest.mark.parametrize("positive_is_adverse", [True, False])
def test_the_calibration_error_is_that_of_the_lift_table(positive_is_adverse):
    family, backtest = binary(positive_is_adverse)
    (table,) = accuracy_tables(family, backtest)
    gaps = [abs(float(line["Actual"]) - float(line["Expected"])) for line in lines(table).values()]
    error = family.measure(backtest.outcomes, backtest.expected)["calibration_error"]
    assert np.mean(gaps) == pytest.approx(error, abs=5e-5)
    assert f"rows that are “y = {family.target.adverse}”" in table.about


def test_six_bands_are_not_called_deciles():
    family, backtest = binary(True)
    (table,) = accuracy_tables(family, backtest.take(np.arange(63)))
    assert (table.title, table.header[0], len(table.rows)) == ("Lift by band", "Band", 6)


@given(st.lists(st.floats(1e-3, 1e6), min_size=1, max_size=150))
def test_every_row_is_in_one_band_and_no_band_shows_a_few_heavy_rows(weights):
    bands = metrics.bands(np.arange(len(weights)), np.array(weights))
    assert np.concatenate(bands).tolist() == list(range(len(weights)))
    assert min(map(len, bands)) >= min(10, len(weights))


def test_a_small_group_without_a_bad_row_is_not_shown_as_surely_miscalibrated():
    family, backtest = binary(True)
    good = backtest.take(np.flatnonzero(~DEFAULTED & (RISK < 0.06))[:15])
    (line,) = audit(family, Field(name="member", column="member", type="flag"), np.ones(15), good).rows
    low, high = map(float, line[-1].limits.replace("%", "").split(" to "))
    assert low < 0 < high


def test_an_audit_names_a_bare_class_and_gives_every_share_in_percent():
    family, backtest = binary(True)
    table = audit(family, Field(name="member", column="member", type="flag"), np.ones(len(RISK)), backtest)
    assert table.header[2:4] == ["Actually “y = 1”", "Mean probability of “y = 1”"]
    shares = DEFAULTED.mean(), RISK.mean(), RISK.mean() - DEFAULTED.mean()
    assert [cell.text for cell in table.rows[0][2:]] == [f"{share:.1%}" for share in shares]


def test_a_cell_that_expects_little_has_wide_limits():
    family = family_of(Target(column="y", family="poisson"))
    y = np.append(np.zeros(2), np.tile([0] * 9 + [1], 100))
    totals = Totals.of(family, Backtest(Outcomes.of(y), np.full(len(y), 0.1)))
    assert totals.ratio(np.arange(2)) == Cell("0.00", "0.00 to 19.21")


@pytest.mark.parametrize("kind", ["loans", "claims", "costs", "severities"])
def test_the_limits_on_actual_over_expected_hold_the_truth_19_times_in_20(kind):
    generator = np.random.default_rng(0)
    table = SUITE[kind][0](30_000, 0)
    assert 0.92 < np.mean([held for _ in range(8) for held in checks.limits_hold(table, generator)]) < 0.98
