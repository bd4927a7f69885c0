import numpy as np
import pytest

from tabserve_training.evaluation.fingerprint import Identities, fingerprint, row_hashes, share_seen

HASH = 8303972370233313250


def table(generator, rows, levels):
    return generator.integers(levels, size=(3, rows)).astype(float)


def seen(old, new):
    """Of columns `[3, rows]`, whose last is the outcome."""
    return share_seen(fingerprint(row_hashes(old)), Identities(row_hashes(new[:-1]), new[-1]))


def test_the_hash_of_a_row_never_changes_and_survives_saving_again():
    assert row_hashes(np.array([[0.1], [np.nan], [0.0]])).tolist() == [HASH]
    assert row_hashes(np.array([[0.1 + 1e-15], [-np.nan], [-0.0]])).tolist() == [HASH]


@pytest.mark.parametrize("rows", [25, 5000])
def test_a_copy_in_any_order_is_recognised(rows):
    old = table(np.random.default_rng(0), rows, 3)
    assert seen(old, old[:, ::-1]) == 1


def test_the_share_of_training_rows_is_estimated():
    generator = np.random.default_rng(0)
    old, new = (table(generator, 50_000, 1000) for _ in range(2))
    assert seen(old, old[:, :2000]) > 0.75
    assert seen(old, np.hstack([old[:, :6000], new[:, :14_000]])) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("levels", [2, 6, 12, 25, 1000])
def test_new_rows_that_repeat_old_ones_by_chance_are_not_called_training_rows(levels):
    generator = np.random.default_rng(0)
    for _ in range(40):
        old, new = (table(generator, rows, levels) for rows in generator.integers(30, 8000, 2))
        assert seen(old, new) == 0


@pytest.mark.parametrize("frequency", [0.08, 0.3])
def test_renewals_are_not_training_rows_though_most_repeat_last_years_outcome(frequency):
    generator = np.random.default_rng(0)
    for _ in range(20):
        policies = table(generator, 20_000, 100_000)[:2]
        risks = frequency * generator.gamma(2, 0.5, 20_000)  # each customer's own, in both years
        old, new = (np.vstack([policies, generator.poisson(risks)]) for _ in range(2))
        assert seen(old, new) == 0
        assert seen(old, old[:, :12_000]) > 0.8
