"""Running an export where users would: in four databases, and in a spreadsheet."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest

from tabserve.tariffs.export.sql import as_sql
from tabserve.tariffs.export.sql.dialects import PORTABLE, Dialect
from tests.helpers import program

_TYPES = {pl.Float64: "DOUBLE PRECISION", pl.Float32: "REAL", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}
_TYPES |= {pl.Date: "DATE", pl.Datetime: "TIMESTAMP", pl.String: "TEXT", pl.Decimal: "DECIMAL(12, 2)"}
FAILURES = (duckdb.Error, RuntimeError)
"""What an engine raises for a query that it cannot run."""
_SYSTEM_PYTHON = "/usr/bin/python3"


@dataclass(frozen=True)
class Engine:
    run: Callable
    """From a query, and a frame that it knows as `rows`, to its result as dicts."""
    dialect: Dialect = PORTABLE

    def table(self, query, frame, **options):
        rows = self.run(query, frame.with_columns(row_number=pl.int_range(len(frame))), **options)
        return sorted(rows, key=lambda row: row["row_number"])

    def __call__(self, query, frame, column, **options):
        return [row[column] for row in self.table(query, frame, **options)]

    def answers(self, book, frame, column="prediction", **options):
        return self(as_sql(book, "a title", "rows", self.dialect), frame, column, **options)


def _creation(frame, quoted=True):
    names = ['"' + name.replace('"', '""') + '"' if quoted else name for name in frame.columns]
    columns = [
        f"{name} {_TYPES[kind.base_type()]}{' WITH TIME ZONE' * bool(getattr(kind, 'time_zone', None))}"
        for name, kind in zip(names, frame.dtypes, strict=True)
    ]
    return f"CREATE TEMPORARY TABLE rows ({', '.join(columns)})"


def _dicts(cursor):
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def run_sqlite(query, frame=None):
    with closing(sqlite3.connect(":memory:")) as database:
        if frame is not None:
            database.execute(_creation(frame))
            rows = frame.with_columns((pl.selectors.temporal() | pl.selectors.decimal()).cast(pl.String)).rows()
            database.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * frame.width)})", rows)
        return _dicts(database.execute(query))


def run_duckdb(query, frame=None):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        if frame is not None:
            database.register("rows", frame.to_arrow())
        return _dicts(database.execute(query))


in_sqlite = Engine(run_sqlite)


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
            result = subprocess.run([programs / name, *arguments], cwd=folder, capture_output=True, **owner, **options)
            if result.returncode:
                raise RuntimeError(result.stderr.decode())
            return result.stdout

        def run(query, frame=None, first="", quoted=True):
            script = f"{first};\nSELECT COALESCE(json_agg(result), '[]') FROM (\n{query}\n) AS result"
            if frame is not None:
                script = (
                    f"{_creation(frame, quoted)};\nCOPY rows FROM STDIN CSV HEADER;\n{frame.write_csv()}\\.\n{script}"
                )
            options = ["-h", folder, "-U", "test", "-d", "postgres", "-XqtA", "-v", "ON_ERROR_STOP=1"]
            return json.loads(call("psql", *options, input=script.encode()))

        call("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -h '' -F", "-w", "start")
        try:
            yield run
        finally:
            call("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")


@contextmanager
def spark():
    program("java")
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.ui.enabled": False,
            "spark.sql.session.timeZone": "Asia/Seoul",
            "spark.sql.execution.arrow.maxRecordsPerBatch": 50,
            "spark.sql.shuffle.partitions": 1,
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


def run_spark(session, query, frame=None):
    from pyspark.errors import PySparkException

    with tempfile.TemporaryDirectory() as folder:
        if frame is not None:
            frame.write_parquet(f"{folder}/rows.parquet")
            session.read.parquet(f"{folder}/rows.parquet").createOrReplaceTempView("rows")
        try:
            return [row.asDict() for row in session.sql(query).collect()]
        except PySparkException as error:
            raise RuntimeError(str(error)) from None


def saved_by_libreoffice(files, folder, *options):
    """Opens each file, which computes its formulas, and saves it into `folder`."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", *options, "--convert-to", "xlsx", "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{file.stem}.xlsx" for file in files]


def in_calculator(workbook, rows, folder, titled=()):
    """For each row, everything that the calculator shows, by its name. The sheets `titled` first get a new top row."""
    soffice = program("soffice")
    if subprocess.run([program(_SYSTEM_PYTHON), "-c", "import uno"], capture_output=True).returncode:
        pytest.skip("LibreOffice's Python bridge is not installed")
    (folder / "calculator.xlsx").write_bytes(workbook)
    typed = json.dumps([{name: _typed(cell) for name, cell in row.items()} for row in rows])
    command = [
        _SYSTEM_PYTHON,
        "-I",
        Path(__file__).with_name("libreoffice.py"),
        soffice,
        folder / "calculator.xlsx",
        folder,
    ]
    result = subprocess.run([*command, *titled], input=typed, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def _typed(cell):
    if isinstance(cell, date):
        return (datetime.fromisoformat(cell.isoformat()) - datetime(1899, 12, 30)) / timedelta(days=1)
    return cell if cell is None or isinstance(cell, str) else float(cell)
