"""What the benchmarks share."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "models"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_machine() -> None:
    cpuinfo = Path("/proc/cpuinfo")
    processor = platform.machine()
    if cpuinfo.exists() and (found := re.search(r"model name\s*: (.*)", cpuinfo.read_text())):
        processor = found[1]
    print(f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}")


def met(condition: bool) -> str:
    return "met" if condition else "**missed**"
