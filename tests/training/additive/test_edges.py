import numpy as np
import pytest

from tabserve_training.additive.edges import candidate_edges, roundest


@pytest.mark.parametrize(
    ("low", "high", "edge"),
    [(7, 12, 10), (20, 21, 21), (0.29, 0.3, 0.3), (-3, 4, 0), (1234, 1771, 1500), (-17, -12, -15)],
)
def test_the_roundest_number_between_two(low, high, edge):
    assert roundest(low, high) == edge


def test_every_band_holds_rows_whatever_their_scale():
    generator = np.random.default_rng(0)
    for scale in 10.0 ** generator.integers(-30, 30, 20):
        values = generator.standard_cauchy(500) * scale * (generator.random(500) < generator.uniform(0.1, 1))
        edges = candidate_edges(values, generator.random(500), 16)
        assert len(edges) > 10 and (np.diff(edges) > 0).all()
        assert np.bincount(np.searchsorted(edges, values, side="right"), minlength=len(edges) + 1).all()


@pytest.mark.parametrize("seed", range(10))
def test_no_band_is_a_sliver(seed):
    generator = np.random.default_rng(seed)
    values = generator.poisson(generator.lognormal(seed / 2, 1, 5000)).astype(float)
    edges = candidate_edges(values, np.ones(5000), 40, thin_share=0.01)
    assert np.bincount(np.searchsorted(edges, values, "right")).min() >= 50
