"""Running an export where users would: in three databases, and in a spreadsheet."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import openpyxl
import polars as pl

from tests.helpers import program

_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "REAL",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
}
_TYPES |= {pl.Datetime: "TIMESTAMP", pl.String: "TEXT"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _creation(frame):
    columns = [f"{_quoted(name)} {_TYPES[kind.base_type()]}" for name, kind in frame.schema.items()]
    return f"CREATE TEMPORARY TABLE rows ({', '.join(columns)})"


def _numbered(frame):
    return frame.with_columns(row_number=pl.int_range(len(frame)))


def _in_order(query, column):
    return f"SELECT {_quoted(column)} FROM ({query}) AS priced ORDER BY row_number"


def in_sqlite(query, frame, column):
    frame = _numbered(frame)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_creation(frame))
        rows = frame.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
        database.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * frame.width)})", rows)
        return [value for (value,) in database.execute(_in_order(query, column))]


def in_duckdb(query, frame, column):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.register("rows", _numbered(frame).to_arrow())
        return [value for (value,) in database.execute(_in_order(query, column)).fetchall()]


@contextmanager
def postgres():
    """A server of its own that listens only on a socket in a private folder. Yields what runs a query in it."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = (found[-1] if found else Path(program("initdb"))).parent
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)

        def call(name, *arguments, **options):
            result = subprocess.run(
                [programs / name, *arguments], cwd=folder, capture_output=True, encoding="utf-8", **owner, **options
            )
            assert result.returncode == 0, result.stderr
            return result.stdout

        def in_postgres(query, frame, column):
            frame = _numbered(frame)
            filling = f"COPY rows FROM STDIN CSV HEADER;\n{frame.write_csv()}\\."
            script = f"{_creation(frame)};\n{filling}\n{_in_order(query, column)}"
            out = call(
                "psql",
                "-h",
                folder,
                "-U",
                "test",
                "-d",
                "postgres",
                "-Xqt",
                "--csv",
                "-v",
                "ON_ERROR_STOP=1",
                input=script,
            )
            return [_value(line) for line in csv.reader(io.StringIO(out))]

        call("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -h '' -F", "-w", "start")
        try:
            yield in_postgres
        finally:
            call("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")


def _value(line):
    try:
        return float(line[0]) if line else None
    except ValueError:
        return line[0]


def saved_by_libreoffice(files, folder, *options):
    """Opens each file, which computes its formulas, and saves it into `folder`."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", *options, "--convert-to", "xlsx", "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{file.stem}.xlsx" for file in files]


def in_calculator(workbook, rows, folder):
    """For each row, everything that the calculator shows, by its name."""
    book = openpyxl.load_workbook(io.BytesIO(workbook))
    files = []
    for number, row in enumerate(rows):
        for name, cell in book["Calculator"].iter_rows(min_row=5, max_col=2):
            if name.value is None:
                break
            cell.value = row[name.value]
            if isinstance(cell.value, str):
                cell.data_type = "s"
        files.append(folder / f"{number}.xlsx")
        book.save(files[-1])
    computed = saved_by_libreoffice(files, folder / "computed")
    sheets = (openpyxl.load_workbook(file, data_only=True)["Calculator"] for file in computed)
    return [dict(sheet.iter_rows(max_col=2, values_only=True)) for sheet in sheets]
