"""Spark's rate on one core and on two: `python -m benchmarks.spark [--rows N]`. Linux, with Java."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pyspark.sql import SparkSession, functions

import tabserve.spark
from benchmarks.after_going_live import NAME, housing_rows
from benchmarks.common import MODELS, print_machine, print_table

_PARTS = 8


def seconds_to_score(folder: Path, cores: int) -> float:
    """The JVM and its Python workers are held to the same cores. The first pass warms them up."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master(f"local[{cores}]")
    builder.config(map={"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False})
    with builder.getOrCreate() as spark:
        for _ in range(2):
            start = time.perf_counter()
            scored = tabserve.spark.score(spark.read.parquet(str(folder)), NAME, models=MODELS)
            scored.select(functions.sum("prediction")).collect()
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    count = parser.parse_args().rows
    rates = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(housing_rows(count).iter_slices(count // _PARTS)):
            part.write_parquet(Path(folder, f"{number}.parquet"))
        for cores in (1, 2):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                rates[cores] = count / process.submit(seconds_to_score, Path(folder), cores).result()
    print_machine()
    rows = [[cores, f"{rate:,.0f}", f"{rate / rates[1]:.2f}"] for cores, rate in rates.items()]
    print_table(f"Spark, {count:,} housing rows from Parquet", ["Cores", "Rows/s", "Against one core"], rows)


if __name__ == "__main__":
    main()
