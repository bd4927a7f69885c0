import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabserve
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.checking import check_frame
from tabserve.tables.scoring.frames import as_polars
from tabserve_training.data.columns import load_table
from tabserve_training.data.date_columns import shared_zone
from tests.helpers import MODELS
from tests.tables.files import field, outcomes

MPG, LOANS = (tabserve.load(name, models=MODELS) for name in ("auto-mpg", "loan-approval"))


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def make_frame(request):
    library = pytest.importorskip(request.param)
    return library.Table.from_pylist if request.param == "pyarrow" else library.DataFrame


def test_frames_are_scored_by_column_name(make_frame):
    rows = [MPG.example, MPG.example | {"horsepower": None}, MPG.example | {"weight": -1}]
    frame = make_frame([{name.upper(): value for name, value in reversed(row.items())} for row in rows])
    scored = MPG.predict(frame, explain=True)
    assert type(scored) is type(frame)
    result = as_polars(scored)
    assert result.columns[:10] == [*as_polars(frame).columns, "prediction", "lower", "upper"]
    assert result["prediction"].to_list() == [*(MPG.predict(row)["prediction"] for row in rows[:2]), None]
    assert "horsepower" in result["warnings"][1]
    assert result["error"].str.contains("'weight' must be").to_list() == [None, None, True]
    with pytest.raises(tabserve.InvalidInput, match="prefix"):
        MPG.predict(scored)
    assert "new_prediction" in as_polars(MPG.predict(scored, prefix="new_")).columns


def test_the_added_types_do_not_depend_on_the_rows(make_frame):
    frame = make_frame([LOANS.example, LOANS.example | {"income": -1}])
    scored = [LOANS.predict(frame[rows], explain=True) for rows in (slice(2), slice(1), slice(1, 2), slice(0))]
    types = [list(part.dtypes) if isinstance(part, pd.DataFrame) else part.schema for part in scored]
    assert types[1:] == types[:-1]


def test_pandas_keeps_its_index_and_odd_columns():
    frame = pd.DataFrame([MPG.example] * 2, index=["a", "a"])
    frame[7] = [object(), {1}]
    frame = pd.concat([frame, frame[[7]]], axis="columns")
    scored = MPG.predict(frame)
    assert scored.iloc[:, : frame.shape[1]].equals(frame)
    assert scored["prediction"].tolist() == [MPG.predict(MPG.example)["prediction"]] * 2
    assert "prediction" not in frame


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([3, None], dtype="Int64"),
        pd.Series([3, None], dtype="Float32"),
        pd.Series([3, np.nan], dtype="float16"),
        pd.Series(["3", None], dtype="string"),
        pd.Series([3, None], dtype="category"),
        pd.Series([np.int8(3), pd.NA], dtype=object),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_each_of_pandas_types_and_gaps(cells):
    assert outcomes(check_frame([field("x", optional=True)], pd.DataFrame({"x": cells}))) == [[3], [None]]


def test_each_cell_of_a_mixed_column_is_what_it_is():
    found = outcomes(check_frame([field("x")], pd.DataFrame({"x": [1.125, "2,000.5", True, [1], 10**30]})))
    assert [outcome if isinstance(outcome, list) else "refused" for outcome in found] == [
        [1.125],
        [2000.5],
        "refused",
        "refused",
        [1e30],
    ]


def test_a_frame_can_be_trained_on():
    times = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00", None]).tz_localize("Europe/Oslo")
    frame = pd.DataFrame({"at": times, "wait": pd.to_timedelta([60, 90, None], unit="s"), "n": [1, 2, 3]})
    at, wait, _ = load_table(frame, ReadOptions()).columns
    assert (shared_zone(at), (at.days[:2] % 1).tolist()) == ("Europe/Oslo", [0.5, 0.5])
    assert (wait.unit, wait.numbers[:2].tolist(), wait.gaps.tolist()) == ("seconds", [60, 90], [False, False, True])
    assert as_polars(frame).dtypes == [pl.Datetime("us", "Europe/Oslo"), pl.Duration("us"), pl.Int64]
