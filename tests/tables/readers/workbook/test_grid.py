from datetime import date, datetime

import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from tabserve.common.errors import TooLarge
from tabserve.tables.options import ReadOptions, TableError
from tabserve_training.data.columns import load_table
from tests.tables.files import field, first_values, read, rewritten, source, xlsx


def texts(content):
    return [column.text.to_list() for column in read(content).columns]


def test_a_typed_cell_is_never_parsed_again():
    content = xlsx([["x"], [12.375], ["12.375"], ["1,5"]])
    assert first_values(content, field("x"), decimal="comma") == [12.375, 12375, 1.5]


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        ("0.0%", 0.07, "7%"),
        (r"0.00\ %", 0.07, "7%"),
        ("0\u00a0%", 0.07, "7%"),
        ("%0", 0.07, "7%"),
        ("[Red]#,##0.0%;-0%", 0.07, "7%"),
        ('0"%"', 7, "7"),
        ("00000", 2134, "02134"),
        ("0.00E+00", 45300, "45300"),
        ('#,##0 "days"', 45300, "45300"),
        ('[$-411]ggge"年"m"月"d"日"', 45300, "2024-01-09"),
        ('yyyy"년" m"월"', 45300, "2024-01-09"),
        ("dd/mm/yyyy hh:mm", 45300.75, "2024-01-09 18:00:00"),
        ("[h]:mm:ss", 1.5, "36:00:00"),
        ("h:mm AM/PM", 0.75, "18:00:00"),
    ],
)
def test_a_number_is_what_its_format_says(code, number, shown):
    assert texts(xlsx([["x"], [number]], {"A2": code})) == [[shown]]


@pytest.mark.parametrize("built_in", [b"31", b"57"])
def test_east_asian_dates_have_formats_that_the_file_does_not_define(built_in):
    content = rewritten(xlsx([["x"], [45300]], {"A2": "mm-dd-yy"}), (b'numFmtId="14"', b'numFmtId="%b"' % built_in))
    assert texts(content) == [["2024-01-09"]]


def test_dates_from_1904():
    content = xlsx([["x"], [date(2024, 1, 9)]], edit=lambda sheet: setattr(sheet.parent, "epoch", MAC_EPOCH))
    assert texts(content) == [["2024-01-09"]]


def test_every_row_has_its_merged_cells_value():
    def merge(sheet):
        for cells in ("A1:C1", "A3:A5", "B6:C6"):
            sheet.merge_cells(cells)

    rows = [["Visits"], ["site", "a", "b"], ["north", 1, 2], [None, 3, 4], [None, 5, 6], [None, 7, None]]
    assert texts(xlsx(rows, edit=merge)) == [["north"] * 3 + [""], ["1", "3", "5", "7"], ["2", "4", "6", "7"]]


def test_a_formula_without_a_value_is_named_where_it_is_used():
    content = xlsx([["x", "y"], [1, "=A2*2"], ["=1+1", 3]])
    first, second = first_values(content, field("x", optional=True))
    assert (first, "Cell A3 has a formula" in second) == (1, True)
    with pytest.raises(TableError, match="Cell B2 has a formula"):
        read(content).columns[1].gaps.any()
    saved = rewritten(content, (b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>"))
    assert first_values(saved, field("x")) == [1, 2]


def test_escaped_characters():
    content = rewritten(xlsx([["x", "n"], ["a@b", 1]]), (b"a@b", b"a_x000D_\nb _x005F_x0041_"))
    assert texts(content)[0] == ["a\r\nb _x0041_"]


def test_formatted_empty_cells_add_no_columns_or_rows():
    def format_far_away(sheet):
        for address in ("XFD1", "XFD2", "A1048576"):
            sheet[address].font = Font(bold=True)

    assert texts(xlsx([["x"], [1]], edit=format_far_away)) == [["1"]]


def test_strict_ooxml():
    content = rewritten(
        xlsx([["x", "day"], ["a", 7]]),
        (b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"),
        (b"schemas.openxmlformats.org/officeDocument/2006/rel", b"purl.oclc.org/ooxml/officeDocument/rel"),
        (b't="n"><v>7<', b't="d"><v>2024-01-09T06:00:00<'),
    )
    assert texts(content) == [["a"], [str(datetime(2024, 1, 9, 6))]]


def test_hidden_rows_are_included_and_counted():
    table = read(xlsx([["x"], [1], [2], [3]], edit=lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True)))
    assert (table.rows, table.notes) == (3, ["Rows that the sheet hides or filters out are included: 1."])


def test_a_long_text_that_is_stored_once_counts_each_time():
    rows = [["x", "note"], [0, "w" * 30_000], *([n] for n in range(300))]
    content = xlsx(rows, edit=lambda sheet: sheet.merge_cells("B2:B302"))
    with pytest.raises(TooLarge):
        load_table(source(content, max_bytes=2**20), ReadOptions())


def before_a_table(first_sheet):
    def add_table(sheet):
        table = sheet.parent.create_sheet("Older")
        for row in [["size", "cost"], [70, 1], [80, 2]]:
            table.append(row)

    return xlsx([[cell] for cell in first_sheet], edit=add_table)


@pytest.mark.parametrize("column", [["size", 3], ["size", "3", "4"], ["Sales", "weight", 3, 4, 5]])
def test_a_sheet_of_one_column_is_a_table(column):
    with pytest.raises(TableError, match=r"several sheets.*--sheet"):
        first_values(before_a_table(column), field("size"))


def test_a_cover_sheet_is_passed_over_and_the_chosen_one_named():
    table = read(before_a_table(["Sales", "For internal use", date(2023, 6, 30)]))
    assert (table.rows, table.notes) == (2, ["Read the sheet 'Older'; --sheet chooses another."])
