import io
import re
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from tabserve.common.errors import TooLarge
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.workbook import sheet_xml
from tabserve.tables.readers.workbook.number_formats import meaning_of, typed_number
from tabserve_training.data.columns import load_table
from tests.tables.files import field, first_values, read, rewritten, source, xls, xlsx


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


@given(st.floats(-1000, 2_900_000).map(lambda days: round(days, 4)), st.booleans())
def test_a_count_of_days_is_the_moment_that_openpyxl_finds(days, is_1904):
    found = meaning_of(22, {}, is_1904=is_1904)(days)
    assert str(from_excel(days, MAC_EPOCH if is_1904 else WINDOWS_EPOCH)).startswith(str(found))


@pytest.mark.parametrize("number", BUILTIN_FORMATS)
def test_a_built_in_format_means_what_its_code_does(number):
    codes = [{}, {number: BUILTIN_FORMATS[number].replace("$", "")}]  # their currency is the viewer's
    built_in, spelt_out = (typed_number(1.5, meaning_of(number, code, is_1904=False)) for code in codes)
    assert built_in == spelt_out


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


def test_a_side_note_far_down_is_a_column_of_its_own():
    rows = [["x", "y"], *([n, n] for n in range(300))]
    rows[250] += [None, "checked by phone"]
    assert first_values(xlsx(rows), field("x")) == list(range(300))
    assert texts(xlsx(rows))[3][249] == "checked by phone"


def with_sheet_xml(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        xml = archive.read("xl/worksheets/sheet1.xml")
    changed = change(xml.decode())
    assert changed != xml.decode()
    return rewritten(content, (xml, changed if isinstance(changed, bytes) else changed.encode()))


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r'<c r="B\d+"', "<c", xml),
        lambda xml: re.sub(r'<c (r="\w+") (t="\w+")', r"<c\n\2 \1", xml),
        lambda xml: xml.replace('"', "'"),
        lambda xml: re.sub(r"><(?!/[vt]>)", ">\r\n  <", xml),
        lambda xml: xml.replace("<row ", '<!-- <c r="A1"><v>9</v></c> --><row '),
        lambda xml: xml.replace("&lt;c &amp; arrow&gt;", "<![CDATA[<c & arrow>]]>"),
        lambda xml: xml.replace("</row>", '<c r="F9" s="0"/></row>'),
        lambda xml: xml.encode("utf-16"),
    ],
    ids=["prefix", "no places", "some places", "order", "quotes", "indented", "comment", "CDATA", "empty", "UTF-16"],
)
@pytest.mark.parametrize("block", [300, 2**22])
def test_any_way_of_writing_the_xml_gives_the_same_cells(change, block, monkeypatch):
    monkeypatch.setattr(sheet_xml, "_BLOCK_CHARACTERS", block)
    rows = [["n", "text", "x"], *([n, "<c & arrow>", n / 4] for n in range(1, 4))]
    expected = [["1", "2", "3"], ["<c & arrow>"] * 3, ["0.25", "0.5", "0.75"]]
    assert texts(with_sheet_xml(xlsx(rows), change)) == expected


def test_an_old_workbook_is_read_as_a_new_one_is():
    def edit(sheet):
        sheet.merged_ranges.append((2, 3, 0, 0))
        sheet.row(3).hidden = True

    rows = [
        ["Loans"],
        ["branch", "day", "rate", "zip", "paid"],
        ["Łódź", 45300, 0.07, 2134, True],
        [None, 45301, 0.125, 90210, False],
    ]
    content = xls(rows, {1: "dd/mm/yyyy", 2: "0.0%", 3: "00000"}, edit)
    expected = [["Łódź"] * 2, ["2024-01-09", "2024-01-10"], ["7%", "12.5%"], ["02134", "90210"], ["true", "false"]]
    assert texts(content) == expected
    assert "Rows that the sheet hides or filters out are included: 1." in read(content).notes
