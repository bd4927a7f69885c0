import pytest

from tests.training.data.drafts import inferred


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
