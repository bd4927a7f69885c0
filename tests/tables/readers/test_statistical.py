import io
import shutil
import struct
import sys
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import tabserve
from tabserve.fields.field import Level
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.files import FileScoring
from tabserve_training.data.fields import read_field
from tabserve_training.spec.fields import FieldSpec
from tests.helpers import MODELS, from_csv
from tests.tables.files import field, first_values, read, source, xls

WRITERS = {"SPSS": pyreadstat.write_sav, "Stata": pyreadstat.write_dta, "SAS": pyreadstat.write_xport}
REGIONS = {"region": {1: "North", 2: "South"}}


@pytest.fixture
def written(tmp_path):
    def write(kind, columns, **options):
        WRITERS[kind](pd.DataFrame(columns), tmp_path / "table", **options)
        return (tmp_path / "table").read_bytes()

    return write


def region(*names):
    return field("region", "category", categories=[Level(code=name, label=name) for name in names])


@pytest.mark.parametrize("kind", WRITERS)
def test_cells_keep_their_types(written, kind):
    columns = {
        "policy": [70001.0, 70002.0],
        "city": ["Łódź", ""],
        "cost": [1.234, None],
        "start": [date(1955, 3, 1), date(2024, 2, 29)],
        "seen": [datetime(2024, 1, 2, 3, 4, 5), None],
    }
    assert [column.text.to_list() for column in read(written(kind, columns)).columns] == [
        ["70001", "70002"],
        ["Łódź", ""],
        ["1.234", ""],
        ["1955-03-01", "2024-02-29"],
        ["2024-01-02 03:04:05", ""],
    ]


SPSS_DAY = (date(2021, 6, 7) - date(1582, 10, 14)).days * 86400


@pytest.mark.parametrize(
    ("kind", "formats", "stored", "shown"),
    [
        ("Stata", ["%tdDD/NN/CCYY", "%-tdMonth_dd,_CCYY", "%dD_m_Y"], 22438, "2021-06-07"),
        ("Stata", ["%tcDDmonCCYY_HH:MM", "%tC"], 22438 * 86_400_000 + 90_000, "2021-06-07 00:01:30"),
        ("Stata", ["%tcHH:MM:SS", "%tchh:MM_am"], 30.5 * 3_600_000, "30:30:00"),
        ("Stata", ["%tm", "%tmCCYY-NN"], 737, "2021-06-01"),
        ("Stata", ["%tq"], -1, "1959-10-01"),
        ("Stata", ["%tw"], 53, "1961-01-08"),
        ("Stata", ["%ty", "%9.0g"], 2021, "2021"),
        ("SAS", ["MONYY7.", "WORDDATE18.", "YYQ6.", "E8601DA10.", "EURDFDD10.", "NLDATE20."], 22438, "2021-06-07"),
        ("SAS", ["DTDATE9.", "E8601DZ20.", "DATETIME22.3"], 22438 * 86400 + 90, "2021-06-07 00:01:30"),
        ("SAS", ["TIME8.", "HHMM5."], 30.5 * 3600, "30:30:00"),
        ("SAS", ["TOD8."], 22438 * 86400 + 90, "0:01:30"),
        ("SAS", ["DOLLAR8.", "DAYS8."], 22438, "22438"),
        ("SPSS", ["MOYR8", "QYR8", "EDATE10"], SPSS_DAY, "2021-06-07"),
        ("SPSS", ["TIME8", "DTIME12"], 30.5 * 3600, "30:30:00"),
    ],
)
def test_a_date_or_a_time_is_known_by_its_columns_format(written, kind, formats, stored, shown):
    by_name = {f"c{number}": own for number, own in enumerate(formats)}
    content = written(
        kind, {name: [stored, None, stored] for name in [*by_name, "x"]} | {"x": [1, 2, 3]}, variable_format=by_name
    )
    assert [column.text.to_list() for column in read(content).columns[:-1]] == [[shown, "", shown]] * len(formats)


def test_a_model_that_knows_a_date_as_its_number_still_gets_that(written):
    content = written("Stata", {"opened": [22438]}, variable_format={"opened": "%tdDD/NN/CCYY"})
    assert first_values(content, field("opened")) == [22438]


def trained_on_labels(written, labels):
    codes = [*labels] * 10
    (column,) = read(written("SPSS", {"region": codes}, variable_value_labels={"region": labels})).columns
    return read_field("region", FieldSpec(type="category", open=True), column)[0]


def test_a_model_trained_on_labels_knows_their_codes_but_not_a_code_with_another_label(written):
    known = trained_on_labels(written, {7: "North", 3: "South"})
    assert first_values("region\n7\n3.0\nsouth\n", known) == [0, 1, 1]
    recoded = written("SPSS", {"region": [3, 7]}, variable_value_labels={"region": {3: "North", 7: "West"}})
    assert first_values(recoded, known) == [0, 2]


def test_a_text_that_is_one_levels_code_and_anothers_label_is_refused_with_both(written):
    labels = {1: "0", 2: "1", 3: "2", 4: "3+"}
    known = trained_on_labels(written, labels)
    assert first_values(written("SPSS", {"region": [*labels]}, variable_value_labels={"region": labels}), known) == [
        0,
        1,
        2,
        3,
    ]
    *clear, unclear = first_values("region\n0\n1 (code 2)\n3\n4\n3+\n1\n", known)
    assert clear == [0, 1, 2, 3, 3] and "could mean '0 (code 1)' or '1 (code 2)'" in unclear


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_sheet_of_excel_4_or_before_is_read(version):
    def record(code, content):
        return struct.pack("<HH", code, len(content)) + content

    def cell(row, value):
        place = struct.pack("<HH", row, 0) + bytes(3 if version == 2 else 2)
        if isinstance(value, str):
            length = struct.pack("<B" if version == 2 else "<H", len(value))
            return record(0x4 if version == 2 else 0x204, place + length + value.encode("cp1252"))
        return record(0x3 if version == 2 else 0x203, place + struct.pack("<d", value))

    start = record({2: 0x9, 3: 0x209, 4: 0x409}[version], struct.pack("<HH", 0, 0x10) + bytes(2 * (version > 2)))
    (column,) = read(start + cell(0, "Größe") + cell(1, 1.5) + cell(2, 7) + record(0xA, b"")).columns
    assert (column.name, column.numbers.tolist()) == ("Größe", [1.5, 7])


@pytest.mark.parametrize("kind", ["SPSS", "Stata"])
def test_a_category_is_found_by_its_label_or_else_by_its_code(written, kind):
    content = written(kind, {"region": [2, 1]}, variable_value_labels=REGIONS)
    assert read(content).columns[0].text.to_list() == ["South", "North"]
    assert first_values(content, region("South", "North")) == [0, 1]
    assert first_values(content, region("1", "2")) == [1, 0]
    assert first_values(content, field("region")) == [2, 1]


def test_a_code_without_a_label_costs_only_its_own_row(written):
    content = written("Stata", {"region": [2, 3]}, variable_value_labels=REGIONS)
    assert read(content).columns[0].numbers.tolist() == [2, 3]
    first, second = first_values(content, region("North", "South"))
    assert (first, "not '3'" in second) == (1, True)


@pytest.mark.parametrize(
    ("kind", "cells", "options", "shown"),
    [
        ("SPSS", [13, -9, 998], {"missing_ranges": {"claims": [-9, {"lo": 990, "hi": 999}]}}, ["13", "-9", "998"]),
        ("Stata", [13, "a", None], {"missing_user_values": {"claims": ["a"]}}, ["13", ".a", ""]),
    ],
)
def test_a_missing_code_is_a_gap_and_comes_back_as_it_was(written, kind, cells, options, shown):
    content = written(kind, {"claims": cells}, **options)
    assert first_values(content, field("claims", optional=True)) == [13, None, None]
    scoring = FileScoring(tabserve.load("auto-insurance", models=MODELS), source(content), ReadOptions())
    scoring.write(text := io.BytesIO())
    assert [row["claims"] for row in from_csv(text.getvalue().decode())] == shown
    scoring.write(typed := io.BytesIO(), parquet=True)
    assert pl.read_parquet(typed.getvalue())["claims"].cast(pl.String).fill_null("").to_list() == shown


def test_sas_labels_come_from_the_catalog_beside_the_table(tmp_path):
    """The ReadStat library wrote both files. The columns' formats are REGION., $FUEL8., none and DATE."""
    shutil.unpack_archive(Path(__file__).with_name("sas.zip"), tmp_path)
    policies = Source.from_path(tmp_path / "policies.sas7bdat")
    (batch,) = Table(policies).batches()
    assert [column.text.to_list() for column in batch.columns] == [
        ["South", "North", ""],
        ["Diesel", "Petrol", "Petrol"],
        ["1.5", "", "3.5"],
        ["2022-12-21", "2022-12-22", "2022-12-23"],
    ]
    (tmp_path / "policies.sas7bcat").write_bytes(b"damaged")
    with pytest.raises(TableError, match=r"'policies\.sas7bcat' cannot be read as a SAS catalog"):
        Table(policies)


def test_statas_single_precision_means_its_shortest_digits(tmp_path):
    pd.DataFrame({"rate": [5.1, 0.3]}, dtype="float32").to_stata(tmp_path / "t.dta", write_index=False)
    assert first_values((tmp_path / "t.dta").read_bytes(), field("rate")) == [5.1, 0.3]


def test_a_damaged_file_is_named(written):
    with pytest.raises(TableError, match="cannot be read as a Stata file"):
        read(written("Stata", {"x": [1]})[:200])


@pytest.mark.parametrize(
    ("library", "reader"), [("pyreadstat", "statistical"), ("xlrd", "workbook.xls")], ids=["SPSS", "xls"]
)
def test_an_upload_is_refused_and_a_missing_extra_is_named(written, monkeypatch, library, reader):
    content = xls([["x"], [1]]) if library == "xlrd" else written("SPSS", {"x": [1]})
    with pytest.raises(TableError, match="score it with 'tabserve predict'"):
        Table(source(content, max_bytes=2**20))
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"tabserve.tables.readers.{reader}", raising=False)
    with pytest.raises(TableError, match=r"tabserve\[formats\]"):
        Table(source(content))
