import numpy as np
import pytest

from tabserve_training.evaluation.fingerprint import fingerprint, row_hashes, share_seen

HASH = 8303972370233313250


def table(generator, rows, levels):
    return generator.integers(levels, size=(3, rows)).astype(float)


def test_the_hash_of_a_row_never_changes_and_survives_saving_again():
    assert row_hashes(np.array([[0.1], [np.nan], [0.0]])).tolist() == [HASH]
    assert row_hashes(np.array([[0.1 + 1e-15], [-np.nan], [-0.0]])).tolist() == [HASH]


@pytest.mark.parametrize("rows", [25, 5000])
def test_a_copy_in_any_order_is_recognised(rows):
    hashes = row_hashes(table(np.random.default_rng(0), rows, 3))
    assert share_seen(fingerprint(hashes), hashes[::-1]) == 1


def test_the_share_of_training_rows_is_estimated():
    generator = np.random.default_rng(0)
    old, new = (row_hashes(table(generator, 50_000, 1000)) for _ in range(2))
    assert share_seen(fingerprint(old), old[:2000]) > 0.75
    assert share_seen(fingerprint(old), np.concatenate([old[:6000], new[:14_000]])) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("levels", [2, 6, 12, 25, 1000])
def test_new_rows_that_repeat_old_ones_by_chance_are_not_called_training_rows(levels):
    generator = np.random.default_rng(0)
    for _ in range(40):
        old, new = (row_hashes(table(generator, rows, levels)) for rows in generator.integers(30, 8000, 2))
        assert share_seen(fingerprint(old), new) == 0
