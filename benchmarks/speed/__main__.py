"""Time whole commands on many tables, beside a script of Polars and CatBoost."""

from __future__ import annotations

import argparse
import compileall
from pathlib import Path

from benchmarks.common import ROOT, print_machine
from benchmarks.speed import comparing, formats
from benchmarks.speed.setting import Setting
from benchmarks.speed.tables import TABLES

PARTS = {"training": comparing.compare_training, "scoring": comparing.compare_scoring, "formats": formats.time_formats}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder with the public tables")
    parser.add_argument("folder", type=Path, help="where models and made-up files are kept, also for the next run")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts; with 0, files are only prepared")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    setting = Setting(arguments.tables, arguments.folder, arguments.only, arguments.rounds)
    # As an installed package has it. Under PYTHONDONTWRITEBYTECODE each run would compile every module.
    for part in ("app", "training"):
        compileall.compile_dir(ROOT / part, quiet=1)
    print_machine()
    for part in arguments.parts:
        PARTS[part](setting)


if __name__ == "__main__":
    main()
