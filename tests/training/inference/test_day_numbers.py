from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tabserve import TabserveError
from tabserve.fields.cells import CellReader
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.helpers import to_csv
from tests.tables.files import first_values

DAYS = [date(2019, 11, 3) + timedelta(days=17 * n) for n in range(80)]
YEARS = [day.year for day in DAYS]
ZEROS = {1900: date(1899, 12, 30), 1960: date(1960, 1, 1), 1970: date(1970, 1, 1)}


def counted(year, days=DAYS):
    return [(day - ZEROS[year]).days for day in days]


@pytest.fixture
def opened(tmp_path):
    def opened(columns, **overrides):
        """The field of the first column."""
        rows = [{name: own[n] for name, own in columns.items()} | {"x": n % 7, "y": n % 11 + 0.5} for n in range(80)]
        (tmp_path / "t.csv").write_text(to_csv(rows))
        store = Store(Path(mkdtemp(dir=tmp_path)))  # without the spec of an earlier call
        project = open_file(store, "t", tmp_path / "t.csv", ReadOptions(), Overrides("y", **overrides))
        return project.dataset.fields[0]

    return opened


@pytest.mark.parametrize("year", ZEROS)
@pytest.mark.parametrize("name", ["paid_date", "opened"])
def test_a_column_of_years_says_since_when_days_are_counted(opened, name, year):
    field = opened({name: counted(year), "cohort": YEARS})
    assert [field.show(end) for end in field.range] == [DAYS[0].isoformat(), DAYS[-1].isoformat()]
    first = counted(year)[0]
    assert CellReader(field).read(first)[0] == first_values(f"{name}\n{first}\n", field)[0] == field.range[0]


def test_without_one_it_is_asked_unless_only_a_spreadsheet_can_be_meant(opened):
    assert opened({"paid_date": counted(1900)}).range[0] == counted(1970)[0]
    for ignored in ({}, {"cohort": YEARS}):
        with pytest.raises(TabserveError, match=r"'paid_date=1960' if they are from SAS or Stata \(2019 to 2023\)"):
            opened({"paid_date": counted(1960)} | ignored, ignore=[*ignored])
    assert opened({"paid_date": counted(1960)}, date=["paid_date=1960"]).range[0] == counted(1970)[0]


def test_a_run_of_days_is_not_taken_for_row_numbers(opened):
    days = counted(1960, [DAYS[0] + timedelta(days=n) for n in range(80)])
    with pytest.raises(TabserveError, match="numbers of days"):
        opened({"day": days})
    assert opened({"day": days}, number=["day"]).role == "input"


def test_a_file_that_counts_from_another_year_is_not_scored_sixty_years_off(opened):
    field = opened({"paid_date": DAYS})
    sheet, sas = first_values(f"paid_date\n{counted(1900)[0]}\n{counted(1960)[0]}\n", field)
    assert sheet == field.range[0] and "days since 1960" in sas


def test_a_month_with_two_digits_is_settled_or_asked_about(opened):
    months = [date(2012 + n // 12, n % 12 + 1, 1) for n in range(80)]
    written = [f"{month:%b %y}" for month in months]
    with pytest.raises(TabserveError, match="a month and its year, or a day"):
        opened({"issued": written})
    by_years = opened({"issued": written, "cohort": [month.year for month in months]})
    for field in (by_years, opened({"issued": written}, date=["issued"])):
        assert field.show(first_values("issued\nMar 15\n", field)[0]) == "2015-03-01"
    assert opened({"issued": [f"{month:%b} {month.year - 1925}" for month in months]}).type == "date"
    assert "a day or a month" in first_values("issued\nMar 15\n", opened({"issued": DAYS}))[0]


def test_years_settle_days_under_any_name_but_an_ids(opened):
    assert opened({"Tag": counted(1960), "Jahr": YEARS}).range[0] == counted(1970)[0]
    assert opened({"policy_no": counted(1960), "Jahr": YEARS}).role == "ignored"


def test_a_row_number_of_the_size_of_days_gets_a_note(tmp_path):
    (tmp_path / "t.csv").write_text(to_csv([{"Tag": 44197 + n, "x": n % 7, "y": n % 11 + 0.5} for n in range(80)]))
    project = open_file(Store(tmp_path / "m"), "t", tmp_path / "t.csv", ReadOptions(), Overrides("y"))
    assert "'Tag' counts up from 44197. If those are days, pass --date 'Tag'." in project.notes


def test_births_around_day_zero_are_asked_about(opened):
    births = [date(1950, 1, 1) + timedelta(days=150 * n) for n in range(80)]
    with pytest.raises(TabserveError, match=r"'born=1960' if they are from SAS or Stata \(1950 to 1982\)"):
        opened({"born": counted(1960, births)}, date=["born"])


@pytest.mark.parametrize("per_day", [86_400, 86_400_000])
def test_the_times_of_sas_and_stata_are_not_unix_times(opened, per_day):
    times = [per_day * days for days in counted(1960)]
    field = opened({"paid_date": times, "cohort": YEARS})
    assert CellReader(field).read(times[0])[0] == field.range[0] == counted(1970)[0]
    assert opened({"paid_date": [per_day * days for days in counted(1970)]}).range[0] == counted(1970)[0]
    lately = [date.today() - timedelta(days=3 * n) for n in range(80)]
    with pytest.raises(TabserveError, match="numbers of seconds"):
        opened({"paid_date": [per_day * days for days in counted(1960, lately)]})


def test_months_that_excel_took_for_days(opened):
    months = [date(1996 + n // 4, 3 * (n % 4) + 1, 1) for n in range(80)]
    saved = [f"{month.year - 2000}-{month:%b}" if month.year > 2000 else f"{month:%b-%y}" for month in months]
    field = opened({"issued": saved})
    assert [field.show(end) for end in field.range] == ["1996-01-01", "2015-10-01"]
    assert field.show(first_values("issued\n5-Mar\n", field)[0]) == "2005-03-01"


@pytest.mark.parametrize("form", ["%b-%d", "%d-%b"])
def test_days_without_a_year_are_not_months(opened, form):
    with pytest.raises(TabserveError, match="a month and its year, or a day"):
        opened({"issued": [f"{DAYS[0] + timedelta(days=n):{form}}" for n in range(80)]})


def test_one_among_whole_dates_has_lost_its_year(opened):
    with pytest.raises(TabserveError, match="holds dates, except for 'Mar 15' on line 2"):
        opened({"issued": ["Mar 15", *DAYS[1:]]})


@pytest.mark.parametrize("mark", [",", ".", " ", "\u202f"])
def test_days_with_a_thousands_mark(opened, mark):
    grouped = [f"{days:,}".replace(",", mark) for days in counted(1960)]
    field = opened({"paid_date": grouped}, date=["paid_date=1960"])
    assert first_values(f'paid_date,x\n"{grouped[0]}",1\n', field)[0] == field.range[0] == counted(1970)[0]


def test_a_no_break_space_in_a_date_is_a_space(opened):
    for form in ("%d\u00a0%b\u00a0%Y", "%b\u00a0%y"):
        field = opened({"issued": [f"{day:{form}}" for day in DAYS], "cohort": YEARS})
        assert field.show(field.range[0]).startswith("2019-11")


def test_a_word_among_months_is_named(opened):
    with pytest.raises(TabserveError, match="holds dates, except for 'soon' on line 2"):
        opened({"issued": ["soon", *(f"{day:%b %y}" for day in DAYS[1:])], "cohort": YEARS})
