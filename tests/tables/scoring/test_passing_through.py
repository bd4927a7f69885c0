"""Whatever a column holds, it comes out of scoring as it went in."""

import io
import uuid
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tabserve
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.files import FileScoring
from tests.helpers import MODELS, from_csv
from tests.tables.files import delimited, source, xls, xlsx

MODEL = tabserve.load("auto-insurance", models=MODELS)
ROWS = 4
WORDS = st.text('aŁ北07 .,;"\n<&', max_size=8)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
WHOLE = st.integers(-(2**63), 2**63 - 1)
ARROW_CELLS = {
    pa.int8(): st.integers(-128, 127),
    pa.int64(): WHOLE,
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float32(): st.floats(width=32, allow_nan=False),
    pa.float64(): FLOATS,
    pa.bool_(): st.booleans(),
    pa.string(): st.text(max_size=5),
    pa.dictionary(pa.int8(), pa.string()): WORDS,
    pa.binary(): st.binary(max_size=20),
    pa.binary(3): st.binary(min_size=3, max_size=3),
    pa.uuid(): st.binary(min_size=16, max_size=16),
    pa.json_(): st.just('{"a": 1}'),
    pa.decimal128(38, 9): st.decimals(-(10**18), 10**18, places=9),
    pa.decimal256(76, 38): st.decimals(-(10**18), 10**18, places=9),
    pa.date32(): st.dates(),
    pa.time32("ms"): st.integers(0, 86_399_999),
    pa.timestamp("us"): st.datetimes(),
    pa.timestamp("ns", "Europe/Oslo"): WHOLE,
    pa.timestamp("ms", "+05:30"): st.integers(0, 2**42),
    pa.duration("ms"): WHOLE,
    pa.list_(pa.int64()): st.lists(WHOLE | st.none(), max_size=2),
    pa.struct({"to": pa.date32()}): st.fixed_dictionaries({"to": st.dates()}),
    pa.map_(pa.string(), pa.int64()): st.dictionaries(WORDS, WHOLE, max_size=2),
}
# How the spelling in a CSV file is read back.
PARSERS = {
    int: int,
    float: float,
    str: str,
    bool: "true".__eq__,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    uuid.UUID: uuid.UUID,
}
# What every spreadsheet and statistics package can hold.
PLAIN_CELLS = [
    st.integers(-(2**31) + 1000, 2**31 - 1000),
    st.integers(-(10**9), 10**9).map(lambda count: count / 64),
    WORDS.map(lambda text: f"w{text}w"),
    st.dates(date(1901, 1, 1), date(9999, 12, 31)),
]


def column_of(cells):
    return st.lists(cells | st.none(), min_size=ROWS, max_size=ROWS)


def scored(content):
    """As the rows of a CSV file, and as Parquet."""
    scoring = FileScoring(MODEL, source(content), ReadOptions())
    text, typed = io.BytesIO(), io.BytesIO()
    assert scoring.write(text).failed == scoring.write(typed, parquet=True).failed == 0
    return from_csv(text.getvalue().decode()), pq.read_table(typed)


def assert_spelt_exactly(rows, name, cells):
    for row, cell in zip(rows, cells, strict=True):
        text = row[name]
        assert text == "" if cell is None else PARSERS[type(cell)](text) == cell


@settings(max_examples=15, phases=[Phase.generate])  # shrinking so many columns takes minutes
@given(st.tuples(*map(column_of, ARROW_CELLS.values())))
def test_parquet_of_any_type(columns):
    arrays = {str(kind): pa.array(cells, kind) for kind, cells in zip(ARROW_CELLS, columns, strict=True)}
    pq.write_table(pa.table({"claims": [5] * ROWS, **arrays}), file := io.BytesIO())
    rows, result = scored(file.getvalue())
    before = pq.read_table(file)
    assert result.select(before.column_names).equals(before)
    for kind in (pa.int64(), pa.uint64(), pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("us"), pa.uuid()):
        assert_spelt_exactly(rows, str(kind), arrays[str(kind)].to_pylist())


@settings(max_examples=15)
@given(column_of(WORDS), st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_text(cells, delimiter, encoding):
    cells = [cell or "" for cell in cells]
    rows, result = scored(delimited([["claims", "own"], *([5, cell] for cell in cells)], delimiter).encode(encoding))
    assert [row["own"] for row in rows] == [cell or "" for cell in result["own"].to_pylist()] == cells


@pytest.mark.parametrize("kind", ["xlsx", "xls", "sav", "dta", "xport"])
@settings(max_examples=8)
@given(columns=st.tuples(*map(column_of, PLAIN_CELLS)))
def test_workbooks_and_statistics_packages(tmp_path, kind, columns):
    table = {"claims": [5] * ROWS} | dict(zip(["whole", "part", "words", "day"], columns, strict=True))
    grid = [list(table), *zip(*table.values(), strict=True)]
    if kind in ("xlsx", "xls"):
        content = xlsx(grid) if kind == "xlsx" else xls(grid, {4: "yyyy-mm-dd"})
    else:
        getattr(pyreadstat, f"write_{kind}")(pl.DataFrame(table), tmp_path / "table")
        content = (tmp_path / "table").read_bytes()
    rows, result = scored(content)
    for name, cells in table.items():
        assert_spelt_exactly(rows, name, cells)
        assert [None if cell == "" else cell for cell in result[name].to_pylist()] == cells


@settings(max_examples=15)
@given(column_of(WHOLE), column_of(WORDS), column_of(st.datetimes()))
def test_frames(whole, words, moments):
    columns = {"claims": [5] * ROWS, "whole": whole, "words": words, "moments": moments}
    for frame in (pl.DataFrame(columns), pa.table(columns)):
        assert MODEL.predict(frame).select(list(columns)).equals(frame)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(7, 7 + ROWS, name="policy"), dtype=object)
    assert MODEL.predict(frame)[list(columns)].equals(frame)
