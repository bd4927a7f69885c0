"""Time whole commands on a small and a large input, beside a rival or an earlier release."""

from __future__ import annotations

import argparse
import compileall
from pathlib import Path

from benchmarks.common import ROOT, print_machine
from benchmarks.slow_paths import catboost_script, formats, release
from benchmarks.slow_paths.setting import Setting

PARTS = {
    "training": catboost_script.compare_training,
    "scoring": catboost_script.compare_scoring,
    "workbooks": release.compare_workbooks,
    "inspect": release.compare_inspect,
    "memory": release.compare_memory,
    "formats": formats.time_formats,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder with the Lending Club and French motor tables")
    parser.add_argument("folder", type=Path, help="where models and made-up files are kept, also for the next run")
    parser.add_argument("--released", type=Path, required=True, help="a checkout of the release to compare with")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts; with 0, files are only prepared")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    setting = Setting(arguments.tables, arguments.folder, arguments.released.resolve(), arguments.rounds)
    # As an installed package has it. Under PYTHONDONTWRITEBYTECODE each run would compile every module.
    for checkout in (ROOT, setting.released):
        for part in ("app", "training"):
            compileall.compile_dir(checkout / part, quiet=1)
    print_machine()
    for part in arguments.only:
        PARTS[part](setting)


if __name__ == "__main__":
    main()
