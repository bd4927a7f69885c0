import gzip
import io
from datetime import date, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.common.errors import TabserveError, TooLarge
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.data.columns import load_table
from tests.tables.files import read

HEADER = ["amount", "city", "day"]
ROWS = [
    (round(-1500 + 731.25 * n, 2), ["Zürich", "São Paulo", "Köln"][n % 3], date(2024, 1, 1) + timedelta(9 * n))
    for n in range(12)
]


def text(delimiter=",", number=str, day=str, header=HEADER, end="\n"):
    def quoted(cell):
        return f'"{cell}"' if delimiter in cell or (delimiter.isspace() and " " in cell) else cell

    lines = [header] * bool(header) + [[number(amount), city, day(when)] for amount, city, when in ROWS]
    return "".join(delimiter.join(map(quoted, line)) + end for line in lines)


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def workbook(*titles):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this file"])
    for title in titles:
        sheet = book.create_sheet(title)
        for row in [["Sales report"], [], HEADER, *ROWS]:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(ROWS, schema=HEADER, orient="row").write_parquet(content)
    return content.getvalue()


SAME_TABLE = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "aligned": text("   "),
    "padded": text(", "),
    "decimal commas": text(";", european),
    "thousands": text(number="{:,.2f}".format),
    "spaced thousands": text(";", lambda n: european(n).replace(".", "\u00a0")),
    "dollars": text(number=lambda n: f"${n:,.2f}" if n > 0 else f"(${-n:,.2f})"),
    "euros in cp1252": text(";", lambda n: european(n) + " €").encode("cp1252"),
    "pounds in cp1252": text(number=lambda n: f"£{n}").encode("cp1252"),
    "percent": text(number=lambda n: f"{n}%"),
    "exponents": text(number="{:e}".format),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t", end="\r\n").encode("utf-16"),
    "old mac": text(end="\r"),
    "gzip": gzip.compress(text().encode()),
    "xlsx": workbook("Data"),
    "parquet": parquet(),
    "title": "Sales, 2024\n\n" + text(),
    "padded title": "Sales,,\nExported,2024-05-01,\n,,\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "blank rows": text().replace("\n", "\n\n", 3) + ",,\n  \n",
    "totals": text() + "Total (12 sales),,\nSource: ledger\n",
    "unlabelled totals": text() + f"{sum(row[0] for row in ROWS)},,\n",
    "footer": text() + "(12 rows affected)\n",
    "sas dates": text(day=lambda d: f"{d:%d%b%Y}".upper()),
    "header case": text(header=[" AMOUNT", "City ", "DAY"]),
    "day first": text(day=lambda d: f"{d:%d/%m/%Y}"),
    "month first": text(day=lambda d: f"{d.month}/{d.day}/{d:%y}"),
    "dotted dates": text(day=lambda d: f"{d:%d.%m.%Y}"),
    "named months": text(day=lambda d: f"{d:%b %d, %Y}"),
    "chinese dates": text(day=lambda d: f"{d.year}年{d.month}月{d.day}日"),
}


@pytest.mark.parametrize("expected", [(), ("amount",)])
@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(form, expected):
    table = read(SAME_TABLE[form], expected)
    amount, city, day = (table.require("column", name) for name in HEADER)
    assert amount.numbers.tolist() == [row[0] for row in ROWS]
    assert city.levels == {"Zürich": 4, "São Paulo": 4, "Köln": 4}
    assert day.days.tolist() == [(row[2] - date(1970, 1, 1)).days for row in ROWS]


@pytest.mark.parametrize("prefix", ["", "A title\n\n"])
def test_without_a_header_no_row_is_lost(prefix):
    table = read(prefix + text(header=None))
    assert [column.name for column in table.columns] == ["column_1", "column_2", "column_3"]
    assert table.rows == len(ROWS)


def test_marks_for_a_missing_number():
    column = read("a,b\n1,x\n?,x\nNA,x\n ,x\nn/a,x\n2,x\n").columns[0]
    assert column.gaps.tolist() == np.isnan(column.numbers).tolist() == [False, True, True, True, True, False]


def test_a_workbook_is_read_as_it_is_shown():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["rate", "zip"], [0.07, 2134]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "0.0%", "00000"
    book.save(content)
    rate, postcode = read(content.getvalue()).columns
    assert (rate.numbers.tolist(), postcode.levels) == ([7], {"02134": 1})


def test_accounting_zeros_and_two_digit_years():
    amount, day = read("a,day\n $-   ,13/01/45\n$5,13/01/25\n").columns
    assert amount.numbers.tolist() == [0, 5]
    assert [date(1970, 1, 1) + timedelta(days) for days in day.days] == [date(1945, 1, 13), date(2025, 1, 13)]


def test_true_ambiguity_is_refused_and_can_be_settled():
    content = "a;day\n1,234;01/02/2024\n2,345;03/04/2024\n"
    amounts, days = read(content).columns
    with pytest.raises(TabserveError, match=r"Line 2, column 'a'.*--decimal"):
        amounts.numbers.sum()
    with pytest.raises(TabserveError, match=r"Line 2, column 'day'.*--date-order"):
        days.days.sum()
    amounts, days = read(content, decimal="comma", date_order="mdy").columns
    assert (amounts.numbers[0], np.ptp(days.days)) == (1.234, 62)
    with pytest.raises(TabserveError, match=r"North, South.*--sheet"):
        read(workbook("North", "South"))
    assert read(workbook("North", "South"), sheet="south").rows == len(ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,A \n1,2,3\n", "duplicate names: a"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "Line 4 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 has a stray or unclosed quote"),
        ('a,b\n1,"see file\n2,x\n3,y\n4,pipe 3"\n', "rows up to line 5"),
        (gzip.compress(text().encode())[:-20], "damaged gzip"),
        (workbook("Data")[:500], "Excel workbook"),
        (parquet()[:-30], "Parquet"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        ("a," * 3000 + "b\n", "the limit is 2,000"),
        ("a" * 2**21, "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "file",
)
def test_a_broken_file_gets_its_cause(content, cause):
    with pytest.raises(TabserveError, match=cause):
        read(content)


def test_compressed_content_is_limited():
    with pytest.raises(TooLarge):
        load_table(Source("t", gzip.compress(b"a,b\n" + b"1,2\n" * 10**6), max_bytes=2**20), ReadOptions())


@given(st.binary(max_size=60) | st.text('ab1., ;\t"\n\r-/é', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    try:
        table = read(content)
    except TabserveError as error:
        assert str(error).endswith(".")
    else:
        assert {len(column.cells) for column in table.columns} == {table.rows}
