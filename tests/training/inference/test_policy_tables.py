"""What a new spec makes of an insurer's table: its exposure, its costs, its policy numbers and its years."""

import numpy as np
import pytest

from tabserve import TabserveError
from tabserve.tables.options import ReadOptions
from tabserve_training.data.columns import load_table
from tabserve_training.project.drafting import draft_spec
from tabserve_training.spec.overrides import Overrides
from tests.tables.files import delimited, source
from tests.training.data.drafts import drafted

ROWS = 400
GENERATOR = np.random.default_rng(0)
DAYS = np.append(365, GENERATOR.integers(20, 366, ROWS - 1))
YEARS = (DAYS / 365).round(3)
MONTHS = np.ceil(YEARS * 12)
COUNTS = GENERATOR.poisson(0.6 * YEARS)
AMOUNTS = GENERATOR.gamma(4, 250, ROWS).round(2)
COSTS = COUNTS * AMOUNTS
X = GENERATOR.normal(size=ROWS).round(3)


def policies(columns, **overrides):
    columns = {"x": X, "y": COUNTS} | columns
    return drafted(delimited([list(columns), *zip(*columns.values(), strict=True)]), **overrides)


@pytest.mark.parametrize(
    ("name", "values", "overrides", "unit", "years"),
    [
        ("Exposure", YEARS, {}, "years", YEARS),
        ("Exposure", YEARS * 30, {}, "years", YEARS * 30),
        ("Exposure", DAYS, {}, "days", DAYS / 365),
        ("Exposure", MONTHS, {}, "months", MONTHS / 12),
        ("Exposure", DAYS // 2, {"exposure_unit": "days"}, "days", DAYS // 2 / 365),
        ("ExpoDays", DAYS * 3, {}, "days", DAYS * 3 / 365),
        ("days at risk", DAYS, {}, "days", DAYS / 365),
        ("months_covered", MONTHS, {}, "months", MONTHS / 12),
        ("miles", DAYS, {"exposure": "miles"}, None, DAYS),
    ],
)
def test_an_exposure_is_counted_in_years(name, values, overrides, unit, years):
    spec, dataset = policies({name: values}, **overrides)
    assert (spec.target.exposure, spec.target.exposure_unit) == (name, unit)
    assert dataset.outcomes.exposure == pytest.approx(years)


@pytest.mark.parametrize(
    ("name", "values"), [("years_insured", MONTHS), ("expiry_days", DAYS), ("log_exposure", np.log(YEARS))]
)
def test_a_length_of_time_need_not_be_an_exposure(name, values):
    assert policies({name: values})[1].exposure is None


def test_a_column_named_as_exposure_is_one_though_costs_do_not_grow_with_it():
    assert policies({"exposure": YEARS, "y": COSTS[::-1]})[0].target.exposure == "exposure"


@pytest.mark.parametrize(
    ("columns", "overrides", "cause"),
    [
        ({"exposure": DAYS // 2}, {}, "--exposure-unit days, months or years"),
        ({"exposure": YEARS, "expo_days": DAYS}, {}, "Say which it is with --exposure"),
        ({"exposure": YEARS, "y": AMOUNTS}, {}, "--exposure 'exposure' .* --weight 'exposure' .* --number"),
        ({"exposure": YEARS, "y": COSTS / YEARS}, {}, "as a rate is.* --weight 'exposure'"),
        ({"term": YEARS, "y": COUNTS / YEARS}, {"exposure": "term"}, "as a rate is.* --weight 'term'"),
        ({"exposure": YEARS, "y": np.where(COUNTS, COSTS.astype(str), "")}, {}, "--blank zero.* --blank unknown"),
        ({"exposure": YEARS, "y": np.where(COUNTS, "1", "NA")}, {}, "--blank zero"),
        ({}, {"exposure_unit": "days"}, "name its column with --exposure"),
        ({"y": X + 1}, {"cap": 3}, "a cap is for the families"),
        ({"share": np.append(0, YEARS[1:])}, {"offset": "share"}, "offset above 0, but 'share' holds '0.0' on line 2"),
        ({"year": MONTHS}, {"control": ["year"], "ignore": ["year"]}, "cannot be fitted as a control"),
        ({"y": np.where(COUNTS, -COSTS, 1)}, {"family": "tweedie"}, "negative costs outweigh"),
    ],
)
def test_what_the_table_does_not_settle_stops_and_names_the_options(columns, overrides, cause):
    with pytest.raises(TabserveError, match=cause):
        policies(columns, **overrides)


def test_a_fleet_is_no_special_code_and_999_is():
    _, dataset = policies({"exposure": np.append([35] * 5 + [999] * 4, YEARS[9:])})
    assert (dataset.rows, dataset.exposure.max()) == (ROWS - 4, 35)


def test_a_rate_is_weighed_by_its_exposure():
    _, dataset = policies({"exposure": YEARS, "y": COSTS / YEARS}, weight="exposure")
    assert (dataset.exposure, dataset.weight.tolist()) == (None, YEARS.tolist())


def test_a_blank_cost_is_zero_or_unknown_as_the_user_says():
    columns = {"exposure": YEARS, "y": np.where(COUNTS, COSTS.astype(str), "")}
    spec, dataset = policies(columns, blank="zero")
    assert (spec.target.family, dataset.y.tolist()) == ("tweedie", COSTS.tolist())
    assert policies(columns, blank="unknown", exposure="exposure")[1].y.tolist() == COSTS[COUNTS > 0].tolist()


def test_recoveries_are_named_and_the_total_is_kept():
    costs = np.append([-800, -75.5], COSTS[2:])
    _, dataset = policies({"exposure": YEARS, "y": costs})
    assert (dataset.target.family, dataset.target.min, dataset.y.min()) == ("tweedie", 0, 0)
    assert dataset.y.sum() == pytest.approx(costs.sum())
    assert any("'-800.0' on line 2, '-75.5' on line 3" in note for note in dataset.notes)


def test_gains_and_losses_alike_are_no_cost():
    assert policies({"y": COSTS * np.sign(X)})[1].target.family == "gaussian"


@pytest.mark.parametrize("name", ["PolNo", "pol_number", "IDpol", "IdPolicy"])
def test_a_policy_number_that_repeats_is_no_rating_factor(name):
    _, dataset = policies({name: 7000 + 13 * (np.arange(ROWS) % 390)})
    assert [field.name for field in dataset.inputs] == ["x"]


@pytest.mark.parametrize(("name", "orders"), [("PolicyYear", True), ("year", True), ("model_year", False)])
def test_a_calendar_year_orders_the_rows_and_may_be_any_later_one(name, orders):
    spec, dataset = policies({name: 2021 + np.arange(ROWS) % 2})
    assert (spec.table.time == name, dataset.inputs[1].max is None) == (orders, orders)


START = np.datetime64("2019-03-01") + GENERATOR.integers(0, 900, ROWS)
MOSTLY_WHOLE = np.where(np.arange(ROWS) % 25, 365, DAYS)
AGES = GENERATOR.uniform(20, 60, ROWS).round(2)


@pytest.mark.parametrize("days", [DAYS, MOSTLY_WHOLE], ids=["any length", "mostly a year"])
def test_what_tells_the_exposure_is_no_input(days):
    years = (days / 365).round(3)
    again = {"lapsed": START + days - 1, "weeks": (days / 7).round(1), "exit_age": (AGES + years).round(2)}
    others = {"begun": START, "renewal": START + 400, "entry_age": AGES, "premium": (years * AMOUNTS).round(2)}
    others["limit"] = np.where(np.arange(ROWS) % 30 == 1, 500, 1000)
    columns = {"exposure": years} | again | others
    fields = policies(columns)[0].fields
    assert {name for name, field in fields.items() if field.role == "ignored"} == set(again)
    assert fields["lapsed"].description == "its distance from 'begun' is the exposure 'exposure' again"
    assert policies(columns, date=["lapsed"])[0].fields["lapsed"].role == "input"


def test_an_end_is_no_input_though_all_start_on_one_day():
    first = np.full(ROWS, START[0])
    assert policies({"exposure": YEARS, "from": first, "till": first + DAYS})[0].fields["till"].role == "ignored"


@pytest.mark.parametrize(("name", "values"), [("EXP", YEARS), ("pol_wt", YEARS), ("duration_days", DAYS)])
def test_what_may_be_the_exposure_is_asked_about(name, values):
    with pytest.raises(TabserveError, match=f"--exposure '{name}'"):
        policies({name: values})
    assert policies({name: values}, exposure=name)[1].outcomes.exposure == pytest.approx(YEARS, abs=1e-3)
    assert policies({name: values}, number=[name])[1].exposure is None


@pytest.mark.parametrize(("name", "overrides"), [("Exposure", {}), ("cars", {"exposure": "cars"})])
def test_an_exposure_may_be_one_in_every_row(name, overrides):
    spec, dataset = policies({name: np.ones(ROWS, dtype=int)}, **overrides)
    assert (spec.target.exposure, spec.target.family, set(dataset.exposure)) == (name, "poisson", {1})


def test_an_exposure_may_be_named_as_a_weight():
    assert policies({"wgt": YEARS}, exposure="wgt")[1].exposure == pytest.approx(YEARS)


@pytest.mark.parametrize(
    ("name", "values", "family"),
    [
        ("IncurredLoss", AMOUNTS**2 / 1000, "gamma"),
        ("severity", AMOUNTS**2 / 1000, "gamma"),
        ("rent", AMOUNTS**2 / 1000, None),
        ("cost", 500 + 20 * X, None),
        ("claims", COUNTS + 1, None),
    ],
)
def test_skewed_claim_amounts_are_gamma(name, values, family):
    table = load_table(source(delimited([["x", name], *zip(X, values.round(2), strict=True)])), ReadOptions())
    assert draft_spec(table, Overrides(name))[0].target.family == family
