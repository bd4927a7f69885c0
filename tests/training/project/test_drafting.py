"""What a new spec takes for the family, exposure, weight and order of the rows, and how options change it."""

import numpy as np
import pytest

from tabserve import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tabserve_training.splits.folds import make_folds
from tests.helpers import shared, to_csv

ROWS = 400
GENERATOR = np.random.default_rng(0)
YEARS = GENERATOR.uniform(0.1, 1, ROWS).round(2)
COUNTS = GENERATOR.poisson(YEARS)
AMOUNTS = GENERATOR.gamma(2, 500, ROWS).round(2)
DAYS = np.datetime64("2020-01-01") + GENERATOR.integers(900, size=ROWS)


@pytest.fixture
def draft(tmp_path):
    def draft(columns, **overrides):
        columns = {"x": np.random.default_rng(1).normal(size=ROWS).round(3), "y": COUNTS} | columns
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        (tmp_path / "t.csv").write_text(to_csv(rows))
        return open_file(
            Store(tmp_path / "models"), "t", tmp_path / "t.csv", ReadOptions(), Overrides("y", **overrides)
        )

    return draft


@pytest.mark.parametrize(
    ("y", "overrides", "family", "exposure"),
    [
        (COUNTS, {}, "poisson", "earned_exposure"),
        (AMOUNTS * (COUNTS > 0), {}, "tweedie", "earned_exposure"),
        (np.append([2, 2], COUNTS[2:].clip(0, 1)), {}, "poisson", "earned_exposure"),
        (np.append(-35.2, (AMOUNTS * (COUNTS > 0))[1:]), {}, "tweedie", "earned_exposure"),
        (AMOUNTS.round(), {"number": ["Earned Exposure"]}, "gaussian", None),
        (COUNTS, {"number": ["Earned Exposure"]}, "poisson", None),
        (AMOUNTS, {"exposure": "Earned Exposure"}, "gamma", "earned_exposure"),
        (COUNTS.clip(0, 1), {"exposure": "Earned Exposure"}, "poisson", "earned_exposure"),
        (COUNTS.clip(0, 1), {"adverse": "1"}, "binary", None),
    ],
)
def test_the_family_and_the_exposure(draft, y, overrides, family, exposure):
    dataset = draft({"Earned Exposure": YEARS, "y": y}, **overrides).dataset
    assert (dataset.target.family, dataset.target.exposure) == (family, exposure)
    assert len(dataset.inputs) == (1 if exposure else 2)


def test_a_rating_is_not_a_count(draft):
    assert draft({"y": 10 - COUNTS * 2}).dataset.target.family == "gaussian"


def test_rows_without_exposure_or_weight_are_counted_and_left_out(draft):
    project = draft({"exposure": ["", 0, -0.1, *YEARS[3:]], "w": [2, 2, 2, 0, *YEARS[4:]]}, weight="w")
    assert "3 of 400 rows have no exposure and are left out." in project.notes
    assert "1 of 400 rows have no weight and are left out." in project.notes
    assert project.dataset.exposure.tolist() == project.dataset.weight.tolist() == YEARS[4:].tolist()
    assert [field.name for field in project.dataset.inputs] == ["x"]


@pytest.mark.parametrize(
    ("columns", "overrides", "cause"),
    [
        ({}, {"family": "gamma"}, "gamma is for numbers above zero, but 'y' holds '0' on line"),
        ({"y": COUNTS - 1}, {"family": "poisson"}, "poisson is for numbers that are not negative"),
        ({}, {"family": "poison"}, "family must be one of gaussian, poisson, gamma, tweedie"),
        ({"w": [-1, *YEARS[1:]]}, {"weight": "w"}, "weight of 0 or more, but 'w' holds '-1' on line 2"),
        ({"e": ["a", "b"] * 200}, {"exposure": "e"}, "'a' on line 2"),
        ({}, {"exposure": "x"}, "no field is an input"),
        ({}, {"weight": "y"}, "is the target"),
        ({"y": COUNTS > 0}, {"threshold": 1.5}, "less than 1"),
        ({"d": ["a", "b"] * 200}, {"time": "d"}, "neither dates nor numbers"),
        ({"d": DAYS}, {"time": "d", "shuffle": True}, "either --time or --shuffle"),
    ],
)
def test_a_choice_that_does_not_fit_is_explained(draft, columns, overrides, cause):
    with pytest.raises(TabserveError, match=cause):
        draft(columns, **overrides)


def test_later_options_change_their_own_keys(draft):
    columns = {"exposure": YEARS, "sold": DAYS, "w": YEARS[::-1]}
    assert draft(columns).spec.table.time == "sold"
    spec = draft(columns, family="tweedie", shuffle=True, weight="w").spec
    assert (spec.target.family, spec.exposure, spec.table.time, spec.table.weight) == ("tweedie", "exposure", None, "w")
    assert spec.fields["w"].role == "ignored"
    assert draft(columns, number=["exposure"], time="sold").spec.exposure is None


def test_the_event_is_the_date_that_others_lead_up_to(draft):
    born = DAYS - GENERATOR.integers(7000, 25_000, ROWS)
    opened = DAYS - GENERATOR.integers(3000, size=ROWS)
    dataset = draft({"born": born, "account": opened, "applied": DAYS}).dataset
    assert [(field.is_event, field.measured_from) for field in dataset.inputs[1:]] == [
        (False, "applied"),
        (False, "applied"),
        (True, None),
    ]


def test_dates_of_birth_order_nothing_and_a_month_has_no_weekday(draft):
    months = (DAYS - GENERATOR.integers(7000, 25_000, ROWS)).astype("datetime64[M]").astype("datetime64[D]")
    dataset = draft({"when": months}).dataset
    assert dataset.timeline is None
    assert "weekday" not in dataset.inputs[1].date_parts


@pytest.mark.parametrize("overrides", [{}, {"group": "customer"}, {"time": "sold", "ignore": ["sold"]}])
def test_every_fold_is_judged_on_rows_later_than_all_that_it_learned_from(draft, overrides):
    customers = np.arange(ROWS) % 150
    folds = make_folds(draft({"sold": DAYS, "customer": customers}, **overrides).dataset, 0)
    assert "later periods by 'sold'" in folds.method
    for train, test in zip(folds.train, folds.test, strict=True):
        assert DAYS[train].max() < DAYS[test].min()
        assert "group" not in overrides or set(customers[train]).isdisjoint(customers[test])


@pytest.mark.parametrize(
    ("known_later", "condition"),
    [
        (np.where(COUNTS > 1, AMOUNTS, 0), "not 0"),
        (np.where((COUNTS > 0) & (AMOUNTS > 600), AMOUNTS.astype(str), ""), "filled in"),
        (np.where((COUNTS > 0) & (AMOUNTS > 600), "sued", np.where(YEARS > 0.5, "open", "new")), "'sued'"),
    ],
)
def test_a_column_that_gives_away_part_of_the_target_is_named(draft, known_later, condition):
    (caution,) = draft({"later": known_later, "y": COUNTS > 0}, adverse="true").cautions
    assert f"'later' gives the target away for part of the rows. Where it is {condition}," in caution


@pytest.mark.slow
def test_recoveries_are_named_and_honest_loans_are_not(tmp_path):
    def cautions(name):
        file = shared(f"tables/lending-club-{name}.csv.gz")
        return open_file(Store(tmp_path), name, file, ReadOptions(), Overrides("defaulted")).cautions

    assert ["'recoveries'" in caution for caution in cautions("leaky")] == [True]
    assert cautions("2011") == []


def test_a_later_table_brings_its_categories_unless_the_list_is_closed(draft, tmp_path):
    draft({"plan": ["a", "b"] * 200})
    later = draft({"plan": ["once", *"abc" * 133]})
    assert ([level.label for level in later.dataset.inputs[1].categories], later.dataset.inputs[1].open) == (
        ["a", "b", "c"],
        True,
    )
    assert any("new categories of plan" in note for note in later.notes)
    spec = tmp_path / "models" / "t" / "model.toml"
    spec.write_text(spec.read_text().replace("open = true\n", "open = false\n"))
    with pytest.raises(TabserveError, match="does not list: 'once' on line 2"):
        draft({"plan": ["once", *"abc" * 133]})


def test_a_later_family_or_weight_does_what_it_would_have_done_at_first(draft):
    columns = {"exposure": YEARS, "y": COUNTS.clip(0, 1)}
    assert draft(columns, adverse="1").dataset.target.family == "binary"
    assert draft(columns, family="poisson").dataset.target.exposure == "exposure"
    dataset = draft(columns, weight="exposure").dataset
    assert (dataset.exposure, dataset.weight.tolist(), len(dataset.inputs)) == (None, YEARS.tolist(), 1)


def test_a_rare_approval_is_not_the_adverse_class(draft):
    project = draft({"y": np.where(COUNTS > 1, "Approved", "Rejected")})
    assert project.dataset.target.adverse == "Rejected"
    assert any("'Rejected' is the bad outcome" in note for note in project.notes)


def test_the_event_has_no_upper_limit_and_is_required_where_dates_are_measured_from_it(draft):
    columns = {"sold": ["", *DAYS[1:]], "built": DAYS - 3 * np.arange(ROWS), "year": 2020 + np.arange(ROWS) % 4}
    assert draft(columns, time="sold").dataset.inputs[1].required
    assert draft(columns, time="year").dataset.inputs[3].max is None
