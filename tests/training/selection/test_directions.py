import numpy as np
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tabserve_training.report.plan import describe_plan
from tabserve_training.selection.plan import select
from tests.helpers import shared
from tests.training.inference.loans import TENURES, effects, loans, opened, planned, questions
from tests.training.made_up import selected

TRUTH = {"income": "decreasing", "debt": "increasing", "size": None, "tenure": "decreasing"}
NOISE = {"lucky_number": None, "pet": None}


def test_directions_are_guessed_and_noise_gets_none(tmp_path):
    project = opened(loans(), tmp_path)
    assert effects(project) == TRUTH | NOISE
    assert planned(project)["tenure"].ordered and project.spec.fields["tenure"].categories == tuple(TENURES)
    assert not questions(project)


def test_no_direction_is_claimed_for_a_field_that_is_left_out(tmp_path):
    selection = selected(opened(loans(), tmp_path).dataset)
    notes = " ".join(describe_plan(selection.plan, selection.dataset, left_out=["income"]))
    assert "'debt'" in notes and "'income'" not in notes


def confounded(own_effect, seed=1):
    """The rich have more debt, so that alone debt goes with less risk."""
    generator = np.random.default_rng(seed)
    wealth, own = generator.normal(size=(2, 5000))
    bad = generator.logistic(-1.5 - 1.2 * wealth + own_effect * own) > 0
    return pl.DataFrame({"wealth": wealth.round(2), "debt": (wealth + 0.6 * own).round(2), "bad": bad})


def test_a_trend_that_the_other_fields_reverse_follows_them_where_held_out_rows_need_it(tmp_path):
    project = opened(confounded(0.4), tmp_path, "bad")
    assert effects(project) == {"wealth": "decreasing", "debt": "increasing"}
    assert (
        "Alone the outcome falls with it, but with the other fields held equal it rises" in questions(project)["debt"]
    )


def test_a_reversal_that_they_do_not_need_has_no_effect(tmp_path_factory):
    # So slight an effect shows in some samples and not in most.
    projects = [opened(confounded(0.04, seed), tmp_path_factory.mktemp("t"), "bad") for seed in range(7)]
    flat = [project for project in projects if effects(project) == {"wealth": "decreasing", "debt": "flat"}]
    assert len(flat) > len(projects) / 2
    assert all("no effect" in questions(project)["debt"] for project in flat)


def test_an_effect_that_another_field_masks_is_found(tmp_path):
    assert effects(opened(confounded(0.7), tmp_path, "bad"))["debt"] == "increasing"


def test_a_stated_choice_is_kept_and_questioned_where_the_table_contradicts_it(tmp_path):
    (tmp_path / "loans").mkdir()
    fields = 'debt = { monotone = "decreasing" }\nincome = { flat = true }\nlucky_number = { monotone = "increasing" }'
    (tmp_path / "loans" / "model.toml").write_text(f'[target]\ncolumn = "defaulted"\n[fields]\n{fields}')
    project = opened(loans(), tmp_path)
    assert effects(project) == {"debt": "decreasing", "income": "flat", "lucky_number": "increasing"}
    assert questions(project).keys() == {"debt", "income"}


def test_a_formula_takes_the_direction_that_is_stated_of_its_input(tmp_path):
    project = opened(loans(), tmp_path, derive=["luck=-lucky_number"], increasing=["lucky_number"])
    assert selected(project.dataset).dataset.derived[0].monotone == "decreasing"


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
    bad = generator.logistic(steady + np.where(side, -1.5, 1.5) * swing) > 0
    project = opened(pl.DataFrame({"steady": steady, "swing": swing, "side": side, "bad": bad}), tmp_path, "bad")
    assert effects(project) == {"steady": "increasing", "swing": None, "side": None}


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


def test_a_spec_gains_no_guess_unless_it_asks(tmp_path):
    (tmp_path / "loans").mkdir()
    spec = '[target]\ncolumn = "defaulted"\n[fields.debt]\n[fields.lucky_number]\n'
    (tmp_path / "loans" / "model.toml").write_text(spec)
    assert effects(opened(loans(), tmp_path)) == {"debt": None, "lucky_number": None}
    (tmp_path / "loans" / "model.toml").write_text("guess = true\n" + spec)
    assert effects(opened(loans(), tmp_path)) == {"debt": "increasing", "lucky_number": None}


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


def test_a_later_tables_new_category_is_not_guessed_into_a_stated_order(tmp_path):
    opened(loans(), tmp_path, decreasing=["tenure"])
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


def test_arrears_that_seem_to_help_beside_a_grade_that_overcounts_them_are_questioned(tmp_path):
    generator = np.random.default_rng(0)
    worth = generator.normal(size=1500)
    bad = generator.logistic(worth - 1) > 0
    # The same borrowers with and without arrears, which cost them a grade and change nothing.
    book = pl.concat(
        pl.DataFrame({"grade": (worth + 0.3 * count).round(2), "arrears": count, "bad": bad}) for count in (0, 2)
    )
    assert "arrears" in questions(opened(book, tmp_path, "bad"))


@pytest.mark.slow
def test_a_costly_direction_is_vetoed_where_the_signal_is_faint(tmp_path):
    policies = pl.read_parquet(shared("tables/french-motor.parquet")).drop("ClaimAmount")
    guessed = effects(opened(policies, tmp_path, "ClaimNb"))
    assert (guessed["driv_age"], guessed["density"]) == (None, "increasing")


def test_a_blend_gets_no_guess_where_interactions_are_too_deep_for_the_pilot(tmp_path):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(4, 6000)).round(2)
    bad = generator.logistic(values[0] + 3 * np.sign((values[1:] + 0.4).prod(axis=0))) > 0
    dataset = opened(pl.DataFrame(dict(zip("abcd", values, strict=True)) | {"bad": bad}), tmp_path, "bad").dataset
    blend, table = (select(dataset, np.arange(6000), is_additive=own) for own in (False, True))
    assert (blend.dataset.inputs[0].monotone, table.dataset.inputs[0].monotone) == (None, "increasing")
    assert [choice.subject for choice in blend.plan if choice.question] == ["three fields or more"]
