"""The rate at which one of our own servers answers one row."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

import psutil

from benchmarks.common import ROOT
from tests.helpers import Server

_POST = ROOT / "benchmarks" / "serving" / "post.lua"


def requests_a_second(server: Server, name: str, body: Path, connections: int, script: Path = _POST) -> float:
    """Of the server's own processor time, since waiting for the client would hide a model's cost."""
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    command = ["wrk", "-t1", f"-c{connections}", "-d2", "-s", script, f"{server.url}/predict/{name}", "--", body]
    result = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert not result["errors"]
    return result["requests"] / (sum(process.cpu_times()[:2]) - before)
