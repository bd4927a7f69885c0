from datetime import date

import pytest

from tabserve.tables.options import TableError
from tests.tables.files import delimited, field, first_values, read, xlsx

LOAN = field("loan", range=(20_000, 900_000))
WIDE = field("loan", range=(0, 900_000))
DAY = field("day", "date")


def days(*dates):
    return [(date.fromisoformat(text) - date(1970, 1, 1)).days for text in dates]


@pytest.mark.parametrize("loan", [LOAN, WIDE])
def test_an_unused_column_has_no_say(loan):
    rows = [["loan", "fee"], *[["250,000", "7,50"]] * 5]
    assert first_values(delimited(rows), loan) == [250_000] * 5


def test_a_typo_in_a_used_column_costs_only_its_own_row():
    first, typo, last = first_values(delimited([["loan"], ["250,000"], ["90,00"], [80_000]]), LOAN)
    assert (first, last) == (250_000, 80_000)
    assert "not '90,00'" in typo


def test_one_cell_cannot_carry_a_column_to_the_other_mark():
    rows = [["loan"], ["250,000"], ["90,00"], [80_000], [70_000]]
    assert "--decimal" in first_values(delimited(rows), WIDE)[0]


def test_decimal_commas_in_a_comma_separated_file():
    rows = [["loan"], ["250,125"], ["90,5"], ["80,25"], ["70,75"]]
    assert first_values(delimited(rows), WIDE) == [250.125, 90.5, 80.25, 70.75]


def test_the_training_range_settles_text_in_a_workbook():
    content = xlsx([["loan"], ["310.000"], ["95.000"]])
    assert first_values(content, LOAN) == [310_000, 95_000]
    with pytest.raises(TableError, match=r"Line 2, column 'loan'.*--decimal") as refusal:
        first_values(content, WIDE)
    assert (refusal.value.option, "--" in refusal.value.cause) == ("decimal", False)
    assert first_values(content, WIDE, decimal="point") == [310, 95]


def test_a_plain_number_in_a_plain_file_is_what_it_says():
    assert first_values("loan\n" + "250.125\n" * 5, LOAN) == [250.125] * 5


def test_a_reading_that_only_the_other_mark_would_make_usual_is_refused():
    found = first_values("loan;n\n" + "50000.5;1\n" * 9 + "250.000;1\n", LOAN)
    assert found[0] == 50_000.5
    assert "--decimal" in found[-1]


def test_a_date_in_the_other_order_costs_only_its_own_row():
    *good, odd = first_values("day\n01/02/2024\n13/02/2024\n14/02/2024\n15/02/2024\n02/16/2024\n", DAY)
    assert good == days("2024-02-01", "2024-02-13", "2024-02-14", "2024-02-15")
    assert "not '02/16/2024'" in odd


def test_an_unused_column_of_dates_has_no_say():
    with pytest.raises(TableError, match="--date-order"):
        first_values("day,sent\n01/02/2024,02/25/2024\n", DAY)
    assert "--date-order" in first_values("day\n01/02/2024\n2024-03-04\n2024-03-05\n", DAY)[0]


def test_a_format_is_fixed_by_the_whole_file():
    table = read("a;day\n" + "1.234;01/02/2024\n" * 70_000 + "2,5;13/02/2024\n" * 7000)
    assert table.columns[0].numbers[[0, -1]].tolist() == [1234, 2.5]
    assert table.columns[1].days[[0, -1]].tolist() == days("2024-02-01", "2024-02-13")


def test_a_stray_cell_cannot_rescale_a_column():
    assert read('ltv,note\n1.504,"1,2"\n1.250,x\n').columns[0].numbers.tolist() == [1.504, 1.25]
    with pytest.raises(TableError, match="--decimal"):
        read("a;b\n" + "47.030;1,5\n" * 30 + "12.5;2,5\n").columns[0].numbers.sum()


@pytest.mark.parametrize(("typos", "others"), [(1, 8), (1, 150), (3, 20), (4, 150)])
def test_a_few_typos_do_not_decide_the_mark(typos, others):
    rows = [["loan", "n"], *[["48,00", 1]] * typos, *[["52,500", 1]] * others]
    found = first_values(delimited(rows), WIDE)
    assert all("not '48,00'" in error for error in found[:typos])
    assert found[typos:] == [52_500] * others
    for delimiter in ";\t":
        with pytest.raises(TableError, match="--decimal"):
            first_values(delimited(rows, delimiter), WIDE)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(("deciding", "count"), [("0,375", 4), ("2,5", 40)])
def test_an_honest_column_of_three_decimals_keeps_its_mark(delimiter, deciding, count):
    rows = [["loan", "n"], *[["4,125", 1]] * 360, *[[deciding, 1]] * count]
    assert first_values(delimited(rows, delimiter), WIDE)[0] == 4.125


def test_another_column_decides_where_a_columns_own_cells_are_too_few():
    content = "loan;fee\n" + "4,125;1,5\n" * 90 + "4,5;2,5\n"
    assert first_values(content, WIDE, field("fee"))[-2:] == [4.125, 4.5]
    content = "day,due\n" + "03/04/2023,25/04/2023\n" * 90 + "14/04/2023,25/04/2023\n"
    assert first_values(content, DAY, field("due", "date"))[-2:] == days("2023-04-03", "2023-04-14")


@pytest.mark.parametrize("last", ["14/04/2023,2023-05-06", "03/04/2023,14/04/2023"])
def test_one_date_does_not_decide_the_order_of_many(last):
    with pytest.raises(TableError, match="--date-order"):
        first_values("day,due\n" + "03/04/2023,2023-05-06\n" * 30 + last, DAY, field("due", "date"))


@pytest.mark.parametrize("time", [":08:30:00", "t08:30", " 08:30"])
def test_a_date_with_a_time_needs_its_order_too(time):
    with pytest.raises(TableError, match="--date-order"):
        first_values(f"day,n\n03/04/2023{time},1\n", DAY)
