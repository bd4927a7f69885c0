import numpy as np
import pytest

from tabserve_training.additive.curvature import curvature_matrix
from tabserve_training.additive.terms import Term


@pytest.mark.parametrize("rows", [10, 300, 20_000], ids=["no table joined", "some", "most"])
def test_it_is_that_of_the_whole_design_matrix(rows):
    generator = np.random.default_rng(rows)
    terms = []
    for cells, coefficients in [(2, 1), (9, 11), (3, 2), (30, 4), (4, 3), (5, 0)]:
        basis = generator.normal(size=(cells, coefficients))
        terms.append(Term((), generator.integers(0, cells, rows), basis, np.zeros(coefficients, dtype=int)))
    curvatures = generator.random(rows)

    design = np.hstack([np.ones((rows, 1)), *(term.basis[term.cells] for term in terms)])
    assert curvature_matrix(terms, curvatures) == pytest.approx(design.T * curvatures @ design)
