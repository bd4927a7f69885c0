"""Real servers and commands for the tests, and the tables that they use."""

import csv
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from rich.cells import cell_len

from tabserve.store.folder import Store

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "models"
SHARED = ROOT.parent / "shared" / "data"
EXAMPLES = ["auto-insurance", "auto-mpg", "california-housing", "loan-approval"]
TABSERVE = str(Path(sys.executable).with_name("tabserve"))
SCRIPT = "<script>window.hacked=1</script>"
APPLICANT = {"is_graduate": 1, "income": 65000, "loan_amount": 140000, "credit_score": 1, "investment": 30000}


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the public table {name} is not in ../shared/data")
    return SHARED / name


def program(name):
    found = shutil.which(
        name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
    )
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"{name} must be installed in CI")
        pytest.skip(f"{name} is not installed")
    return found


def run(*arguments, status=0, **options):
    result = subprocess.run([TABSERVE, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def lines_seen(text):
    """At a terminal of 100 columns."""
    return sum(math.ceil(cell_len(line.expandtabs()) / 100) or 1 for line in text.splitlines())


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return outcome


class Server(httpx.Client):
    def __init__(self, process, log):
        banner = "".join(process.stdout.readline() for _ in range(3))
        self.process, self.banner, self._log = process, banner, log
        found = re.search(r"http://127\.0\.0\.1:(\d+)", banner)
        assert found, log.read_text()
        self.url, self.port = found[0], int(found[1])
        super().__init__(base_url=self.url, timeout=60, trust_env=False)
        self.get("/health/live")

    def log(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    def predict(self, model, row, **query):
        response = self.post(f"/predict/{model}" + "/batch" * isinstance(row, list), json=row, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            pytest.skip("memory is read from /proc")
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024


@contextmanager
def serving(*arguments, env=None, command=TABSERVE, **options):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [command, "serve", "--port", "0", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        try:
            server = Server(process, Path(log.name))
            yield server
            server.close()
        finally:
            process.terminate()
            process.communicate(timeout=30)


def copy_examples(folder, *names):
    for name in names:
        shutil.copytree(MODELS / name, folder / name)
    return Store(folder)


def bundle_files(name):
    store = Store(MODELS)
    return {path.name: path.read_bytes() for path in store.version_folder(name, store.current(name)).iterdir()}


def to_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def from_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def shop_rows(count=400):
    """A made-up table with every kind of field, and awkward names and values."""
    generator = np.random.default_rng(0)
    rows = []
    for number in range(count):
        size, member = round(generator.uniform(10, 200), 2), int(generator.integers(2))
        plan, code = generator.choice(["None", "NA", "Gold", SCRIPT]), generator.choice(["00501", "501"])
        day = np.datetime64("2023-01-01") + int(generator.integers(700))
        weekend = (day.astype(int) + 3) % 7 >= 5
        price = 3 * size + 80 * (plan == "Gold") + 60 * (code == "501") + 50 * weekend + 20 * member
        rows.append(
            {
                "Order ID": f"{number:03}",
                "面积": size,
                "Plan": str(plan),
                "Code": str(code),
                "가입일": str(day),
                "Member": member,
                "Age": "" if number % 9 == 0 else int(generator.integers(20, 70)),
                "City": f"city {int(generator.exponential(12))}",
                SCRIPT: round(generator.normal(), 3),
                "Sex": "x" if number < 3 else str(generator.choice(["f", "m"])),
                "Price": round(price + generator.normal() * 10, 2),
                "Tier": "=low" if price < 300 else "Mid" if price < 500 else "high",
            }
        )
    return rows
