import csv
import io
import re
from dataclasses import replace

import numpy as np
import openpyxl
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tariffs.edits.assembling import assemble
from tabserve.tariffs.edits.differences import broken_directions, differences
from tabserve.tariffs.edits.reading import read_lines
from tabserve.tariffs.export.sql import as_sql
from tabserve.tariffs.export.workbook import as_workbook
from tabserve.tariffs.lines import as_csv
from tabserve_training.data.dataset import Timeline
from tests.tariffs.engines import in_sqlite, saved_by_libreoffice
from tests.tariffs.portfolio import answers, dataset, fitted_to, levels, rate_book, requests
from tests.training import made_up

PLAIN = """table,field,from,below,levels,field_2,from_2,below_2,levels_2,factor
base,,,,,,,,,0.1
age,age,,30,,,,,,2
age,age,30,,,,,,,1
use,use,,,private,,,,,1
use,use,,,trade,,,,,1.5
"""


def imported(book, content, name="tariff", **options):
    content = content.encode() if isinstance(content, str) else content
    return assemble(book, read_lines(Source(name, content), ReadOptions(**options), book)[0])


def rate(book, **given):
    row = {field.column: given.get(field.name, field.example) for field in book.read_fields}
    return answers(book, pl.DataFrame([row]), "rate")[0]


@pytest.mark.parametrize("family", ["poisson", "binary", "gaussian"])
@pytest.mark.parametrize("export", [as_csv, lambda book: as_workbook(book, "title")])
def test_an_unedited_export_gives_the_same_answers(family, export):
    book = rate_book(family)
    again = imported(book, export(book))
    rows = requests(book, 200)
    for column in ("probability_bad",) if family == "binary" else ("prediction", "lower", "upper"):
        assert answers(again, rows, column) == answers(book, rows, column)
    assert differences(book, again) == [*broken_directions(again)] == []
    assert as_csv(again) == as_csv(book)


@pytest.mark.slow
def test_a_spreadsheet_changes_nothing_by_opening_and_saving(tmp_path):
    book = rate_book("poisson")
    (tmp_path / "text.csv").write_bytes(as_csv(book))
    (tmp_path / "book.xlsx").write_bytes(as_workbook(book, "title"))
    files = saved_by_libreoffice([tmp_path / "text.csv"], tmp_path / "saved", "--infilter=CSV:44,34,76")  # UTF-8
    for saved in files + saved_by_libreoffice([tmp_path / "book.xlsx"], tmp_path / "saved"):
        assert differences(book, imported(book, saved.read_bytes())) == []


def test_the_base_comes_first_and_a_spreadsheet_would_leave_each_level_as_text():
    first, *lines = csv.DictReader(io.StringIO(as_csv(rate_book("poisson")).decode("utf-8-sig")))
    assert (first["table"], float(first["factor"])) == ("base", rate_book("poisson").tariff.base)
    assert {"north", "'=1+1", "'007", "7", "'1-2"} <= {line["levels"] for line in lines}


def test_a_table_is_used_exactly_as_written():
    book = imported(rate_book("poisson"), PLAIN)
    assert [rate(book, age=age, use=use) for age, use in [(29, "trade"), (30, "trade"), (30, "private")]] == [
        0.3,
        0.15,
        0.1,
    ]


def test_semicolons_and_decimal_commas_are_read():
    german = PLAIN.replace(",", ";").replace(".", ",").replace("1,5", "1,500")
    assert rate(imported(rate_book("poisson"), german), age=20, use="trade") == 0.3


def edited_workbook(book, edit):
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))
    edit(workbook)
    workbook.save(out := io.BytesIO())
    return out.getvalue()


def test_a_thousands_separator_is_never_guessed():
    book = imported(rate_book("poisson"), PLAIN)
    german = PLAIN.replace(",", ";").replace(".", ",").replace("1,5", "5.775")
    with pytest.raises(TabserveError, match=r"cell J6: '5\.775' could .* Write 5,775 or 5775"):
        imported(book, german)
    typed = edited_workbook(book, lambda workbook: workbook["use"].cell(3, 5, "5,775"))
    with pytest.raises(TabserveError, match=r"Sheet 'use', cell E3: '5,775' could .* --decimal"):
        imported(book, typed)
    for mark, expected in [("comma", 0.5775), ("point", 577.5)]:
        assert rate(imported(book, typed, decimal=mark), use="trade") == pytest.approx(expected)


def test_decimal_commas_are_read_wherever_the_whole_file_has_them():
    def as_text(workbook):
        workbook["Base"]["B2"], workbook["use"]["E3"] = "0,1", "5,775"

    book = imported(rate_book("poisson"), PLAIN)
    for content in (edited_workbook(book, as_text), PLAIN.replace("0.1", '"0,1"').replace("1.5", '"5,775"')):
        assert rate(imported(book, content), use="trade") == pytest.approx(0.5775)


@pytest.mark.parametrize("title", ["use", "renamed"])
@pytest.mark.parametrize("loss", ["deleted", "cleared", "sorted last"])
def test_a_sheet_that_lost_its_header_is_refused(title, loss):
    def edit(workbook):
        sheet = workbook["use"]
        sheet.title = title
        if loss == "sorted last":
            sheet.append([cell.value for cell in sheet[1]])
        sheet.delete_rows(1)
        if loss == "cleared":
            sheet.insert_rows(1)

    book = imported(rate_book("poisson"), PLAIN)
    with pytest.raises(TabserveError, match=f"Sheet '{title}' .*header"):
        imported(book, edited_workbook(book, edit))


def test_the_changes_are_listed_cell_by_cell():
    old = imported(rate_book("poisson"), PLAIN + "garage,garage,,,no | yes,,,,,1.1\n")
    edited = PLAIN.replace("30", "25").replace("private,,,,,1\nuse,use,,,trade,,,,,1.5", "Private|trade,,,,,1.5")
    changes = [(each.table, each.cell, each.before, each.after) for each in differences(old, imported(old, edited))]
    assert changes == [
        ("age", "25 to 29", "2", "1"),
        ("use", "private", "1", "1.5"),
        ("garage", "the whole table", "1 cells", "dropped"),
    ]


def test_an_edge_beyond_the_training_rows_counts():
    book = imported(rate_book("poisson"), PLAIN + "start,start,,2030-01-01,,,,,,1\nstart,start,2030-01-01,,,,,,,1.25\n")
    assert rate(book, start="2030-01-01") == 1.25 * rate(book, start="2029-12-31")


def test_a_rate_change_on_a_coming_date_counts_where_dates_order_the_rows():
    data = dataset("poisson", rows=300)
    position = [field.name for field in data.inputs].index("start")
    timeline = Timeline(data.inputs[position], data.values[:, position], tested=100)
    lines = "start,start,,2030-01-01,,,,,,1\nstart,start,2030-01-01,,,,,,,1.25\n"
    book = imported(fitted_to(replace(data, timeline=timeline)), PLAIN + lines)
    assert rate(book, start="2030-01-01") == 1.25 * rate(book, start="2029-12-31")


def test_a_two_way_table_may_have_cells_of_different_sizes():
    pair = ",age,,21,,use,,,trade,3\n,age,21,,,use,,,trade,1\n,age,,,,use,,,private,1\n"
    book = imported(rate_book("poisson"), PLAIN + pair)
    assert [rate(book, age=age, use=use) for age, use in [(20, "trade"), (21, "trade"), (20, "private")]] == [
        0.9,
        0.3,
        0.2,
    ]
    rows = requests(book=rate_book("poisson"), count=50)
    assert in_sqlite(as_sql(book, "", "rows"), rows, "prediction") == pytest.approx(answers(book, rows))


@pytest.mark.parametrize(
    ("kind", "lines", "given", "rates"),
    [
        (
            {"type": "category", "categories": levels(*"abc"), "flat": True},
            "x0,x0,,,a | c,1\nx0,x0,,,b,3\n",
            ["a", "b", "c", None],
            [1, 3, 1, 2],
        ),
        (
            {"monotone": "increasing"},
            "x0,x0,,-5,,1\nx0,x0,-5,9,,3\nx0,x0,9,,,4\n",
            [-6.0, -5.0, 9.0, None],
            [1, 3, 4, 2],
        ),
    ],
    ids=["a flat category", "a number that is held on one side"],
)
def test_an_edit_counts_where_training_held_a_field_still(kind, lines, given, rates):
    x = np.resize([0, 1, 2, np.nan], 200)
    book = fitted_to(made_up.numbers(x[:, None], 1.0 + np.isnan(x), "poisson", optional=True, **kind))
    edited = imported(book, f"table,field,from,below,levels,factor\nbase,,,,,1\n{lines}x0,x0,,,(missing),2\n")
    rows = pl.DataFrame({"x0": given})
    assert answers(edited, rows) == pytest.approx(rates)
    for each in (book, edited):
        assert in_sqlite(as_sql(each, "", "rows"), rows, "prediction") == pytest.approx(answers(each, rows))


def test_a_base_alone_is_a_model():
    assert rate(imported(rate_book("poisson"), PLAIN[: PLAIN.index("age")])) == 0.1


def test_an_edit_against_a_fields_direction_is_named():
    (warning,) = broken_directions(imported(rate_book("poisson"), PLAIN.replace(",,,,,,2", ",,,,,,0.5"))).values()
    assert warning == "'age' is meant to be decreasing, but steps the other way at 30."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("age,30,,", "age,25,,", "cell C4: this line overlaps another: both hold 'age' 25 to 29. The other is at"),
        ("age,30,,", "age,35,,", "cell C4: no line of this table holds 'age' 30 to 34"),
        ("age,30,,", "age,30,99,", "cell C4: no line of this table holds 'age' 99 and over"),
        ("age,30,,", "age,30,20,", "cell D4: the band from '30' to below '20' is empty"),
        ("age,30,,", "age,thirty,,", "cell C4: an edge of 'age' must be a number"),
        ("use,use,,,trade,,,,,1.5\n", "", "cell E5: no line of this table holds 'use' trade"),
        ("trade", "trade|private", "cell E6: this line overlaps another: both hold 'use' private"),
        ("trade", "trad", "cell E6: 'trad' is not a level of 'use'. Did you mean 'trade'?"),
        ("1.5", "-1.5", "cell J6: a factor must be above zero, not '-1.5'"),
        ("1.5", "0", "cell J6: a factor must be above zero"),
        ("1.5", "high", "cell J6: 'factor' must be a number, not 'high'"),
        ("1.5", "5%", "cell J6: 'factor' must be a number, not '5%'"),
        ("1.5", '"5,775"', "cell J6: '5,775' could hold a decimal mark or a thousands separator. Write 5.775 or 5775"),
        ("age,30,,", 'age,"1,030",,', "cell C4: '1,030' could hold a decimal mark"),
        ("1.5", "", "cell J6: 'factor' is empty"),
        ("use,use,,,trade", "use,usage,,,trade", "cell B6: 'usage' is not an input of this model"),
        ("use,use,,,trade", "use,use,1,,", "cell C6: 'use' has levels, not bands"),
        ("base,,,,,,,,,0.1\n", "", "The file has no base"),
        ("factor", "points", "has no column 'factor'"),
        ("1.5\n", "1.5\nvalue,value,,,,,,,,1\n", "no line of this table holds 'value' (missing)"),
    ],
)
def test_a_faulty_table_is_refused_by_its_cell(old, new, message):
    with pytest.raises(TabserveError, match=re.escape(message)):
        imported(rate_book("poisson"), PLAIN.replace(old, new))


def test_in_a_workbook_a_deleted_sheet_drops_its_table_and_a_fault_names_its_sheet():
    book = rate_book("poisson")
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))

    def saved():
        workbook.save(out := io.BytesIO())
        return out.getvalue()

    del workbook["garage"]
    workbook.create_sheet("Notes")["A1"] = "Agreed on Tuesday"
    assert [(each.table, each.after) for each in differences(book, imported(book, saved()))] == [("garage", "dropped")]
    workbook["use"]["E3"] = "=E2*1.1"
    with pytest.raises(TabserveError, match="Sheet 'use', cell E3"):
        imported(book, saved())


def test_no_damage_to_a_file_ends_in_anything_but_a_message():
    book = rate_book("poisson")
    generator = np.random.default_rng(0)
    junk = ["", "x", "-1", "1e999", "nan", "(missing)", "|", "'", "age", "2020-01-01", "base", "1e-320", "1,5"]
    refused = 0
    for _ in range(60):
        lines = list(csv.reader(io.StringIO(PLAIN)))
        lines[generator.integers(len(lines))][generator.integers(10)] = generator.choice(junk)
        csv.writer(out := io.StringIO()).writerows(lines)
        try:
            assert 0 < rate(imported(book, out.getvalue())) < np.inf
        except TabserveError:
            refused += 1
    assert 20 < refused < 60


def test_a_factor_formatted_as_a_percentage_is_the_number_that_it_holds():
    book = imported(rate_book("poisson"), PLAIN)
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(book, "title")))
    for row in (2, 3):
        workbook["age"].cell(row, 5).number_format = "0%"
    saved = io.BytesIO()
    workbook.save(saved)
    assert differences(book, imported(book, saved.getvalue())) == []
