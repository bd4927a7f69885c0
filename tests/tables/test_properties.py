"""What holds for any table, whatever its format."""

import io
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabserve
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.files import FileScoring
from tests.helpers import from_csv
from tests.tables.files import delimited, parquet, source, xlsx

ANSWER = ("prediction", "lower", "upper", "warnings", "error")
ODD_CELLS = st.sampled_from(
    ["70,00", "1.234", "1,234", "13/01/2024", "01/13/2024", "5%", "¥5", "面积", "=1", "", "a;b"]
)
ODD_CELLS |= st.text('a1,.;" \n/-', max_size=6)


@pytest.fixture(scope="module")
def shop(models):
    return tabserve.load("shop", models=models)


def valid_cells(field):
    if field.type == "category":
        labels = [level.label for level in field.categories]
        cells = st.sampled_from(labels + ["Atlantis"] * field.open)
    elif field.type == "date":
        cells = st.dates(date(1950, 1, 1), date(2090, 1, 1))
    elif field.type == "flag":
        cells = st.booleans()
    else:
        thousandths = st.integers(int(field.min * 1000) + 1, int(field.max * 1000) - 1)
        cells = thousandths.map(lambda count: count / 1000)
    return cells | st.none() if field.optional else cells


def valid_rows(model, **sizes):
    return st.lists(st.fixed_dictionaries({field.column: valid_cells(field) for field in model.inputs}), **sizes)


def as_grid(rows):
    return [list(rows[0]), *([row[name] for name in rows[0]] for row in rows)]


def file_answers(model, content):
    out = io.BytesIO()
    FileScoring(model, source(content), ReadOptions()).write(out)
    return [[row[name] for name in ANSWER] for row in from_csv(out.getvalue().decode())]


@settings(max_examples=25)
@given(data=st.data())
def test_every_format_gives_the_same_answers(shop, data):
    rows = data.draw(valid_rows(shop, min_size=1, max_size=5))
    as_json = [{name: str(cell) if isinstance(cell, date) else cell for name, cell in row.items()} for row in rows]
    expected = []
    for answer in shop.predict(as_json)["predictions"]:
        warnings = " ".join(warning["message"] for warning in answer["warnings"])
        expected.append((answer["prediction"], warnings))

    for content in (delimited(as_grid(rows)), xlsx(as_grid(rows)), parquet(rows)):
        assert [(float(row[0]), row[3]) for row in file_answers(shop, content)] == expected
    for frame in (pl.DataFrame(rows), pd.DataFrame(rows)):
        scored = shop.predict(frame)
        assert [
            (value, text or "") for value, text in zip(scored["prediction"], scored["warnings"], strict=True)
        ] == expected


def written(cell, style):
    """As people write it: with thousands separators, and the day first."""
    if isinstance(cell, date | datetime):
        return f"{cell:%d.%m.%Y}"
    if not isinstance(cell, float):
        return cell
    text = f"{cell:,.4f}"
    return text.translate(str.maketrans(",.", ".,")) if style == ";" else text


@settings(max_examples=60)
@given(data=st.data(), delimiter=st.sampled_from(",;\t"))
def test_no_other_cell_changes_a_rows_answer(shop, data, delimiter):
    rows = data.draw(valid_rows(shop, min_size=3, max_size=6))
    rows = [{name: written(cell, delimiter) for name, cell in row.items()} for row in rows]
    before = file_answers(shop, delimited(as_grid(rows), delimiter))
    assert not any(row[-1] for row in before)

    rows = [row | {"unused": data.draw(ODD_CELLS), "Sex": data.draw(ODD_CELLS)} for row in rows]
    changed = data.draw(st.integers(0, len(rows) - 1))
    rows[changed][data.draw(st.sampled_from(list(rows[0])))] = data.draw(ODD_CELLS)
    after = file_answers(shop, delimited(as_grid(rows), delimiter))
    del before[changed], after[changed]
    assert after == before


@settings(max_examples=40)
@given(data=st.data())
def test_rows_out_equal_rows_in(shop, data):
    names = [field.column for field in shop.inputs]
    cells = st.fixed_dictionaries(dict.fromkeys(names, ODD_CELLS.filter(lambda cell: not cell.startswith("="))))
    rows = [row | {"n": str(n)} for n, row in enumerate(data.draw(st.lists(cells, min_size=1, max_size=8)))]
    for content in (delimited(as_grid(rows)), xlsx(as_grid(rows)), parquet(rows)):
        out = io.BytesIO()
        FileScoring(shop, source(content), ReadOptions(decimal="point", date_order="dmy")).write(out)
        scored = from_csv(out.getvalue().decode())
        assert [row["n"] for row in scored] == [row["n"] for row in rows]
        assert all(bool(row["prediction"]) != bool(row["error"]) for row in scored)
