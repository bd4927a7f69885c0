"""Against an earlier release. Both run that release's examples."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import urllib.request
from functools import partial
from pathlib import Path

import orjson
import psutil

from benchmarks.commands import checkout_path, tabserve
from benchmarks.common import ROOT, print_table
from benchmarks.slow_paths.setting import (
    HOUSING,
    LENDING,
    MOTOR,
    MOTOR_OPTIONS,
    Setting,
    read_table,
    shown,
    write_rows,
    write_table,
)

HEADER = ["Work", "Ours", "The release", "Time over its"]


def side_by_side(setting: Setting, label: str, *arguments: object) -> list[list[str]]:
    costs = setting.quickest(*(partial(tabserve, *arguments, checkout=each) for each in (ROOT, setting.released)))
    return [[label, *map(shown, costs), f"{costs[0].seconds / costs[1].seconds:.2f}"]] if costs else []


def write_loans(path: Path, table: Path, rows: int) -> None:
    """With one column named for the insurance example, so that nearly all the work is reading and writing."""
    write_table(path, read_table(table).head(rows).rename({"open_acc": "claims"}).fill_null(0))


def compare_workbooks(setting: Setting) -> None:
    lines = []
    places = ["-o", setting.folder / "out.csv", "--models", setting.released / "models"]
    for rows in (1000, 20_000):
        loans = setting.made(f"loans-{rows}.xlsx", write_loans, setting.tables / LENDING, rows)
        houses = setting.made(f"houses-{rows}.xlsx", write_rows, HOUSING, rows)
        lines += side_by_side(setting, f"{rows:,} loans", "predict", "auto-insurance", loans, *places)
        lines += side_by_side(setting, f"{rows:,} houses", "predict", "california-housing", houses, *places)
    print_table("Scoring a workbook", HEADER, lines)


def compare_inspect(setting: Setting) -> None:
    lines = side_by_side(setting, "Lending Club", "inspect", setting.tables / LENDING, "--target", "defaulted")
    lines += side_by_side(setting, "French motor", "inspect", setting.tables / MOTOR, *MOTOR_OPTIONS)
    print_table("Inspecting", HEADER, lines)


def resident_megabytes(checkout: Path, models: Path) -> float:
    """Of a server, once each of its models has answered a row and a batch."""
    command = [sys.executable, "-c", "from tabserve.cli import main; main()", "serve", "--port", "0"]
    with psutil.Popen(
        [*command, "--models", models],
        env={"PYTHONPATH": checkout_path(checkout)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            url = next(word for line in server.stdout for word in line.split() if word.startswith("http://"))
            url = "/".join(url.split("/")[:3])
            for model in models.iterdir():
                example = orjson.loads(urllib.request.urlopen(f"{url}/models/{model.name}").read())["example"]
                for route, body in (("", example), ("/batch", [example] * 300)):
                    urllib.request.urlopen(f"{url}/predict/{model.name}{route}", orjson.dumps(body)).read()
            return server.memory_info().rss / 1e6
        finally:
            server.terminate()


def compare_memory(setting: Setting) -> None:
    lines = []
    examples = [path for path in (setting.released / "models").iterdir() if (path / "current").exists()]
    for copies in (1, 50):
        with tempfile.TemporaryDirectory() as folder:
            for example in examples:
                for copy in range(copies):
                    shutil.copytree(example, Path(folder) / f"{example.name}-{copy}")
            ours, theirs = (resident_megabytes(checkout, Path(folder)) for checkout in (ROOT, setting.released))
        lines.append([copies * len(examples), f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"])
    print_table("Resident MB, with copies of the examples", ["Models", "Ours", "The release", "Ratio"], lines)
