"""Running real commands, of this checkout or of another, and measuring them."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import ROOT


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of resident memory."""


def in_own_process(job: Callable[..., None], *arguments: object) -> None:
    """A child's peak memory starts from its parent's, so the parent must stay small."""
    process = multiprocessing.Process(target=job, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise RuntimeError(f"{job.__name__} failed")


def measure(command: Sequence[object], *, may_fail: bool = False, **variables: str) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=sys.stderr, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    if status and not may_fail:
        raise RuntimeError(f"{command} failed")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def checkout_path(checkout: Path) -> str:
    """As PYTHONPATH, it makes Python run that checkout's code."""
    return os.pathsep.join(str(checkout.resolve() / part) for part in ("app", "training"))


def tabserve(*arguments: object, checkout: Path = ROOT, may_fail: bool = False) -> Cost:
    command = [sys.executable, "-c", "from tabserve.cli import main; main()", *arguments]
    return measure(command, may_fail=may_fail, PYTHONPATH=checkout_path(checkout))
