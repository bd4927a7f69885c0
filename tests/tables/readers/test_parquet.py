import gzip
import io
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tabserve
from tabserve.common.errors import TooLarge
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.files import FileScoring
from tabserve_training.data.columns import load_table
from tests.helpers import MODELS, from_csv
from tests.tables.files import field, first_values, parquet, source

INSURANCE = tabserve.load("auto-insurance", models=MODELS)
KEY = uuid.UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")
OTHERS = {
    "tags": (pl.Series([["a", "b"]]), '["a","b"]'),
    "address": (pl.Series([{"zip": 1, "since": date(2020, 1, 2)}]), '{"zip":1,"since":"2020-01-02"}'),
    "wait": (pl.Series([timedelta(days=1, seconds=1.5)]), "24:00:01.5"),
    "opens": (pl.Series([time(8, 30)]), "08:30:00"),
    "key": (pl.Series([KEY.bytes]), str(KEY)),
    "price": (pl.Series([Decimal("1.10")]), "1.10"),
    "kind": (pl.Series(["=a"], dtype=pl.Categorical), "'=a"),
    "nothing": (pl.Series([None]), ""),
    "seen": (pl.Series([datetime(2024, 1, 2, 3)]), "2024-01-02 03:00:00"),
    "ends": (pl.Series([[2**31 - 1]]).cast(pl.List(pl.Date)), f"[{2**31 - 1}]"),
    "forever": (pl.Series([2**63 - 1]).cast(pl.Duration("ms")), str(2**63 - 1)),
    "endless": (pl.Series([2**63 - 1]).cast(pl.Datetime("us")), str(2**63 - 1)),
}


def scored(table, **options):
    out = io.BytesIO()
    FileScoring(INSURANCE, table, ReadOptions()).write(out, **options)
    return out.getvalue()


def test_unused_columns_of_any_type_pass_through():
    frame = pl.DataFrame({"claims": [9]} | {name: values for name, (values, _) in OTHERS.items()})
    (row,) = from_csv(scored(source(parquet(frame))).decode())
    assert {name: row[name] for name in OTHERS} == {name: shown for name, (_, shown) in OTHERS.items()}

    content = scored(source(parquet(frame)), parquet=True)
    result = pl.read_parquet(content)
    assert result.select(frame.columns).schema == frame.schema
    assert result.select(pl.col(frame.columns).to_physical()).equals(frame.select(pl.all().to_physical()))
    assert result["prediction"].item() == float(row["prediction"])
    metadata = pl.read_parquet_metadata(content)
    assert (metadata["tabserve.model"], metadata["tabserve.version"]) == ("auto-insurance", str(INSURANCE.version))


def test_types_that_only_other_writers_have():
    columns = {
        "claims": [9],
        "at": pa.array([0], pa.timestamp("ms", "+05:30")),
        "key": pa.array([KEY.bytes], pa.uuid()),
        "counts": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        "extra": pa.array(["{}"], pa.json_()),
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    upload = source(file.getvalue(), max_bytes=2**20)
    (row,) = from_csv(scored(upload).decode())
    assert list(row.values())[:5] == ["9", "1970-01-01 05:30:00+05:30", str(KEY), '{"a":1}', "{}"]
    assert pq.read_table(io.BytesIO(scored(upload, parquet=True)))["at"].chunk(0) == columns["at"]
    assert first_values(file.getvalue(), field("at", "date", has_time=True, zone="+06:00")) == [0.25]


@pytest.mark.parametrize("claims", [[], [None], [4, None, 5, None]])
def test_every_record_comes_back_with_the_same_types(claims):
    result = pl.read_parquet(scored(source(parquet({"claims": pl.Series(claims, dtype=pl.Int16)})), parquet=True))
    assert result["claims"].to_list() == claims
    assert result["error"].is_not_null().to_list() == [count is None for count in claims]
    assert result.dtypes == [pl.Int16, pl.Float64, pl.Float64, pl.Float64, pl.String, pl.String]


def test_single_precision_means_its_shortest_digits():
    assert first_values(
        parquet({"x": pl.Series([0.1, float("nan")], dtype=pl.Float32)}), field("x", optional=True)
    ) == [
        0.1,
        None,
    ]


def test_a_folder_of_parts_is_one_table(tmp_path):
    for number in (2, 10, 1):
        (folder := tmp_path / f"region=r{number % 2}").mkdir(exist_ok=True)
        columns = {"claims": [number], "note": [None if number == 2 else "x"]}
        (folder / f"part-{number}.parquet").write_bytes(parquet(dict(sorted(columns.items(), reverse=number == 1))))
    (tmp_path / "_SUCCESS").touch()
    rows = from_csv(scored(Source.from_path(tmp_path)).decode())
    assert [tuple(row.values())[:3] for row in rows] == [("2", "", "r0"), ("10", "x", "r0"), ("1", "x", "r1")]
    assert load_table(Source.from_path(tmp_path), ReadOptions()).rows == 3

    (tmp_path / "region=r1" / "other.parquet").write_bytes(parquet({"claims": [1]}))
    with pytest.raises(TableError, match="differ in the columns note"):
        Table(Source.from_path(tmp_path))


def repeated(value, rows):
    return parquet(pl.select(claims=pl.repeat(1, rows), note=pl.lit(pl.Series([value])).first()), statistics=False)


@pytest.mark.parametrize(
    "make",
    [
        lambda: repeated("w" * 100_000, 500),
        lambda: gzip.compress(repeated(["w" * 100_000], 500)),
        lambda: repeated("w" * 20_000_000, 1),
        lambda: repeated([None] * 500_000, 1),
    ],
    ids=["dictionary", "nested", "compressed", "run"],
)
def test_an_upload_is_limited_by_what_it_decodes_to(make):
    content = make()
    assert len(content) < 50_000
    with pytest.raises(TooLarge, match="expands to more than 4 MB"):
        Table(source(content, max_bytes=2**20))


def test_an_ordinary_upload_is_read_and_a_damaged_one_is_named():
    content = parquet({"claims": [9]} | {name: values for name, (values, _) in OTHERS.items()})
    assert scored(source(content, max_bytes=2**20)) == scored(source(content))
    with pytest.raises(TableError, match="cannot be read as Parquet"):
        Table(source(content[:-30], max_bytes=2**20))


def test_a_date_beyond_the_calendar_changes_only_its_own_cell():
    terms = pl.Series([[{"to": 1}], None, [{"to": 2**31 - 1}], []]).cast(pl.List(pl.Struct({"to": pl.Date})))
    rows = from_csv(scored(source(parquet({"claims": [1, 2, 3, 4], "terms": terms}))).decode())
    assert [row["terms"] for row in rows] == ['[{"to":"1970-01-02"}]', "", '[{"to":2147483647}]', "[]"]


def test_a_columns_name_is_no_pattern():
    table = source(parquet({"claims": [8], "*": ["x"], "^c.*$": [2]}))
    [row] = from_csv(scored(table).decode())
    assert (row["*"], row["^c.*$"], row["error"]) == ("x", "2", "")
    assert pl.read_parquet(scored(table, parquet=True)).row(0)[:3] == (8, "x", 2)


def test_each_file_of_a_folder_is_read_or_named(tmp_path):
    (tmp_path / "1.parquet").write_bytes(parquet({"n": [1]}))
    (tmp_path / "2.parquet.gzip").write_bytes(parquet({"n": [2]}, compression="gzip"))
    (tmp_path / "3.parquet.gz").write_bytes(gzip.compress(parquet({"n": [3]})))
    (tmp_path / "4.csv.gz").write_bytes(gzip.compress(b"n\n4\n"))
    table = load_table(Source.from_path(tmp_path), ReadOptions())
    assert table.columns[0].numbers.tolist() == [1, 2, 3]
    assert table.notes == ["Files that are not named as Parquet are left out: 4.csv.gz."]


@pytest.mark.parametrize(
    ("kind", "record", "partition"),
    [
        ("Delta", "_delta_log/0.json", "year=2023"),
        ("Iceberg", "metadata/00001-ab.metadata.json", "data/year=2023"),
        ("Iceberg", "metadata/v2.gz.metadata.json", "data"),
        ("Hudi", ".hoodie/hoodie.properties", "year=2023"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, kind, record, partition):
    table = tmp_path / "sales"
    for path in (table / record, table / partition / "0.parquet"):
        path.parent.mkdir(parents=True)
        path.write_bytes(parquet({"n": [1]}))
    for folder in (tmp_path, table, table / partition):
        with pytest.raises(TableError, match=f"in the {kind} format"):
            Source.from_path(folder)


def scored_arrow(path):
    return pq.read_table(io.BytesIO(scored(Source.from_path(path), parquet=True)))


@pytest.mark.parametrize(
    "moments",
    [
        pa.array([datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 2, 3, 4, 5, 6, 7), None]),
        pa.array([[{"until": datetime(4712, 12, 31)}]]),
        pa.array([1_600_000_000_123_456_789], pa.timestamp("ns")),
    ],
    ids=["far", "nested", "nanoseconds"],
)
def test_the_times_of_spark_and_hive_stay_as_they_were(tmp_path, moments):
    table = pa.table({"claims": [3] * len(moments), "until": moments})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert scored_arrow(tmp_path / "t")["until"].chunk(0) == moments


def test_times_that_no_one_type_holds_are_refused(tmp_path):
    table = pa.table({"claims": [3], "a": [datetime(9999, 1, 1)], "b": pa.array([5], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    with pytest.raises(TableError, match="Export them in microseconds"):
        scored_arrow(tmp_path / "t")


def test_a_uuid_stays_one_for_every_reader(tmp_path):
    pq.write_table(pa.table({"claims": [3], "key": pa.array([KEY.bytes], pa.uuid())}), tmp_path / "t")
    result = pq.ParquetFile(io.BytesIO(scored(Source.from_path(tmp_path / "t"), parquet=True)))
    assert (result.schema.column(1).logical_type.type, result.read()["key"].to_pylist()) == ("UUID", [KEY])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([7], pa.int8()), pa.array([2**60]), [7, 2**60]),
        (pa.array([7]), pa.array([0.5]), [7, 0.5]),
        (pa.array([7]), pa.array(["A7"]), ["7", "A7"]),
        (pa.array([2**53 + 1]), pa.array([0.5]), "is int64 in '1.parquet'.*would be double"),
        (pa.array([Decimal("0.12345678901234567891")]), pa.array([0.5]), "is decimal128.*would be double"),
        (pa.array([datetime(9999, 1, 1)]), pa.array([1], pa.timestamp("ns")), r"timestamp\[us\].*timestamp\[ns\]"),
    ],
)
def test_parts_of_different_types_are_joined_exactly_or_not_at_all(tmp_path, first, second, expected):
    for number, values in enumerate([first, second], 1):
        pq.write_table(pa.table({"claims": [3], "key": values}), tmp_path / f"{number}.parquet")
    if isinstance(expected, list):
        assert scored_arrow(tmp_path)["key"].to_pylist() == expected
    else:
        with pytest.raises(TableError, match=expected):
            scored_arrow(tmp_path)


def test_what_pandas_keeps_beside_the_columns_is_kept(tmp_path):
    rows = 25_000
    index = pd.RangeIndex(90_000, 90_000 - 2 * rows, -2, name="loan")
    accounts = pd.array([2**53 + 1, None] * (rows // 2), "Int64")
    frame = pd.DataFrame({"claims": 3, "account": accounts}, index=index)
    frame.to_parquet(tmp_path / "t")
    result = scored_arrow(tmp_path / "t").to_pandas()
    pd.testing.assert_frame_equal(result[["loan", "claims", "account"]], frame.reset_index())

    frame.reset_index(drop=True).to_parquet(tmp_path / "t")
    assert Table(Source.from_path(tmp_path / "t")).header == ["claims", "account"]
