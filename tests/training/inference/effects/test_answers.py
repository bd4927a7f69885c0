"""What the guesses promise of single answers, for each learner."""

import numpy as np
import polars as pl
import pytest

from tabserve.tables.scoring.checking import check_frame
from tabserve_training.fitting.fit import fit
from tabserve_training.recipes import resolve_recipe
from tests.training.inference.loans import TENURES, loans, opened

BOOK = loans(1500)
LATER = loans(300, seed=1)


@pytest.fixture(scope="module", params=["linear", "trees", "rating", pytest.param("network", marks=pytest.mark.slow)])
def risk(request, tmp_path_factory):
    dataset = opened(BOOK, tmp_path_factory.mktemp("models")).dataset
    (fitted,) = fit(dataset, resolve_recipe(request.param, {}, dataset.rows), [np.arange(dataset.rows)], seed=0)

    def risk_with(**changes):
        rows = check_frame(fitted.model.fields, LATER.with_columns(**changes))
        rows.raise_problems()
        return fitted.model.score(rows).columns["probability_1"]

    return risk_with


def test_a_worse_applicant_is_never_safer(risk):
    for worse in [{"debt": pl.col("debt") + 0.1}, {"income": pl.col("income") / 2}]:
        assert (risk(**worse) >= risk()).all() and (risk(**worse) > risk()).any()


def test_an_ordered_category_keeps_its_direction(risk):
    steps = np.diff([risk(tenure=pl.lit(tenure)) for tenure in TENURES], axis=0)
    assert (steps <= 0).all() and (steps.sum(axis=0) < 0).all()


def test_noise_moves_no_answer(risk):
    assert (risk(lucky_number=pl.lit(7.5), pet=pl.lit("cat")) == risk()).all()


@pytest.mark.parametrize("edge", [-1.0, 1.0])
def test_past_the_edge_of_the_data_an_answer_stays_where_it_was(risk, edge):
    assert (risk(size=pl.lit(2.5 * edge)) == risk(size=pl.lit(edge))).all()
