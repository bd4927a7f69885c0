import numpy as np
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tests.helpers import shared
from tests.training.inference.loans import TENURES, effects, loans, opened

TRUTH = {"income": "decreasing", "debt": "increasing", "size": None, "tenure": "decreasing"}
NOISE = {"lucky_number": "flat", "pet": "flat"}


def test_directions_are_inferred_printed_and_written_down(tmp_path):
    project = opened(loans(), tmp_path)
    assert effects(project) == TRUTH | NOISE
    assert (project.spec.fields["tenure"].ordered, project.spec.fields["tenure"].categories) == (True, tuple(TENURES))
    said = " ".join(project.notes)
    assert "The probability of '1' only rises with: 'debt'." in said
    assert "only falls with: 'income', 'tenure' (< 1 year to 10+ years)." in said
    assert "can be told from noise: 'lucky_number', 'pet'." in said


def test_claims_are_judged_against_their_exposure(tmp_path):
    generator = np.random.default_rng(1)
    power, exposure = generator.integers(4, 12, 4000), generator.uniform(0.05, 1, 4000).round(2)
    claims = generator.poisson(1.5 * np.exp(0.15 * (power - 8)) * exposure)
    # Policies with more months on the books have more claims, but fewer in a year.
    months = (12 * exposure + generator.normal(size=4000)).round()
    claims = generator.binomial(claims, 1 - 0.04 * months.clip(0, 12))
    policies = pl.DataFrame({"power": power, "loyalty": months, "exposure": exposure, "claims": claims})
    assert effects(opened(policies, tmp_path, "claims")) == {"power": "increasing", "loyalty": "decreasing"}


def test_held_out_rows_veto_only_the_guesses_that_cost_accuracy(tmp_path):
    generator = np.random.default_rng(2)
    steady, swing = generator.normal(size=(2, 3000)).round(2)
    side = np.arange(3000) % 4 == 0  # it has no effect of its own, but turns that of `swing`
    bad = generator.logistic(steady + np.where(side, -3, 3) * swing) > 0
    project = opened(pl.DataFrame({"steady": steady, "swing": swing, "side": side, "bad": bad}), tmp_path, "bad")
    assert effects(project) == {"steady": "increasing", "swing": None, "side": None}
    assert any("cost accuracy on held-out rows: 'swing'" in note for note in project.notes)


def test_options_overrule_the_guesses_and_amend_a_spec(tmp_path):
    stated = {"free": ["debt", "pet"], "increasing": ["lucky_number"]}
    expected = TRUTH | {"debt": None, "pet": None, "lucky_number": "increasing"}
    assert effects(opened(loans(), tmp_path, **stated)) == expected
    amended = opened(loans(), tmp_path, decreasing=["Size"], free=["income"])
    assert effects(amended) == expected | {"size": "decreasing", "income": None}


def test_numbered_codes_have_an_order_only_when_asked(tmp_path):
    makes = loans().with_columns(pl.col("tenure").replace(TENURES, ["B1", "B2", "B10", "B12"]))
    assert effects(opened(makes, tmp_path))["tenure"] is None
    assert opened(makes, tmp_path, decreasing=["tenure"]).spec.fields["tenure"].categories == ("B1", "B2", "B10", "B12")


def test_a_spec_that_exists_gains_no_guess(tmp_path):
    (tmp_path / "loans").mkdir()
    spec = '[target]\ncolumn = "defaulted"\n[fields.debt]\n[fields.lucky_number]\n'
    (tmp_path / "loans" / "model.toml").write_text(spec)
    assert effects(opened(loans(), tmp_path)) == {"debt": None, "lucky_number": None}


def test_an_ordinary_regression_gains_none(tmp_path):
    assert set(effects(opened(loans(300), tmp_path, "income")).values()) == {None}


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"increasing": ["pet"]}, "no plain order"),
        ({"increasing": ["debt"], "free": ["debt"]}, "only one of"),
        ({"increasing": ["debt"], "ignore": ["debt"]}, "is ignored"),
        ({"require": ["dept"]}, "has no column 'dept'"),
        ({"decreasing": ["defaulted"]}, "no field for"),
    ],
)
def test_an_option_that_cannot_hold_is_refused(tmp_path, stated, message):
    with pytest.raises(TabserveError, match=message):
        opened(loans(200), tmp_path, **stated)


def test_a_later_tables_new_category_is_not_guessed_into_an_order(tmp_path):
    opened(loans(), tmp_path)
    later = loans().with_columns(pl.col("tenure").replace("5 years", "3 years"))
    with pytest.raises(TabserveError, match="in their place"):
        opened(later, tmp_path)


def test_a_date_gets_the_direction_of_its_distance_from_the_event(tmp_path):
    issued = np.datetime64("2020-01-01") + np.random.default_rng(3).integers(900, size=3000)
    book = loans()
    history = (book["income"].to_numpy() / 20).astype(int)
    book = book.select("debt", "defaulted", issued=issued, earliest_credit=issued - history)
    assert effects(opened(book, tmp_path, time="issued"))["earliest_credit"] == "increasing"
    with pytest.raises(TabserveError, match="orders the rows"):
        opened(book, tmp_path, increasing=["issued"])


def test_arrears_never_come_to_help_beside_a_grade_that_overcounts_them(tmp_path):
    generator = np.random.default_rng(0)
    worth = generator.normal(size=1500)
    bad = generator.logistic(worth - 1) > 0
    # The same borrowers with and without arrears, which cost them a grade and change nothing.
    book = pl.concat(
        pl.DataFrame({"grade": (worth + 0.3 * count).round(2), "arrears": count, "bad": bad}) for count in (0, 2)
    )
    assert effects(opened(book, tmp_path, "bad"))["arrears"] != "decreasing"


@pytest.mark.slow
def test_a_costly_direction_is_vetoed_where_the_signal_is_faint(tmp_path):
    policies = pl.read_parquet(shared("tables/french-motor.parquet")).drop("ClaimAmount")
    guessed = effects(opened(policies, tmp_path, "ClaimNb"))
    assert (guessed["driv_age"], guessed["density"]) == (None, "increasing")
