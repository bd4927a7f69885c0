from datetime import date

import pytest

from tests.tables.files import first_values
from tests.training.data.drafts import ROWS, inferred


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [("dob", 1921, 1990), ("born", 1915, 1936), ("joined", 1931, 1999), ("matures", 2024, 2049), ("sold", 1994, 2012)],
)
def test_two_digit_years_stay_in_one_run(name, first, last):
    _, _, shown = inferred(name, lambda n: f"23/04/{(first + n % (last - first + 1)) % 100:02}")
    assert (min(shown), max(shown)) == (f"{first}-04-23", f"{last}-04-23")


@pytest.mark.parametrize(
    ("endings", "zone"), [(["Z"], "UTC"), (["+05:30", ""], "+05:30"), (["+01:00", "-08:00"], None), ([""], None)]
)
def test_a_zone_is_kept_only_if_the_times_share_it(endings, zone):
    spec, field, shown = inferred("at", lambda n: f"2024-03-{n % 28 + 1:02}T09:15:00{endings[n % len(endings)]}")
    assert spec.zone == field.zone == zone
    assert {moment[11:] for moment in shown} == {"09:15:00"}


@pytest.mark.parametrize("form", ["%b-%y", "%B %Y", "%b '%y", "%m/%Y", "%m-%Y", "%m.%Y", "%Y/%m", "%b%Y"])
def test_a_month_without_a_day_is_its_first(form):
    months = [date(1995 + n % 11, n % 12 + 1, 1) for n in range(ROWS)]
    _, field, shown = inferred("opened", lambda n: f"{months[n]:{form}}")
    assert shown == list(map(str, months))
    assert first_values(f"opened,n\n{date(2000, 3, 1):{form}},1\n", field) == [11017]


def test_numbers_that_only_look_like_months_stay_numbers():
    assert inferred("longitude", lambda n: f"11.{1950 + n}")[1].type == "number"


@pytest.mark.parametrize(
    ("name", "kind"), [("earned_to_date", "number"), ("balance_at_due_date", "number"), ("paid_date", "date")]
)
def test_an_amount_as_of_a_date_is_no_date(name, kind):
    assert inferred(name, lambda n: 40_000 + n * 7919 % 1009)[1].type == kind


@pytest.mark.parametrize(("name", "orders"), [("quarter_end", True), ("cover_end", False)])
def test_the_end_of_a_period_orders_the_rows(name, orders):
    assert inferred(name, lambda n: date(2020 + n // 12, n % 12 + 1, 28))[1].is_event == orders
