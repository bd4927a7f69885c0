from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.simulated.tables import claims
from tabserve.common.errors import TabserveError
from tabserve.features.base import Context
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.learners.rating import Rating
from tabserve.model.model import Model
from tabserve_training.spec.recipes import Recipe
from tests.tariffs.portfolio import dataset, fitted_to, levels, rate_book
from tests.training import made_up


def model_of(book):
    return Model(book.definition, book.tensors)


def by_hand(book, values):
    columns = book.encoder.encode(values, Context())
    cells = [np.array(page.table.cells)[page.table.cells_of(columns)] for page in book.pages]
    return book.tariff.base * np.prod(cells, axis=0) if book.tariff.unit == "factor" else book.tariff.base + sum(cells)


def with_settings(data, **settings):
    return fitted_to(data, "own", {"own": Recipe(extends="rating", learners={"rating": settings})})


def test_a_rate_is_the_product_of_the_printed_cells_and_the_total_is_balanced():
    data, book = dataset("poisson"), rate_book("poisson")
    answers = model_of(book).score(data.request(np.arange(data.rows))).columns
    assert answers["rate"] == pytest.approx(by_hand(book, data.values), rel=1e-7)
    assert answers["prediction"].sum() == pytest.approx(data.y.sum(), rel=1e-4)
    assert all(cell == round(cell, 3) for page in book.pages for cell in page.table.cells)


def test_an_amount_is_their_sum_and_has_an_interval():
    data, book = dataset("gaussian"), rate_book("gaussian")
    answers = model_of(book).score(Rows(data.values)).columns
    assert answers["prediction"] == pytest.approx(by_hand(book, data.values).clip(0), abs=1e-5)
    assert 0.87 < np.mean((answers["lower"] <= data.y) & (data.y <= answers["upper"])) < 0.95


@pytest.mark.parametrize("adverse", ["good", "bad"])
def test_points_are_whole_and_on_the_stated_scale_against_the_adverse_class(adverse):
    data = dataset("binary", 1000)
    data = replace(data, target=data.target.model_copy(update={"adverse": adverse}))
    book = with_settings(data, points=700, odds=20, doubling=40)
    points = by_hand(book, data.values)
    risk = model_of(book).score(Rows(data.values)).columns[f"probability_{adverse}"]
    assert not (points % 1).any()
    assert (1 - risk) / risk == pytest.approx(20 * 2 ** ((points - 700) / 40), rel=1e-5)


def test_the_true_shape_is_found():
    pages = {page.name: page for page in rate_book("poisson").pages}
    age, pair = pages["age"], pages["age by use"]
    assert age.table.axes[0].edges[-1] == 30 and len(age.table.cells) < 12
    assert pair.table.axes[0].edges == (30,)
    # The two tables share the step between them.
    young, old = np.multiply(age.table.cells[-2:], np.array(pair.grid)[:, 0])
    assert np.log(young / old) == pytest.approx(0.8, abs=0.15)
    assert np.log(pair.grid) @ [-1, 1] @ [1, -1] == pytest.approx(1.2, abs=0.15)
    assert pages["use"].table.cells[0] == 1 and pages["value"].rows[0][-1].words == ("(missing)",)
    assert rate_book("poisson").summary().endswith("It leaves out noise.")


def test_few_of_many_fields_of_noise_get_a_table():
    table = claims(8000, seed=0)
    noise = np.random.default_rng(0).normal(size=(8000, 150)).round(2)
    extra = pl.DataFrame(noise, schema=[f"noise_extra_{number}" for number in range(150)])
    book = fitted_to(replace(table, frame=extra.hstack(table.frame)).dataset(), "rating")
    is_noise = [page.name.startswith("noise") for page in book.pages]
    assert sum(is_noise) < 15 and len(is_noise) - sum(is_noise) >= 3


def test_a_thin_level_is_shrunk_and_a_thick_one_is_not():
    generator = np.random.default_rng(0)
    kind = np.repeat([0.0, 1, 2, 3, 4], [3000, 1000, 1000, 1000, 2])
    y = generator.poisson(np.array([1, 1.3, 0.8, 1.1, 0])[kind.astype(int)]).astype(float)
    data = made_up.numbers(kind[:, None], y, "poisson", type="category", categories=levels(*"abcde"))
    (page,) = fitted_to(data).pages
    assert page.table.cells[:2] == pytest.approx((1, 1.3), abs=0.08)
    assert 0.6 < page.table.cells[4] < 1 and page.table.errors[4] > 3 * page.table.errors[1]


@pytest.mark.parametrize("family", ["poisson", "binary", "gaussian"])
def test_a_direction_holds_through_two_way_tables_that_would_break_it(family):
    generator = np.random.default_rng(0)
    values = generator.random((3000, 3)).round(2)
    x, first, second = values.T
    score = x * (1.5 - 2.5 * (first > 0.6) - 2 * (second > 0.7)) + first + second
    outcomes = {"poisson": generator.poisson(np.exp(score)), "binary": generator.logistic(3 * score - 3) > 0}
    y = outcomes.get(family, generator.normal(score, 0.3)).astype(float)
    book = fitted_to(made_up.numbers(values, y, family, monotone="increasing"))
    assert sum("x0 by" in page.name for page in book.pages) == 2
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 101), *[np.linspace(0, 1, 21)] * 2, indexing="ij"), axis=-1)
    scores = model_of(book).raw_scores(grid.reshape(-1, 3))[:, 0].reshape(grid.shape[:3])
    assert np.diff(scores, axis=0).min() > -1e-9 and np.ptp(scores, axis=0).max() > 0.5


@pytest.mark.parametrize("gaps", [0.2, 0.7])  # the gap's row is the base of the second
@pytest.mark.parametrize(
    "kind",
    [{"monotone": "increasing"}, {"flat": True}, {"flat": True, "type": "category", "categories": levels(*"abc")}],
)
def test_a_gap_keeps_its_direction_from_the_median_through_a_two_way_table(kind, gaps):
    generator = np.random.default_rng(0)
    x, other = generator.integers(3, size=600), generator.integers(2, size=600)
    is_gap = generator.random(600) < gaps
    y = generator.normal(np.where(is_gap, 4 - 6 * other, x), 0.3)
    values = np.column_stack([np.where(is_gap, np.nan, x), other])
    book = fitted_to(made_up.numbers(values, y, optional=True, gap_effect="raises", **kind))
    without, typical = (by_hand(book, np.array([[given, 0], [given, 1]])) for given in (np.nan, 1))
    assert without[0] > typical[0] + 2
    assert 0 <= round(without[1] - typical[1], 9) < 0.05


def test_the_seed_does_not_move_a_factor():
    assert fitted_to(dataset("poisson"), seed=1).tariff == rate_book("poisson").tariff


def test_the_cells_can_be_limited():
    book = with_settings(dataset("poisson"), cells=50, two_way=0)
    assert book.cell_count <= 50 < rate_book("poisson").cell_count
    assert {len(page.rows) for page in book.pages} == {1}


def test_a_control_goes_into_the_base_at_its_latest_value():
    generator = np.random.default_rng(0)
    x, year = generator.integers(2, size=(2, 4000)).astype(float)
    data = made_up.numbers(x[:, None], generator.poisson((1 + x) * (1 + year)).astype(float), "poisson")
    control = Field(name="year", column="year", type="integer", role="control")
    book = fitted_to(replace(data, fields=[*data.fields, control], controls={"year": year + 2020}))
    assert [page.name for page in book.pages] == ["x0"]
    assert by_hand(book, np.array([[0.0], [1.0]])) == pytest.approx([2, 4], rel=0.05)


def test_the_gaps_of_a_required_field_are_not_printed():
    generator = np.random.default_rng(0)
    kind = generator.choice([0, 1, np.nan], 2000, p=[0.6, 0.3, 0.1])
    y = generator.poisson(np.nan_to_num(1 + kind, nan=8)).astype(float)
    (page,) = fitted_to(
        made_up.numbers(kind[:, None], y, "poisson", type="category", categories=levels("a", "b"))
    ).pages
    assert [row.label for row in page.rows[0]] == ["a", "b"]
    assert page.table.cells == pytest.approx((1, 2), rel=0.1)


def test_one_row_and_many_get_the_same_scores_and_effects_add_up():
    book = rate_book("binary")
    columns = book.encoder.encode(dataset("binary").values[:200], Context())
    learner = Rating(book.tariff.model_dump(), {})
    scores = book.tariff.scores(columns)
    assert learner(columns) == pytest.approx(scores)
    assert np.vstack([learner(row[None]) for row in columns]) == pytest.approx(scores)
    attribution = learner.attribution(columns[:50])
    assert attribution.effects(columns, np.ones((200, 1))).sum(axis=1) + attribution.start == pytest.approx(
        scores[:, 0]
    )


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "tweedie", "binary"])
def test_a_tiny_table_with_an_exact_rule_gives_finite_answers(family):
    values = np.column_stack([np.arange(24.0), np.ones(24)])
    data = made_up.numbers(values, (values[:, 0] >= 12) + float(family == "gamma"), family)
    if family == "tweedie":
        data = replace(data, target=data.target.model_copy(update={"power": 1.5}))
    scores = model_of(fitted_to(data)).raw_scores(values)[:, 0]
    assert np.isfinite(scores).all() and scores[-1] > scores[0]


def test_several_classes_are_refused():
    with pytest.raises(TabserveError, match="cannot tell several classes apart"):
        fitted_to(made_up.dataset("multiclass"))
