import numpy as np

from tabserve_training.data.quantiles import BOOSTING_BINS, quantile_bins


def test_bins_keep_the_order_and_the_gaps_and_leave_few_values_alone():
    generator = np.random.default_rng(0)
    columns = np.column_stack([generator.lognormal(size=5000), generator.integers(0, 40, 5000) * 2.5])
    columns[:50] = np.nan
    binned = quantile_bins(columns)
    assert np.isnan(binned[:50]).all() and np.array_equal(binned[50:, 1], columns[50:, 1])
    in_order = binned[50:, 0][np.argsort(columns[50:, 0])]
    assert (np.diff(in_order) >= 0).all() and len(set(in_order)) == BOOSTING_BINS


def test_only_the_known_rows_set_the_edges():
    columns = np.random.default_rng(0).normal(size=(2000, 1))
    moved = columns + 100 * (np.arange(2000) >= 1000)[:, None]
    known = np.arange(1000)
    assert np.array_equal(quantile_bins(columns, known)[known], quantile_bins(moved, known)[known])
