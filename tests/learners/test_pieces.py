import numpy as np
import pytest

from tabserve.learners.pieces import Pieces, PieceTable


@pytest.mark.parametrize("rows", [0, 1, 3, 130, 1000])
@pytest.mark.parametrize("size", [1, 1e30])
def test_looking_pieces_up_is_multiplying_by_them(rows, size):
    generator = np.random.default_rng(0)
    knots = np.sort(generator.normal(size=(2, 61)))
    knots[0, -1] *= size
    low = knots[:, :-1].ravel()
    high = knots[:, 1:].ravel()
    parts = {"source": np.repeat([0, 2], 60), "low": low, "high": high, "center": low, "scale": 1 / (high - low)}
    pieces = Pieces({f"bins.{name}": part for name, part in parts.items()}, "bins")
    kernel = generator.normal(size=(120, 600))
    columns = generator.normal(size=(rows, 3)) * 2
    columns[::2, 2] = generator.choice(knots[1], len(columns[::2]))
    np.testing.assert_allclose(PieceTable(pieces, kernel)(columns), pieces(columns) @ kernel, atol=1e-12)
    np.testing.assert_allclose(pieces.times(columns, kernel), pieces(columns) @ kernel, atol=1e-12)
