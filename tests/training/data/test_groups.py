import numpy as np
import pytest

from tabserve_training.data.groups import groups_by_content, merged


def coarse(rows, columns, levels):
    generator = np.random.default_rng(0)
    return generator.integers(levels, size=(rows, columns)).astype(float), generator.integers(2, size=rows).astype(
        float
    )


def crossings(groups, originals):
    """How many rows are parted from the first copy of their original."""
    _, first, which = np.unique(originals, return_index=True, return_inverse=True)
    return np.count_nonzero(groups != groups[first][which])


@pytest.mark.parametrize("copying", ["every row four times", "the rare class at random", "a bootstrap"])
def test_copies_of_coarse_rows_stay_together(copying):
    values, y = coarse(300, 5, 6)
    generator = np.random.default_rng(1)
    originals = {
        "every row four times": np.tile(np.arange(300), 4),
        "the rare class at random": np.append(np.arange(300), generator.choice(np.flatnonzero(y)[:40], 200)),
        "a bootstrap": generator.integers(300, size=600),
    }[copying]
    assert crossings(groups_by_content(values[originals], y[originals]), originals) == 0


def test_whole_multiples_are_found_even_among_few_combinations():
    values, y = coarse(300, 2, 5)
    groups = groups_by_content(np.repeat(values, 3, axis=0), np.repeat(y, 3))
    assert crossings(groups, np.repeat(np.arange(300), 3)) == 0
    assert groups.max() + 1 == 300


@pytest.mark.parametrize("target", ["noise", "a rule"])
def test_rows_that_repeat_by_chance_are_not_copies(target):
    values, y = coarse(3000, 3, 5)
    assert groups_by_content(values, y if target == "noise" else values.sum(axis=1)) is None


def test_a_copy_under_another_id_joins_both_ids():
    ids, copies = np.arange(200) // 2, np.arange(200)
    copies[[2, 4]] = 1, 3
    groups = merged(ids, copies)
    assert len(set(groups[:6])) == 1
    assert groups.max() + 1 == 98
