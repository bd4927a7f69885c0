import pytest

from tabserve.tables.options import TableError
from tests.tables.files import field, first_values, read

BODY = "".join(f"r{n},{n + 10},{n * 3}.5\n" for n in range(8))


def names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize("expected", [("size", "cost"), ("size",)])
@pytest.mark.parametrize("above", ["ref,size\nq,4\nw,7\n", "ref,size\nq,4\n\n", "q,4,2.5\n\n"])
def test_records_above_a_header_are_never_taken_for_a_title(above, expected):
    line = len(above.splitlines()) + 1
    with pytest.raises(TableError, match=rf"start on line {line}, but line . above it holds a record.*--header-row"):
        read(above + "ref,size,cost\n" + BODY, expected)


def test_an_exports_details_are_a_title():
    table = read("Report,Sales\nRows,8\nPage,1\nTarget,size\n\nref,size,cost\n" + BODY, ["size"])
    assert (names(table), table.rows) == (["ref", "size", "cost"], 8)


def test_the_header_row_can_be_named():
    table = read("ref;size\n" + "q;4\n" * 200 + "ref,size,cost\n" + BODY, header_row=202)
    assert (names(table), table.rows) == (["ref", "size", "cost"], 8)
    with pytest.raises(TableError, match=r"Line 50 of 't' is empty.*--header-row"):
        read("ref,size,cost\n" + BODY, header_row=50)


@pytest.mark.parametrize("expected", [(), ("Population",)])
@pytest.mark.parametrize(
    "header",
    ["GEO,B01_001E,B19_013E\nArea,Population,Median income\n", "Area,Population,Median income\n,-,USD\n"],
)
def test_a_header_in_two_rows_gives_the_names(header, expected):
    table = read(header + BODY, expected)
    assert (names(table), table.rows) == (["Area", "Population", "Median income"], 8)


def test_the_codes_of_a_header_in_two_rows_can_be_chosen():
    table = read("GEO,B01_001E,B19_013E\nArea,Population,Median income\n" + BODY, ["B01_001E"])
    assert (names(table), table.rows) == (["GEO", "B01_001E", "B19_013E"], 8)
    assert "Line 2 is a second row of the header" in table.notes[0]


def test_only_blank_lines_and_the_empty_rows_at_the_end_are_no_records():
    found = first_values("size,ref\n,\n1,a\n\n  \n,\n2,b\nTotal,\n,\n,\n", field("size", optional=True))
    assert found == [None, 1, None, 2, "This line is a total or a footnote, not a record."]
    assert first_values('size\n1\n\n""\n2\n""\n', field("size", optional=True)) == [1, None, 2, None]


def test_words_in_unused_columns_do_not_make_a_record_a_header():
    content = "ref,size,cost\nr,big,dear\n" + BODY
    assert first_values(content, field("ref", "category", open=True))[0] == 0
    assert "second row of the header" in first_values(content, field("size"))[0]


@pytest.mark.parametrize(
    "content",
    ["Ada,east,k,21\nname,area,desk,size\nTom,east,k,3\nUte,west,k,4\n", "p,21\nref,size\n", "21\nsize\n3\n4\n"],
)
def test_a_header_sorted_in_among_its_records_is_refused(content):
    with pytest.raises(TableError, match="line 1 above it holds a record"):
        first_values(content, field("size"))


@pytest.mark.parametrize("above", ["Printed,2023-06-30\n", "Printed,2023-06-30,\nRows,8,\n", "Sales,,\n"])
def test_details_above_a_wider_table_are_no_records(above):
    assert first_values(above + "ref,size,cost\n" + BODY, field("size")) == list(range(10, 18))


def test_a_last_row_with_cells_only_beyond_the_header_comes_back():
    *found, last = first_values("ref,size\np,1\nq,2\nr,3\n,,9\n,\n", field("size"))
    assert found == [1, 2, 3]
    assert "the extra ones are: 9" in last


def test_a_last_row_named_total_is_a_record_if_it_cannot_be_a_sum():
    above = "firm,size\nAral,20\nEsso,31\nOMV,9\n"
    assert first_values(above + "Total,12\n", field("size"))[-1] == 12
    assert "a total" in first_values(above + "Total,60\n", field("size"))[-1]


@pytest.mark.parametrize("above", ["", "Policy,Claims paid,,\n"])
def test_a_row_of_years_is_a_header(above):
    table = read(above + "line,2023,2022,2021\n" + "motor,410,38,7\nhome,52,61,900\n" * 3)
    assert ([column.name for column in table.columns], table.rows) == (["line", "2023", "2022", "2021"], 6)


def test_years_with_names_of_their_own_are_a_record():
    assert read("built,sold,insured\n2001,2002,2003\n1990,2004,2020\n1985,1999,2021\n").rows == 3
