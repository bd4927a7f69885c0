"""What the guesses promise of single answers, for each learner."""

import numpy as np
import polars as pl
import pytest

from tabserve.tables.scoring.checking import check_frame
from tabserve_training.fitting.fit import fit
from tabserve_training.recipes import resolve_recipe
from tests.training.inference.loans import TENURES, loans, opened, planned

BOOK = loans(1500)
LATER = loans(300, seed=1)


def trained(project, recipe):
    dataset = project.dataset
    (fitted,) = fit(dataset, resolve_recipe(recipe, {}, dataset.rows), [np.arange(dataset.rows)], seed=0)
    return fitted.model


def chances(model, frame):
    rows = check_frame(model.fields, frame)
    rows.raise_problems()
    return model.score(rows).columns


@pytest.fixture(scope="module", params=["linear", "trees", "rating", pytest.param("network", marks=pytest.mark.slow)])
def risk(request, tmp_path_factory):
    model = trained(opened(BOOK, tmp_path_factory.mktemp("models")), request.param)
    return lambda **changes: chances(model, LATER.with_columns(**changes))["probability_1"]


def test_a_worse_applicant_is_never_safer(risk):
    for worse in [{"debt": pl.col("debt") + 0.1}, {"income": pl.col("income") / 2}]:
        assert (risk(**worse) >= risk()).all() and (risk(**worse) > risk()).any()


def test_an_ordered_category_keeps_its_direction(risk):
    risks = np.array([risk(tenure=pl.lit(tenure)) for tenure in TENURES])
    assert (np.diff(risks, axis=0) <= 0).all()
    is_at_the_floor = risks[0] == risks.min()
    assert is_at_the_floor.mean() < 0.05
    assert (risks[-1] < risks[0])[~is_at_the_floor].all()


def test_noise_moves_answers_little(risk):
    assert np.abs(risk(lucky_number=pl.lit(7.5), pet=pl.lit("cat")) - risk()).mean() < 0.25 * risk().std()


@pytest.mark.parametrize("edge", [-1.0, 1.0])
def test_past_the_edge_of_the_data_an_answer_stays_where_it_was(risk, edge):
    assert (risk(size=pl.lit(2.5 * edge)) == risk(size=pl.lit(edge))).all()


def test_a_thin_tail_earns_no_discount(risk):
    rich = BOOK["income"].quantile(0.985)
    assert (risk(income=pl.lit(BOOK["income"].max())) == risk(income=pl.lit(rich))).all()


@pytest.mark.parametrize(("target", "adverse"), [("defaulted", 1), ("approved", 0)])
def test_a_trend_toward_the_adverse_class_goes_on_through_the_tail(target, adverse, tmp_path):
    book = BOOK.select("debt", "income", (pl.col("defaulted") == adverse).cast(int).alias(target))
    model = trained(opened(book, tmp_path, target), "linear")
    debts = book["debt"].quantile(0.99), book["debt"].max() * 1.1
    risks = [chances(model, book.head(1).with_columns(debt=debt))[f"probability_{adverse}"] for debt in debts]
    assert risks[0] < risks[1]


@pytest.mark.parametrize("recipe", ["linear", "trees", "rating"])
def test_a_flat_category_moves_an_answer_by_its_gap_alone(recipe, tmp_path):
    is_blank = pl.int_range(pl.len()) % (12 - 9 * pl.col("defaulted")) == 0
    book = BOOK.select("debt", "defaulted", pet=pl.when(~is_blank).then("pet"))
    opened(book, tmp_path)
    spec = tmp_path / "loans" / "model.toml"
    spec.write_text(spec.read_text().replace("[fields.pet]", '[fields.pet]\nflat = true\ngap_effect = "raises"'))
    project = opened(book, tmp_path)

    pets = book["pet"].unique().sort(nulls_last=True)
    asked = pl.DataFrame({"pet": pets}).with_columns(debt=book["debt"].median())
    *given, blank = chances(trained(project, recipe), asked)["probability_1"]
    assert len(set(given)) == 1 and blank > given[0]


def test_a_word_for_a_gap_does_not_hide_an_order(tmp_path):
    book = BOOK.with_columns(tenure=pl.when(pl.int_range(pl.len()) % 8 == 0).then(pl.lit("n/a")).otherwise("tenure"))
    project = opened(book, tmp_path)
    assert planned(project)["tenure"].monotone == "decreasing"

    model = trained(project, "linear")
    by_word, blank = (chances(model, LATER.with_columns(tenure=pl.lit(gap, str))) for gap in ("n/a", None))
    assert (by_word["probability_1"] == blank["probability_1"]).all()


def test_neither_a_small_lucky_region_nor_an_unknown_one_is_much_safer(tmp_path):
    generator = np.random.default_rng(0)
    regions = generator.integers(40, size=4000)
    bad = generator.logistic(-1.5 + np.linspace(-0.6, 0.6, 40)[regions]) > 0
    names = [f"region {region}" for region in regions] + ["region 40"] * 8
    book = pl.DataFrame({"region": names, "defaulted": [*bad.astype(int), *[0] * 8]})
    asked = pl.DataFrame({"region": ["region 40", "elsewhere", "region 0", "region 39"]})
    project = opened(book, tmp_path)
    lucky, unknown, best, worst = chances(trained(project, "linear"), asked)["probability_1"]
    assert best < unknown < worst
    assert unknown == pytest.approx(bad.mean(), abs=0.02) and lucky > 0.75 * unknown


def test_many_rare_levels_keep_the_risk_that_they_share(tmp_path):
    generator = np.random.default_rng(0)
    is_rare = np.arange(3000) < 300
    makes = np.where(is_rare, np.arange(3000) + 100, generator.integers(30, size=3000))
    bad = generator.random(3000) < np.where(is_rare, 0.45, 0.12)
    book = pl.DataFrame({"make": [f"make {make}" for make in makes], "defaulted": bad.astype(int)})
    model = trained(opened(book, tmp_path, category=["make"]), "linear")
    assert chances(model, book.head(1))["probability_1"][0] == pytest.approx(0.45, abs=0.08)


def test_a_few_cells_with_many_claims_are_no_thin_tail(tmp_path):
    ages = np.tile(np.arange(18, 81), 6)
    years = np.where(ages < 22, 150.0, 1500.0)
    claims = np.random.default_rng(0).poisson(years * np.where(ages < 22, 0.4, 0.1 + np.abs(ages - 50) / 1000))
    cells = pl.DataFrame({"age": ages, "exposure": years, "claims": claims})
    model = trained(opened(cells, tmp_path, "claims", family="poisson", exposure="exposure", free=["age"]), "rating")
    assert chances(model, pl.DataFrame({"age": [18, 22]}))["rate"] == pytest.approx([0.4, 0.128], rel=0.15)


def test_a_handful_of_rows_earn_no_discount_for_a_number_that_is_otherwise_constant(tmp_path):
    is_lucky = (pl.col("defaulted") == 0) & (pl.int_range(pl.len()) < 20)
    book = BOOK.select("debt", "defaulted", houses=is_lucky.cum_sum() * is_lucky)
    model = trained(opened(book, tmp_path, decreasing=["houses"], number=["houses"]), "linear")
    none, many = chances(model, pl.DataFrame({"debt": 0.4, "houses": [0, 8]}))["probability_1"]
    assert none == many


def test_a_formula_may_free_an_ordered_category_whose_gap_had_an_effect(tmp_path):
    is_blank = pl.int_range(pl.len()) % (12 - 9 * pl.col("defaulted")) == 0
    book = BOOK.with_columns(tenure=pl.when(~is_blank).then("tenure"))
    formula = f"settled=tenure == '{TENURES[2]}'"
    tenure = planned(opened(book, tmp_path, derive=[formula], free=["settled"]))["tenure"]
    assert (tenure.monotone, tenure.gap_effect) == (None, None)


def test_a_listed_category_that_is_declared_missing_is_no_longer_a_category(tmp_path):
    book = BOOK.with_columns(tenure=pl.when(pl.int_range(pl.len()) % 8 == 0).then(pl.lit("unsaid")).otherwise("tenure"))
    assert "unsaid" in opened(book, tmp_path).spec.fields["tenure"].categories
    amended = opened(book, tmp_path, missing=["tenure=unsaid"], decreasing=["tenure"])
    assert list(amended.spec.fields["tenure"].categories) == TENURES


def test_the_linear_model_follows_a_monotone_field_that_bends(tmp_path):
    generator = np.random.default_rng(0)
    debt = generator.random(3000)
    book = pl.DataFrame({"debt": debt, "defaulted": generator.random(3000) < np.where(debt > 0.5, 0.5, 0.1)})
    asked = pl.DataFrame({"debt": [0.05, 0.3, 0.7, 0.95]})
    risks = chances(trained(opened(book, tmp_path), "linear"), asked)["probability_true"]
    assert risks == pytest.approx([0.1, 0.1, 0.5, 0.5], abs=0.07)


@pytest.mark.parametrize("recipe", ["linear", "rating"])
def test_a_rare_kind_of_row_is_not_safe_for_want_of_evidence(recipe, tmp_path):
    """A dozen rich applicants, none of whom defaulted."""
    is_rich = pl.int_range(pl.len()) < 12
    book = BOOK.select(
        "debt",
        income=pl.when(is_rich).then(2e6).otherwise("income"),
        job=pl.when(is_rich).then(pl.lit("judge")).otherwise("tenure"),
        defaulted=pl.when(is_rich).then(0).otherwise("defaulted"),
    )
    best = book.head(1).with_columns(debt=0.0, income=3e6)
    assert 1 / len(book) < chances(trained(opened(book, tmp_path), recipe), best)["probability_1"][0] < 0.1


@pytest.mark.parametrize("recipe", ["linear", "trees"])
def test_first_arrears_do_not_help_beside_a_grade_that_overcounts_them(recipe, tmp_path):
    generator = np.random.default_rng(0)
    has_arrears, worth = generator.random(2000) < 0.4, generator.normal(size=2000)
    months = np.where(has_arrears, generator.integers(1, 60, 2000), np.nan)
    bad = generator.logistic(-1.5 + worth + np.nan_to_num(1.2 - 0.02 * months)) > 0
    columns = {"grade": (worth + 0.8 * has_arrears).round(2), "months_since_arrears": months, "bad": bad}
    book = pl.DataFrame(columns, nan_to_null=True)
    project = opened(book, tmp_path, "bad")
    assert planned(project)["months_since_arrears"].gap_effect == "lowers"

    model = trained(project, recipe)
    never, lately = (chances(model, book.with_columns(months_since_arrears=months)) for months in (np.nan, 1))
    assert (lately["probability_true"] >= never["probability_true"]).all()
