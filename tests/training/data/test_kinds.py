import pytest

from tabserve.fields.cells import CellReader
from tabserve.tables.options import TableError
from tests.tables.files import delimited, first_values, xlsx
from tests.training.data.drafts import NOISE, ROWS, drafted, inferred


@pytest.mark.parametrize(
    ("name", "make", "kind", "second"),
    [
        ("call", lambda n: f"{n * 7 % 31}:{n % 60:02}:09", "number", 7 * 3600 + 69),
        ("opens", lambda n: f"{n % 24:02}:{n * 7 % 60:02}", "number", 3600 + 7 * 60),
        ("assets", lambda n: 3_000_000_001 + n * 7919 % 1009 * 1_000_003, "number", 3_856_002_569),
        ("created_at", lambda n: 1_700_000_000 + n * 7919 % 1009 * 3601, "date", "2023-12-20T14:27:36"),
        ("seen_ts", lambda n: 1_700_000_000_000 + n * 7919 % 1009 * 3_601_000, "date", "2023-12-20T14:27:36"),
        ("booked", lambda n: f"{n % 28 + 1:02}FEB21:{n % 24:02}:{n % 60:02}:30", "date", "2021-02-02T01:01:30"),
    ],
)
def test_values_that_never_repeat_can_be_inputs(name, make, kind, second):
    _, field, shown = inferred(name, make)
    assert (field.role, field.type, shown[1]) == ("input", kind, second)


@pytest.mark.parametrize("name", ["IDpol", "account_no", "phone", "__index_level_0__"])
def test_a_name_is_evidence_of_an_id(name):
    assert inferred(name, lambda n: 3_000_000_001 + n * 7919 % 1009)[1].description == "an id"


def test_a_stated_type_overrules_an_id():
    assert inferred("order_no", lambda n: n + 1, number=["order_no"])[2][:2] == [1, 2]
    assert inferred("ref", lambda n: 45_300 + n, date=["ref"])[2][0] == "2024-01-09"


def test_a_field_remembers_its_percent_scale():
    rows = [["share", "y"], *([n % 50 / 100, NOISE[0, n]] for n in range(ROWS))]
    _, dataset = drafted(xlsx(rows, {f"A{line}": "0%" for line in range(2, ROWS)}))
    (share,) = dataset.inputs
    assert (share.percent, share.unit, share.range) == ("fraction", None, (0, 0.49))
    _, share, _ = inferred("share", lambda n: f"{n % 50}%")
    assert (share.percent, share.unit, share.range) == ("points", "%", (0, 49))


def test_a_target_that_is_only_partly_shown_as_percentages_is_refused():
    rows = [["x", "y"], *([NOISE[0, n], (n + 1) / 200] for n in range(ROWS))]
    with pytest.raises(TableError, match="mixes units"):
        drafted(xlsx(rows, {f"B{line}": "0%" for line in range(2, ROWS)}))


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda n: "072500" if n == 9 else 20_000 + n * 7919 % 1009, "number"),
        (lambda n: "02134" if n == 9 else 20_000 + n % 7, "category"),
        (lambda n: ["007", "7", "12"][n % 3], "category"),
    ],
    ids=["slip", "padded", "common"],
)
def test_a_leading_zero_makes_codes_only_where_it_is_meant(make, kind):
    _, field, _ = inferred("area", make)
    assert (field.role, field.type) == ("input", kind)


@pytest.mark.parametrize("name", ["postcode", "home_zip"])
def test_a_masked_postcode_is_a_category(name):
    _, field, _ = inferred(name, lambda n: f"{n * 37 % 100:03}XX")
    assert (field.role, field.type, field.open) == ("input", "category", True)


@pytest.mark.parametrize(
    ("make", "unit", "second", "written", "value"),
    [
        (lambda n: f"{n % 30}h {n * 7 % 60}m" if n % 9 else "45 min", "seconds", 4020, "2 hours", 7200),
        (lambda n: f"{n % 12}y {n * 7 % 11}m" if n % 9 else "3 years", "months", 19, "1 year and 2 months", 14),
    ],
)
def test_lengths_of_time_spelt_with_units_are_numbers(make, unit, second, written, value):
    _, field, shown = inferred("length", make)
    assert (field.type, field.unit, shown[1]) == ("number", unit, second)
    assert CellReader(field).read(written)[0] == value
    assert first_values(f"length,n\n{written},1\n", field) == [value]
    in_years = field.model_copy(update={"unit": "years", "duration": False})
    assert "Its unit is years" in first_values(f"length,n\n{written},1\n", in_years)[0]


def test_a_few_values_with_one_unit_stay_categories():
    assert inferred("term", lambda n: f"{[36, 60][n % 2]} months")[1].type == "category"


@pytest.mark.parametrize("unused", ["ignore", "protect"])
def test_an_unused_column_has_no_say_in_how_another_is_read(unused):
    rows = [[f"{1 + n % 9},{n * 7 + 101}", f"{n % 4},5", n * 7 % 31] for n in range(ROWS)]
    content = delimited([["sum", "other", "y"], *rows], "\t")
    assert drafted(content)[1].values[0, 0] == 1.101
    with pytest.raises(TableError, match=r"column 'sum'.*--decimal"):
        drafted(content, **{unused: ["other"]})


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *[(name, "ignored") for name in ("SampleWeight", "survey_wt", "fnlwgt", "WGT")],
        *[(name, "input") for name in ("weight", "curb_weight", "wt", "birth_wgt")],
    ],
)
def test_a_sampling_weight_is_no_input(name, role):
    assert inferred(name, lambda n: 40 + n % 23 * 1.5)[1].role == role


@pytest.mark.parametrize(
    ("make", "role"),
    [
        (lambda n: 410_000_000 + n * 7919 % 1009 * 90_001, "ignored"),
        (lambda n: 410_000_000 + n % 50 * 90_001, "input"),
        (lambda n: int(2e7 * 1.05 ** (n * 7 % ROWS)), "input"),
        (lambda n: 410_000 + n * 7919 % 1009 * 91, "input"),
    ],
    ids=["account", "repeats", "many lengths", "short"],
)
def test_a_long_number_that_never_repeats_is_an_id(make, role):
    assert inferred("konto", make)[1].role == role
