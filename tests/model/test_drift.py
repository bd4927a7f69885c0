import numpy as np
import pytest

from tabserve.model.drift import Binner, Distribution, compare


def distribution(counts, **more):
    bins = len(counts)
    return Distribution(edges=range(bins - 2), labels=tuple(map(str, range(bins))), counts=counts.tolist(), **more)


def test_bins_hold_their_upper_edge_and_gaps_come_last():
    columns = np.array([[1, 1.5, 2, 9, np.nan], [0, 0, 0, 5, 5]])
    assert Binner([(1, 2), (4,)]).count(columns).tolist() == [1, 2, 1, 1, 3, 2, 0]


def test_the_index_of_large_samples_is_the_textbook_one():
    found = compare(distribution(np.array([500_000, 500_000])), [200_000, 800_000])
    assert found["psi"] == pytest.approx(0.3 * np.log(0.5 / 0.2) + 0.3 * np.log(0.8 / 0.5), abs=1e-4)
    assert found["status"] == "drift"


@pytest.mark.parametrize("training_rows", [1000, 20_000])
@pytest.mark.parametrize("live_rows", [200, 500])
@pytest.mark.parametrize("skew", [0, 1])
def test_a_hundred_categories_show_real_drift_and_no_other(training_rows, live_rows, skew):
    generator = np.random.default_rng(0)
    shares = np.arange(1, 101.0) ** -skew
    moved = shares * np.where(np.arange(100) % 2, 6, 1)

    def share_drifting(live_shares):
        statuses = []
        for _ in range(40):
            training = distribution(generator.multinomial(training_rows, shares / shares.sum()))
            statuses.append(compare(training, generator.multinomial(live_rows, live_shares / live_shares.sum())))
        return np.mean([found["status"] == "drift" for found in statuses])

    assert share_drifting(shares) <= 0.025
    assert share_drifting(moved) >= 0.9


def test_few_rows_and_the_passing_of_time_give_no_verdict():
    assert compare(distribution(np.array([50, 50])), [0, 199])["status"] == "too few rows"
    assert compare(distribution(np.array([50, 50]), watched=False), [0, 999])["status"] == "not watched"
