"""Column names and values as real tables have them."""

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides

ROWS = 240
FLAG, CODES, YES_NO, LETTERS = [0, 1], [1, 2, 3], ["yes", "no"], ["p", "q", "r"]
YEARS, AMOUNTS = list(range(21, 70)), [round(100 + 7.3 * n, 2) for n in range(60)]
BORN = [f"19{year}-03-15" for year in range(50, 99)]


def named(names, values):
    return dict.fromkeys(names.split(), values)


BASES = {
    **named("black blk white hispan afam asian minority nonwhite is_african_american race_black Hispanic", FLAG),
    **named("native_american male female is_woman single married divorced widowed foreign_worker immigrant", FLAG),
    **named("us_citizen foreign_born muslim catholic public_assistance food_stamps on_welfare SNAP medicaid", FLAG),
    **named("receives_benefits pubassist SeniorCitizen over_62 applicant_age_above_62 is_single_flag", FLAG),
    **named("SEX MARRIAGE applicant_race_1 derived_ethnicity co_applicant_sex eth relig marst RACE_CD gndr", CODES),
    **named("CODE_GENDER national_origin native-country birth_country Nationality MaritalStatus faith", LETTERS),
    **named("skin_colour Familienstand estado_civil citizenship mother_tongue country_of_birth AgeGroup", LETTERS),
    **named("age AGE_YEARS person_age borrower_age ApplicantAge age_at_application edad", YEARS),
    **named("DateOfBirth dob birth_date", BORN),
    **named("tanf_amount ssi welfare_income unemployment_benefit", AMOUNTS),
    **named("race_cat age_cat sex_cat MariStat family_status home_language sexual_orientation agegrp", CODES),
    **named("women_owned_business minority_owned spouse_flag maternity_leave aged_62_plus", FLAG),
    **named("age_at_loan age_at_account_opening car_owner_age", YEARS),
    **named("ssi_income social_security_income disability_income", AMOUNTS),
    "column_2": ["M", "F"],
    "DAYS_BIRTH": [-365 * year for year in YEARS],
    "year_of_birth": [2020 - year for year in YEARS],
    "NAME_FAMILY_STATUS": ["Married", "Single / not married", "Widow"],
    "personal_status": ["single male", "female", "married male"],
    "relationship": ["Husband", "Wife", "Own-child"],
    "title": ["Mr", "Mrs", "Ms", "Dr"],
    "group_a": ["White", "Black", "Asian-Pac-Islander", "Other"],
    "group_b": ["white", "black"],
    "column_14": ["United-States", "Mexico", "India", "Cuba"],
    "belief": ["Christian", "Muslim", "None"],
    "income_source": ["Salary", "Pension", "Public assistance"],
}
LOOK_ALIKES = {
    **named("single_premium single_family single_payment black_box blacklist white_goods white_collar", FLAG),
    **named("in_essex sussex terrace trace_flag grace_period embrace good_faith_deposit colour_black", FLAG),
    **named("foreign_currency foreign_car senior_debt senior_lien roadside_assistance mortgage manager", FLAG),
    **named("manual_review page_views snap_fit snapshot purpose_marriage male_dog over_limit under_review", FLAG),
    **named("late_over_30 asian_option christian_name_given average_flag church_street young_business", FLAG),
    **named("vehicle_age VehAge building_age account_age credit_age loan_age age_of_oldest_trade CLAGE", YEARS),
    **named("property_age business_age months_employed mileage coverage percentage usage wage stage", YEARS),
    **named("spouse_income race_km share_female death_benefit fringe_benefits average_balance leverage", AMOUNTS),
    **named("originator origination_channel package marketing_source method", LETTERS),
    **named("customer_account_age applicant_credit_age borrower_vehicle_age car_age_at_application", YEARS),
    "frequency": ["M", "F", "W"],
    "car_colour": ["black", "white", "red"],
    "vehicle_color": ["black", "white"],
    "color": ["black", "white", "silver", "blue"],
    "premium_type": ["single", "monthly"],
    "dwelling": ["single family", "condo"],
    "cuisine": ["Asian", "Italian"],
    "card_tier": ["black", "gold"],
    "country_of_residence": ["Germany", "Poland", "Italy"],
    "product_origin": ["China", "India", "Mexico"],
}


def roles(folder, columns, target="defaulted", outcomes=FLAG, **overrides):
    generator = np.random.default_rng(0)
    cells = {name: generator.choice(values, ROWS) for name, values in columns.items()}
    pl.DataFrame(cells | {"other": generator.random(ROWS), target: generator.choice(outcomes, ROWS)}).write_csv(
        folder / "t.csv"
    )
    project = open_file(Store(folder), "t", folder / "t.csv", ReadOptions(), Overrides(target, **overrides))
    return {field.column: field.role for field in project.dataset.fields if field.column != "other"}


def test_no_basis_reaches_a_learner(tmp_path):
    assert len(BASES) > 60 and roles(tmp_path, BASES) == dict.fromkeys(BASES, "protected")


def test_a_look_alike_stays_an_input(tmp_path):
    assert len(LOOK_ALIKES) > 60 and roles(tmp_path, LOOK_ALIKES) == dict.fromkeys(LOOK_ALIKES, "input")


@pytest.mark.parametrize(
    ("target", "outcomes", "others", "role"),
    [
        ("Risk", ["good", "bad"], "", "protected"),
        ("loan_status", ["Fully Paid", "Charged Off"], "", "protected"),
        ("TARGET", ["pass", "fail"], "AMT_CREDIT AMT_ANNUITY", "protected"),
        ("has_claim", FLAG, "credit_score car_loan", "input"),
        ("survived", FLAG, "", "input"),
        ("loan_amount", AMOUNTS, "", "input"),
    ],
)
def test_age_is_protected_only_in_a_credit_decision(tmp_path, target, outcomes, others, role):
    assert roles(tmp_path, {"age": YEARS} | named(others, AMOUNTS), target, outcomes)["age"] == role


def test_a_question_about_the_direction_of_age_gives_its_cause(tmp_path, capsys):
    generator = np.random.default_rng(0)
    age, debt = generator.integers(20, 85, 1500), generator.random(1500)
    table = pl.DataFrame({"age": age, "debt": debt, "bad": generator.random(1500) < debt * age / 90})
    tabserve.train(table, "bad", name="m", recipe="rating", use="age", models=tmp_path)
    assert "But Regulation B lets no credit score count age against" in capsys.readouterr().out


def test_a_direction_for_a_protected_age_names_the_option(tmp_path):
    with pytest.raises(TabserveError, match="add --use 'age'"):
        roles(tmp_path, {"age": YEARS}, decreasing=["age"])


@pytest.mark.slow
@pytest.mark.parametrize(("column", "target"), [("age", "defaulted"), ("birth_year", "defaulted"), ("age", "approved")])
def test_where_age_is_used_the_old_never_score_worse_unless_it_is_freed(tmp_path, column, target):
    generator = np.random.default_rng(0)
    age, debt = generator.integers(20, 85, 3000), generator.random(3000)
    is_bad = generator.random(3000) < 0.05 + 0.3 * debt + 0.3 * (age >= 62)
    values = age if column == "age" else 2025 - age
    table = pl.DataFrame({column: values, "debt": debt, target: is_bad == (target == "defaulted")})

    def worst_of_the_old_less_best_of_the_young(**options):
        model = tabserve.train(
            table, target, name="m", recipe="rating", use=column, models=tmp_path, quiet=True, **options
        )
        points = model.predict(table.with_columns(debt=0.5))["points"].to_numpy()
        return points[age >= 62].min() - points[age < 62].max()

    assert worst_of_the_old_less_best_of_the_young() >= 0 > worst_of_the_old_less_best_of_the_young(free=column)
