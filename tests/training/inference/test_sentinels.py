import numpy as np
import pytest

from tabserve_training.inference.sentinels import number_sentinels, special_codes
from tests.tables.files import delimited
from tests.training.data.drafts import NOISE, ROWS, drafted, inferred


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(60), -9999], [-9999]),
        ([*range(1, 2000), *[-200] * 9], [-200]),
        ([*range(-20, 35), *[-999] * 3, *[-888] * 3], [-999, -888]),
        ([1, 2, 3, 4, 5, *[98, 99] * 3], [98, 99]),
        ([*range(100), 99, 99, 99], []),
        ([*range(0, 41_000, 100), *[99_999] * 9], []),
        ([*range(-150, 300), *[-200] * 9], []),
        ([*range(30), *[5000] * 9, 4321], []),
        ([9, 19, 29, *[99] * 9], []),
    ],
)
def test_a_sentinel_looks_chosen_and_lies_far_away(values, expected):
    assert number_sentinels(np.array(values, dtype=float)) == expected


@pytest.mark.parametrize(
    ("make", "mark"),
    [
        (lambda n: n % 17 / 2 if n else "-999.0", -999),
        (lambda n: f"{n % 28 + 1}/03/2021" if n else "31/12/9999", "9999-12-31"),
        (lambda n: f"2021-03-{n % 28 + 1:02}" if n else "1900-01-01", "1900-01-01"),
    ],
)
def test_a_sentinel_is_written_into_the_spec_and_becomes_a_gap(make, mark):
    spec, field, shown = inferred("x", make)
    assert spec.missing == field.missing == (mark,)
    assert (field.optional, shown[0], shown.count(None)) == (True, None, 1)


@pytest.mark.parametrize("stated", ["refused", "x=refused"])
def test_a_mark_can_be_stated(stated):
    spec, field, shown = inferred("x", lambda n: n % 17 if n else "Refused", missing=[stated, "other=7"])
    assert (spec.missing, field.type, shown[:2]) == (("refused",), "number", [None, 1])


@pytest.mark.parametrize(
    ("ordinary", "extra", "codes"),
    [
        (np.arange(300, 850), [7001, 7002] * 4, [7001, 7002]),
        (np.arange(40, 90), [-6, -5] * 4 + [123456] * 5, [-6, -5, 123456]),
        (np.arange(0, 90), [-1, -2] * 9, []),
        (np.arange(300, 850), [5_000_000] * 9, []),
        (np.arange(300, 850), [7001, 7002], []),
        (np.arange(5), [7001] * 9, []),
        (np.arange(4), [-7, -8] * 6, [-8, -7]),
        (np.arange(14), [96, 98] * 6, [96, 98]),
        (np.arange(1, 4), [99, 199] * 6, []),
        (np.arange(0, 20, 5), [-5] * 6, []),
    ],
    ids=[
        "far",
        "both ends",
        "adjoining",
        "a round amount",
        "outliers",
        "few values",
        "counts",
        "pair",
        "prices",
        "scale",
    ],
)
def test_a_special_code_repeats_and_stands_apart(ordinary, extra, codes):
    assert special_codes(np.append(ordinary, extra).astype(float)) == codes


@pytest.mark.parametrize(("coded", "special"), [("abc", ["-6"]), ("a", [])])
def test_a_code_of_most_columns_counts_in_all(coded, special):
    rows = [[*"abc", "change", "y"]]
    for n in range(ROWS):
        counts = [-6 if name in coded and n % 9 == 0 else n % 7 for name in "abc"]
        rows.append([*counts, n % 20 - 10, NOISE[0, n]])
    spec, _ = drafted(delimited(rows))
    assert (list(spec.fields["a"].special), list(spec.fields["change"].special)) == (["-6"], special)
