"""Scoring the same rows from each format."""

from __future__ import annotations

from functools import partial

from benchmarks.commands import tabserve
from benchmarks.common import MODELS, print_table
from benchmarks.speed.setting import HOUSING, Setting, shown, write_rows

ROWS = (1000, 60_000)  # an xls sheet holds 65,536
FORMATS = ("csv", "parquet", "xlsx", "xls", "sav", "dta", "xport")


def time_formats(setting: Setting) -> None:
    lines = []
    places = ["-o", setting.folder / "out.parquet", "--models", MODELS]
    for kind in FORMATS:
        files = [setting.made(f"houses-{rows}.{kind}", write_rows, HOUSING, rows) for rows in ROWS]
        commands = [partial(tabserve, "predict", "california-housing", file, *places) for file in files]
        lines.append([kind, *map(shown, setting.quickest(*commands))])
    print_table("Housing rows, scored to Parquet", ["From", *(f"{rows:,} rows" for rows in ROWS)], lines)
