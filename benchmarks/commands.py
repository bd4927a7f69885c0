"""Running the real `tabserve train`, of this checkout or of another, and measuring it."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def train(*arguments: object, checkout: Path | None = None, must_go_live: bool = True) -> Cost:
    environment = dict(os.environ)
    if checkout is not None:
        environment["PYTHONPATH"] = os.pathsep.join(str(checkout / part) for part in ("app", "training"))
    command = [Path(sys.executable).with_name("tabserve"), "train", *map(str, arguments)]
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        output = log.read().decode()
    print(output, file=sys.stderr)
    if status and (must_go_live or "Stored version" not in output):
        raise SystemExit("Training failed.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
