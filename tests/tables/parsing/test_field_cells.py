from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from tabserve.fields.validation import Validator
from tabserve.tables.scoring.checking import check_frame
from tests.tables.files import delimited, field, first_values, outcomes, parquet, xlsx


def in_text(cell, wanted):
    return first_values(delimited([["x", "n"], [cell, 1]]), wanted)[0]


@pytest.mark.parametrize("cell", ["$4,200.50", "4200.5 USD", "US$4200.5", "4200.5"])
def test_a_fields_own_currency_is_read(cell):
    assert in_text(cell, field("x", unit="USD a month")) == 4200.5


@pytest.mark.parametrize("cell", ["€4200", "4200 kr", "A$4200", "4200%", "42:00"])
def test_another_unit_is_refused(cell):
    assert f"not '{cell}'. Its unit is USD a month" in in_text(cell, field("x", unit="USD a month"))


def test_a_workbooks_currency_format_is_a_unit_too():
    content = xlsx([["x"], [5], [6], [7]], {"A2": "#,##0 [$€-407]", "A3": '"£"#,##0', "A4": "[$-409]#,##0"})
    first, second, third = first_values(content, field("x", unit="EUR"))
    assert (first, third) == (5, 7)
    assert "this is in £" in second


@pytest.mark.parametrize(("scale", "value"), [("points", 7), ("fraction", 0.07)])
def test_a_percentage_is_the_same_from_every_source(scale, value):
    share = field("x", percent=scale)
    assert first_values(xlsx([["x"], [0.07], [value], ["7 %"]], {"A2": "0%"}), share) == [value] * 3
    assert in_text("7%", share) == in_text(value, share) == value
    assert outcomes(Validator([share]).rows([{"x": "7%"}, {"x": value}])) == [[value]] * 2


def test_a_percentage_for_a_field_of_plain_numbers_is_refused():
    assert "could mean 30 or 0.3" in first_values(xlsx([["x"], [0.07]], {"A2": "0%"}), field("x"))[0]


def test_a_duration_is_the_same_from_every_source():
    wait, length = field("x", duration=True), timedelta(hours=13, minutes=2, seconds=3)
    cells = [length, time(13, 2, 3), "13:02:03", "1:02:03 pm", 46923]
    assert first_values(xlsx([["x"], *zip(cells)]), wait) == [46923] * 5
    assert outcomes(Validator([wait]).rows([{"x": cell} for cell in cells])) == [[46923]] * 5
    for cell in cells:
        assert first_values(parquet({"x": [cell]}), wait) == [46923]


def test_an_instant_is_the_same_in_every_zone():
    instant = datetime(2024, 7, 1, 22, 30, tzinfo=UTC)
    oslo = field("x", "date", has_time=True, zone="Europe/Oslo")
    texts = ["2024-07-01T22:30:00Z", "2024-07-01 15:30-07:00", "2 Jul 2024 7:30 am +0900", "2024-07-02 00:30"]
    found = [in_text(cell, oslo) for cell in [*texts, int(instant.timestamp())]]
    frame = pl.DataFrame({"x": [instant]}).with_columns(pl.col("x").dt.convert_time_zone("Asia/Kolkata"))
    found += [*first_values(parquet(frame), oslo), *outcomes(check_frame([oslo], frame))[0]]
    found += outcomes(Validator([oslo]).row({"x": texts[1]}))[0]
    assert set(map(oslo.show, found)) == {"2024-07-02T00:30:00"}


def test_without_a_zone_a_clock_is_taken_as_it_reads():
    local = field("x", "date", has_time=True)
    assert local.show(in_text("2024-07-01T15:30:00-07:00", local)) == "2024-07-01T15:30:00"


def test_two_digit_years_fall_around_the_training_range():
    first, last = ((date(year, 6, 1) - date(1970, 1, 1)).days for year in (1928, 2001))
    born = field("x", "date", range=(first, last))
    assert [born.show(in_text(f"25/12/{year}", born)) for year in ("31", "04")] == ["1931-12-25", "2004-12-25"]


def test_marks_for_a_gap_hold_in_files():
    level = field("x", optional=True, missing=(-999, "unknown"), min=0)
    assert [in_text(cell, level) for cell in ("-999", "-999.00", "Unknown", "5")] == [None, None, None, 5]
    ends = field("x", "date", optional=True, missing=("9999-12-31",))
    assert [in_text(cell, ends) for cell in ("31/12/9999", "9999-12-31 23:59:59", "99991231")] == [None] * 3


def test_flags_as_people_write_them():
    cells = ["Yes", "n", "TRUE", "f", "1.0", "0e0", "1,00"]
    assert [in_text(cell, field("x", "flag")) for cell in cells] == [1, 0, 1, 0, 1, 0, 1]
    assert "must be true" in in_text("2", field("x", "flag"))


@pytest.mark.parametrize("cell", ["2024-01-01T00:00+99:00", "31 Feb 24", "1 Jan 2024 25:00"])
def test_an_impossible_moment_is_refused(cell):
    assert "must be a date" in in_text(cell, field("x", "date", zone="UTC"))
