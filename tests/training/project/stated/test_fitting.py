import glum
import numpy as np
import polars as pl
import pytest

from tabserve.tariffs.edits.differences import broken_directions
from tests.training.project.stated.books import Model, cells, fixed, table

PLAIN = '[recipes.plain]\nextends = "rating"\nlearners.rating.shrink = false\n[rating]\npairs = []\n'
PER_LOGIT = -20 / np.log(2)


@pytest.mark.parametrize(
    ("family", "unit", "young", "city", "term", "theirs"),
    [
        ("poisson", "factor", 1.4, 1.1, np.log, "poisson"),
        ("gamma", "factor", 1.4, 1.1, np.log, "gamma"),
        ("gaussian", "amount", 40, 12.5, float, "normal"),
        ("binary", "points", -20, -5, lambda points: points / PER_LOGIT, "binomial"),
    ],
)
def test_without_a_penalty_the_fit_is_glums_with_the_fixed_cells_as_an_offset(
    tmp_path, family, unit, young, city, term, theirs
):
    frame = table(family).drop("noise")
    model = Model(tmp_path, frame, family, free=["age", "power", "sporty"])
    statements = fixed("age", young, unit, below=25) + fixed("region", city, unit, levels='"city"')
    groups = 'groups = [["north", "south"]]'
    model.state(PLAIN + statements, age="bands = [25, 35, 65]", power="bands = [90, 120]", region=groups)
    book = model.fit("plain")
    assert cells(book, "age")["below 25"] == young
    assert cells(book, "region")["city"] == city

    age, power, region = (frame[name].to_numpy() for name in ("age", "power", "region"))
    dummies = [(age >= 25) & (age < 35), age >= 65, power < 90, power >= 120, region == "east", region == "west"]
    design = np.column_stack([*dummies, frame["sporty"]]).astype(float)
    offset = term(young) * (age < 25) + term(city) * (region == "city")
    offset += np.log(frame["years"].to_numpy()) if family == "poisson" else 0
    link = {"link": "log"} if family == "gamma" else {}
    glm = glum.GeneralizedLinearRegressor(family=theirs, alpha=0, gradient_tol=1e-8, **link)
    expected = glm.fit(design, frame["y"].to_numpy(), offset=offset).predict(design, offset=offset)
    if family == "gamma":  # whose own fit does not add up to the total
        expected *= frame["y"].sum() / expected.sum()
    # The rest is the rounding of printed cells.
    assert model.expected() == pytest.approx(expected, rel=0.04 if family == "binary" else 0.002)
    if family == "binary":
        assert cells(book, "power")["120 and over"] == round(glm.coef_[3] * PER_LOGIT)


def test_the_rest_is_fitted_around_a_fixed_cell_and_the_total_holds(tmp_path):
    frame = table(rows=12_000)
    model = Model(tmp_path, frame)
    free = model.fit()
    capped = model.state(fixed("age", 1.4321, below=25)).fit()
    assert cells(capped, "age")["below 25"] == 1.4321
    assert cells(capped, "sporty")["yes"] > 1.1 * cells(free, "sporty")["yes"]
    assert model.expected().sum() == pytest.approx(frame["y"].sum(), rel=1e-3)
    assert not broken_directions(capped)


def test_given_bands_and_groups_are_the_tables_rows_even_in_a_thin_tail(tmp_path):
    frame = table()
    top = int(frame["power"].sort()[-3])
    model = Model(tmp_path, frame)
    groups = 'groups = { rural = ["west", "north"] }'
    book = model.state(power=f"bands = [90, 91, {top}]", region=groups, noise="keep = true").fit()
    assert list(cells(book, "power")) == ["below 90", "90 to below 91", f"91 to below {top}", f"{top} and over"]
    assert sorted(cells(book, "region")) == ["city", "east", "north | west", "south"]
    assert cells(book, "noise")

    model.state(fixed("power", 9, from_=top)).fit()
    usual, powerful = (
        model.fitted.model.score(model.fitted.model.check.row(model.fitted.model.example | {"power": power}))
        for power in (100, top)
    )
    assert powerful.columns["rate"] == pytest.approx(9 * usual.columns["rate"], rel=1e-6)


@pytest.mark.parametrize(
    ("field", "cell", "given", "values"),
    [
        ("sporty", {"levels": '"no"'}, {}, (False, True)),
        ("age", {"from_": 25}, {"age": "bands = [25]"}, (50, 20)),
        ("age", {"from_": 19}, {}, (50, 18)),
    ],
)
def test_a_value_for_the_commonest_cell_is_relative_to_another(tmp_path, field, cell, given, values):
    model = Model(tmp_path, table(rows=3000)).state(fixed(field, 0.95, **cell), **given)
    model.fit()
    served = model.fitted.model
    common, other = served.score(served.check.rows([served.example | {field: each} for each in values])).columns["rate"]
    assert common / other == pytest.approx(0.95, rel=1e-5)


def test_a_field_fixed_at_one_has_no_table(tmp_path):
    book = Model(tmp_path, table()).state(fixed("age", 1)).fit()
    assert "age" not in [each.name for each in book.used_inputs]


def test_a_guessed_direction_gives_way_to_fixed_cells(tmp_path):
    model = Model(tmp_path, table())
    model.fit()
    assert model.fitted.definition.inputs[0].monotone == "decreasing"
    book = model.state(fixed("age", 0.8, below=21)).fit()
    assert model.fitted.definition.inputs[0].monotone is None
    assert list(cells(book, "age").values())[1] > 1.5


def interacting():
    frame = table(rows=12_000)
    more = np.random.default_rng(1).poisson(2 * frame["years"] * (frame["age"] < 30) * (frame["region"] == "city"))
    return frame.with_columns(y=pl.col("y") + more)


def test_no_guessed_two_way_table_undoes_a_fixed_cell(tmp_path):
    model = Model(tmp_path, interacting())
    book = model.state(fixed("age", 1.5, below=25) + fixed("age", 1, from_=45, below=55, base="true")).fit()
    assert "age by region" in [page.name for page in book.pages]
    served = model.fitted.model
    rows = [served.example | {"age": age, "region": region} for region in ("city", "east") for age in (20, 50)]
    young, old = served.score(served.check.rows(rows)).columns["rate"].reshape(2, 2).T
    assert young / old == pytest.approx(1.5, rel=1e-6)


def test_the_two_way_tables_are_those_that_are_listed(tmp_path):
    book = Model(tmp_path, interacting()).state('[rating]\npairs = [["power", "sporty"]]').fit()
    assert [page.name for page in book.pages if len(page.rows) == 2] == ["power by sporty"]


@pytest.mark.parametrize("pairs", ["[]", '[["region", "age"]]'])
def test_a_two_way_cell_is_fixed_and_the_others_are_fitted_only_if_the_table_is_listed(tmp_path, pairs):
    cell = fixed("age", 1.25, below=22, field_2='"region"', levels_2='["city"]')
    model = Model(tmp_path, interacting()).state(f"[rating]\npairs = {pairs}\n{cell}")
    (page,) = [page for page in model.fit().pages if len(page.rows) == 2]
    others = {value for place, value in enumerate(page.table.cells) if place not in page.table.fixed}
    assert {page.table.cells[place] for place in page.table.fixed} == {1.25}
    assert (others == {1}) == (pairs == "[]")


def test_levels_of_a_wide_category_can_be_fixed_and_grouped_while_the_rest_are_learned(tmp_path):
    frame = table(rows=12_000)
    generator = np.random.default_rng(2)
    dealers = generator.integers(0, 300, len(frame))
    more = generator.poisson(frame["years"] * (dealers % 3 == 0))
    frame = frame.with_columns(dealer=pl.Series([f"D{each}" for each in dealers]), y=pl.col("y") + more)
    model = Model(tmp_path, frame).state(fixed("dealer", 0.7, levels='"D3"'), dealer='groups = [["D0", "D1"]]')
    book = model.fit()
    (page,) = [page for page in book.pages if page.name == "dealer"]
    by_words = {frozenset(row.words): value for (row,), value in page.cells()}
    assert by_words[frozenset(["D3"])] == 0.7
    assert frozenset(["D0", "D1"]) in by_words
    assert max(by_words.values()) > 1.5 * min(value for words, value in by_words.items() if len(words) > 2)


@pytest.mark.parametrize("family", ["poisson", "binary"])
def test_toward_keeps_the_bands_and_moves_cells_only_on_evidence(tmp_path, family):
    model = Model(tmp_path, table(family), family)
    first = model.train(recipe="rating")

    def moves(book):
        assert [(page.name, [[row.label for row in rows] for rows in page.rows]) for page in book.pages] == [
            (page.name, [[row.label for row in rows] for rows in page.rows]) for page in first.pages
        ]
        old, new = (
            np.concatenate([each.tariff.terms(page.table.cells) for page in each.pages]) for each in (first, book)
        )
        return (new - old) / (PER_LOGIT if family == "binary" else 1)

    table(family, rows=1500, seed=1).write_csv(tmp_path / "alike.csv")
    table(family, seed=2, young=2).write_csv(tmp_path / "changed.csv")
    assert np.abs(moves(model.fit(None, tmp_path / "alike.csv", toward=1))).mean() < 0.05
    assert moves(model.fit(None, tmp_path / "changed.csv", toward=1)).max() > 0.7
    bounded = moves(model.fit(None, tmp_path / "changed.csv", toward=1, max_change=10))
    assert np.log(1.07) < bounded.max() <= np.log(1.1)
    assert bounded.min() >= np.log(0.9)
    assert model.expected().sum() == pytest.approx(model.dataset.y.sum(), rel=0.02)
    assert not moves(model.fit(None, tmp_path / "changed.csv", toward=1, max_change=0)).any()
