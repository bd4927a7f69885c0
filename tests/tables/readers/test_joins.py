import pytest

from tabserve.tables.options import TableError
from tests.tables.files import field, first_values, read, xlsx

FIRST = "ref,size,cost\n" + "p,1,20\n" * 150


@pytest.mark.parametrize("header", ["ref,cost,size", "Cost, Size,REF", '\ufeff"size","ref","cost"'])
def test_a_later_header_in_another_order_is_refused(header):
    with pytest.raises(TableError, match="Line 152 is another header"):
        first_values(f"{FIRST}{header}\nq,30,2\n", field("size"))


def test_so_is_one_in_a_sheet_that_is_trained_on():
    with pytest.raises(TableError, match="Line 3 is another header"):
        read(xlsx([["size", "cost"], [1, 20], ["cost", "size"], [30, 2], [40, 3]]))


def test_a_repeated_header_costs_only_its_own_row():
    *_, repeated, last = first_values(f"{FIRST}ref,size,cost\nq,2,30\n", field("size"))
    assert ("not 'size'" in repeated, last) == (True, 2)


def test_a_record_may_hold_a_columns_name():
    assert first_values(f"{FIRST}cost,2,30\n", field("size"))[-1] == 2
