"""What the parts of this benchmark share."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Cost, in_own_process
from benchmarks.common import MODELS

HOUSING = MODELS / "california-housing" / "data.csv.gz"


@dataclass(frozen=True)
class Setting:
    tables: Path
    folder: Path
    names: list[str]
    """The tables to time."""
    rounds: int

    def made(self, name: str, make: Callable[..., None], *arguments: object) -> Path:
        """The file of that name, which `make(path, *arguments)` writes if it is not there yet."""
        path = self.folder / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:  # so an interrupted run leaves no half
                in_own_process(make, Path(scratch) / name, *arguments)
                (Path(scratch) / name).rename(path)
        return path

    def quickest(self, *commands: Callable[[], Cost]) -> list[Cost]:
        """Of each, taken in turns."""
        rounds = [[command() for command in commands] for _ in range(self.rounds)]
        return list(map(min, zip(*rounds, strict=True)))


def write_rows(path: Path, table: Path, rows: int, *without: str) -> None:
    """That many of the table's rows, drawn at random, in the format that the path's suffix names."""
    import polars as pl

    frame = pl.read_csv(table, infer_schema_length=None)
    write_table(path, frame.drop(without).sample(rows, with_replacement=True, seed=0))


def write_table(path: Path, frame) -> None:
    kind = path.suffix[1:]
    if kind in ("csv", "parquet"):
        getattr(frame, f"write_{kind}")(path)
    elif kind == "xlsx":
        import openpyxl

        book = openpyxl.Workbook()
        for row in [frame.columns, *frame.rows()]:
            book.active.append(row)
        book.save(path)
    elif kind == "xls":
        import xlwt

        book = xlwt.Workbook()
        sheet = book.add_sheet("Table")
        for line, row in enumerate([frame.columns, *frame.rows()]):
            for column, cell in enumerate(row):
                sheet.write(line, column, cell)
        book.save(path)
    else:
        import pyreadstat

        getattr(pyreadstat, f"write_{kind}")(frame, path)


def shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.cpu_seconds:.1f} of CPU, {cost.megabytes:,.0f} MB"
