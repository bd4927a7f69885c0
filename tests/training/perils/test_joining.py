"""Which row each claim belongs to, and what becomes of the others. Nothing here is fitted."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tabserve import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.claims.joining import Fate, join
from tabserve_training.data.columns import load_table
from tabserve_training.project.perils.opening import open_book
from tabserve_training.project.perils.tables import ClaimsOptions
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import TargetSpec

DAY = timedelta(days=1)


def joined(policies, claims, where=None, **keys):
    tables = [load_table(pl.DataFrame(columns), ReadOptions()) for columns in (policies, claims)]
    return join(*tables, ClaimsSpec(**{"on": ["id"]} | keys), TargetSpec(column="amount"), where)


@pytest.mark.parametrize(
    ("in_policies", "in_claims", "rows"),
    [
        ([7, 100000, 1234], ["007", "1e+05", "1,234", " 7 ", "7.0", "7,00", "8"], [0, 1, 2, 0, 0, 0, -1]),
        (["007", "012"], [12.0, 7.0], [1, 0]),
        (["P-1", "p  2"], ["p-1 ", "P\xa02", "P1", ""], [0, 1, -1, -1]),
        (["007", "7", "08", "008"], ["7", "007", "8"], [1, 0, -1]),
        ([2**60, 2**60 + 1], [str(2**60 + 1)], [1]),
        ([date(2024, 1, 31), date(2024, 2, 13)], ["13/02/2024", "31/01/2024"], [1, 0]),
    ],
)
def test_keys_match_as_people_mean_them(in_policies, in_claims, rows):
    assert joined({"id": in_policies}, {"id": in_claims, "amount": 5}).rows.tolist() == rows


@pytest.mark.parametrize("seed", range(5))
def test_a_claim_gets_the_period_that_a_plain_search_finds(seed):
    generator = np.random.default_rng(seed)
    periods = []
    for policy, car in np.ndindex(12, 2):
        day = date(2022, 1, 1) + DAY * int(generator.integers(300))
        for _ in range(generator.integers(4)):
            end = day + DAY * int(generator.integers(1, 40))
            periods.append({"id": policy, "car": "ab"[car], "start": day, "end": end})
            day = end + DAY * int(generator.choice([0, 1, 9]))
    generator.shuffle(periods)
    claims = [
        {"id": int(generator.integers(14)), "auto": "AB"[n % 2], "day": each[end] + DAY * step, "amount": 1}
        for n, each in enumerate(periods)
        for end in ("start", "end")
        for step in (-1, 0, 1)
    ]
    claims += [
        {"id": each["id"], "auto": each["car"], "day": each["end"] + DAY * n, "amount": 1}
        for each in periods
        for n in (0, 1)
    ]

    def search(claim):
        own = [
            row for row, each in enumerate(periods) if (each["id"], each["car"]) == (claim["id"], claim["auto"].lower())
        ]
        covering = [row for row in own if periods[row]["start"] <= claim["day"] <= periods[row]["end"]]
        row = max(covering, key=lambda row: periods[row]["start"], default=-1)
        return row, Fate.MATCHED if covering else Fate.OUTSIDE if own else Fate.UNMATCHED

    found = joined(periods, claims, on=["id", "car=auto"], start="start", end="end", date="day")
    assert list(zip(found.rows, found.fates, strict=True)) == list(map(search, claims))


@pytest.mark.parametrize("last_day", [date(2023, 12, 31), date(2024, 1, 1)])
def test_a_year_is_a_year_whether_or_not_its_end_is_a_day_of_cover(last_day):
    policies = {"id": [1, 2], "start": [date(2023, 1, 1)] * 2, "end": [last_day] * 2}
    found = joined(policies, {"id": [1], "amount": [1]}, start="start", end="end")
    assert found.terms.years(found.codes) == pytest.approx([1, 1], abs=1e-3)


def test_with_only_years_a_claim_has_that_of_its_date():
    claims = {"id": [1, 1, 1], "day": ["2023-12-31", "2024-01-01", "2025-01-01"], "amount": 1}
    assert joined({"id": [1, 1], "year": [2024, 2023]}, claims, start="year", date="day").rows.tolist() == [1, 0, -1]


def test_a_year_is_no_date_of_a_claim():
    with pytest.raises(TabserveError, match="--on 'YEAR=ay'"):
        joined({"id": [1, 1], "year": [2024, 2023]}, {"id": [1], "ay": [2023], "amount": [1]}, start="year", date="ay")


DATES = {"start": "start", "end": "end"}
STARTS = ["2023-01-01", "2023-01-01", "2023-06-01"]


@pytest.mark.parametrize(
    ("policies", "keys", "message"),
    [
        ({"id": [1, 2, 1]}, {}, r"a policy twice: '1' on lines \d and \d.*--start"),
        ({"id": [1, 2, 1], "year": 2023}, {"start": "year"}, "twice in one year"),
        ({"id": [1, 2, 1], "start": STARTS, "end": "2023-12-31"}, DATES, r"overlap: '1' on lines \d and \d"),
        ({"id": [1, 2, 3], "start": STARTS, "end": "2023-03-31"}, DATES, r"before 'start': '2023-03-31' on line \d"),
        ({"id": [1, 2, 1], "start": STARTS}, {"start": "start"}, "--claim-date"),
        ({"id": ["1", "", "3"], "x": 1}, {}, r"needs its key, but 'id' is empty .* line \d"),
        ({"id": ["A1", "A2"]}, {}, "No claim has the key of any policy.*'A1'.*'1'"),
        ({"no": [1, 2]}, {"on": ["no"]}, "no key column 'no'.*--on 'no=COLUMN'"),
    ],
)
def test_a_join_in_doubt_stops_with_its_lines(policies, keys, message):
    with pytest.raises(TabserveError, match=message):
        joined(policies, {"id": [1], "amount": [5]}, **keys)


@pytest.fixture
def opened(tmp_path):
    """400 policies. The first 100 have a fire claim of 100 each, and any further claims are given."""

    def opened(more=(), columns=None, given=None, **overrides):
        policies = {"id": range(400), "x": [n % 7 for n in range(400)], "exposure": 1.0} | (columns or {})
        pl.DataFrame(policies).write_csv(tmp_path / "p.csv")
        claims = [*((n, "fire", 100 + n % 3 - 1 + (n == 99)) for n in range(100)), *more]
        pl.DataFrame(claims, ["id", "peril", "amount"], orient="row").write_csv(tmp_path / "c.csv")
        options = ClaimsOptions(tmp_path / "c.csv", ["id"], "peril", **(given or {}))
        store = Store(tmp_path / "models")
        return open_book(store, "b", tmp_path / "p.csv", options, ReadOptions(), Overrides("amount", **overrides))

    return opened


def test_every_claim_and_all_its_cost_are_accounted_for(opened):
    more = [(5, "fire", 0), (6, "fire", -1000), (7, "fire", None), (999, "fire", 2000), (399, "fire", 50)]
    exposure = {"exposure": [0.5] * 399 + [0.0]}
    book = opened(more, exposure, {"unmatched": "load", "outside": "drop"}, blank="unknown")
    lines = {row[0].text.split(":")[0]: (row[1].text, row[2].text) for row in book.ledger.reconciliation().rows}
    assert lines == {
        "Read": ("105", "11,050"),
        "Unmatched": ("1", "2,000"),
        "Outside the policy's dates or cover": ("1", "50"),
        "Matched": ("103", "9,000"),
        "Of those, nil": ("1", "0"),
        "Negative": ("1", "-1,000"),
        "Cost unknown": ("1", "0"),
        "Fitted": ("100", "10,000"),
    }
    (fire,) = book.ledger.perils
    frequency, severity = book.ledger.loadings(fire)
    assert book.counts(fire).sum() * frequency == pytest.approx(102)
    assert book.counts(fire).sum() * frequency * 100 * severity == pytest.approx(9000 + 100 + 2000)
    assert "line 105" in book.project.warnings[0] and "left out" in book.project.warnings[1]


def test_a_material_share_without_a_policy_stops_and_leaves_no_spec(opened, tmp_path):
    with pytest.raises(TabserveError, match=r"(?s)16.7% of the cost \('999' on line 102\).*--unmatched load.*drop"):
        opened([(999, "fire", 2000)])
    assert not (tmp_path / "models" / "b").exists()
    book = opened([(999, "fire", 50)])
    assert np.prod(book.ledger.loadings(book.ledger.perils[0])) == pytest.approx(1.005)


def test_the_claims_of_policies_that_where_leaves_out_are_no_orphans(opened):
    book = opened(where="x < 6")
    assert (book.ledger.fates == Fate.ELSEWHERE).sum() == 14 and book.project.warnings == []
    assert book.project.dataset.rows == 343 and book.ledger.loadings(book.ledger.perils[0]) == (1, 1)


def test_where_may_choose_among_the_claims(opened):
    book = opened([(999, "test", 9000)], where='peril != "test"')
    assert book.project.spec.claims.where and book.project.dataset.y.sum() == 10_000


def test_blank_amounts_are_asked_about(opened):
    with pytest.raises(TabserveError, match=r"line 102.*--blank zero.*--blank unknown"):
        opened([(5, "fire", None)])


@pytest.mark.parametrize(
    ("claimants", "perils"),
    [(30, {"fire": ("fire",), "other": ("flood", "hail")}), (3, {"fire": ("fire", "flood", "hail")})],
)
def test_thin_perils_are_pooled(opened, claimants, perils):
    more = [
        (200 + 50 * place + n, peril, 10 + n) for place, peril in enumerate(["flood", "hail"]) for n in range(claimants)
    ]
    assert {peril.name: peril.labels for peril in opened(more).ledger.perils} == perils


def test_only_what_is_known_of_the_policy_is_an_input(opened):
    told = {"n_claims": [1] * 120 + [0] * 280, "amount": [100] * 100 + [0] * 300, "sprinklers": [0, 0, 0, 1] * 100}
    assert [field.name for field in opened(columns=told).project.dataset.inputs] == ["x", "sprinklers"]


def test_a_sum_of_claims_is_no_rate_though_short_policies_cost_most(opened):
    short = range(100, 160)
    exposure = [0.1 if n in short else 1.0 for n in range(400)]
    book = opened([(n, "fire", 900 + n) for n in short], {"exposure": exposure})
    assert book.project.spec.exposure == "exposure"


def test_a_copied_claim_is_not_counted_twice(tmp_path):
    (tmp_path / "c.csv").write_text("claim_no,id,amount\n1,1,5\n2,1,5\n1,1,5\n")
    options = ClaimsOptions(tmp_path / "c.csv", ["id"])
    with pytest.raises(TabserveError, match="count twice: '1' on line 4"):
        open_book(Store(tmp_path), "b", tmp_path / "c.csv", options, ReadOptions(), Overrides("amount"))


def test_valuations_of_one_claim_are_not_added_up(tmp_path):
    policies = pl.DataFrame({"id": range(200), "x": [n % 7 for n in range(200)]})
    policies.write_csv(tmp_path / "p.csv")
    rows = [(n, n, valued, 50 * valued + n) for n in range(60) for valued in (1, 2)]
    pl.DataFrame(rows, ["claim_no", "id", "valued", "amount"], orient="row").write_csv(tmp_path / "c.csv")
    tables = (Store(tmp_path / "models"), "b", tmp_path / "p.csv", ClaimsOptions(tmp_path / "c.csv", ["id"]))
    with pytest.raises(TabserveError, match=r"60 rows repeat an earlier one's 'claim_no': '0' on line 3"):
        open_book(*tables, ReadOptions(), Overrides("amount"))
    book = open_book(*tables, ReadOptions(), Overrides("amount", where="valued == 2"))
    assert book.project.dataset.y.sum() == 6000 + sum(range(60))


def test_a_sum_insured_named_as_the_amount_is_not_lost(opened):
    with pytest.raises(TabserveError, match="Both tables have a column 'amount'"):
        opened(columns={"amount": range(1000, 1400)})


def test_a_count_of_all_claims_is_no_input_to_one_peril(opened):
    columns = {"id": range(2000), "x": [n % 7 for n in range(2000)], "n_claims": [1] * 800 + [0] * 1200}
    assert [field.name for field in opened(columns=columns).project.dataset.inputs] == ["x"]


def test_claims_without_any_cost_are_named(opened):
    with pytest.raises(TabserveError, match="A cost must be positive"):
        opened([(5, "credit", -3)], where='peril == "credit"')
