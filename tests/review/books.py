"""Made-up tables to review, and the real command."""

import re
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import polars as pl

from tests.helpers import SCRIPT, TABSERVE, run


def policies(rows=3000):
    generator = np.random.default_rng(0)
    age, power = generator.integers(18, 80, rows), generator.integers(40, 200, rows)
    region = generator.integers(0, 4, rows)
    garage, years = generator.random(rows) < 0.5, generator.uniform(0.2, 1, rows)
    rate = 0.4 * np.exp(0.9 * (age < 28) + 0.006 * (power - 100) + 0.4 * region - 0.7 * garage)
    return pl.DataFrame(
        {
            "age": age,
            "power": power,
            "region": np.array(["north", "south", "east", SCRIPT])[region],
            "parking": np.where(garage, "garage", "street"),
            "colour": generator.choice(["red", "blue", "grey"], rows),
            "holder": [f"person-{row}" for row in range(rows)],
            "years": years,
            "claims": generator.poisson(rate * years),
        }
    )


def train_tariff(folder):
    policies().write_csv(folder / "policies.csv")
    options = ["--target", "claims", "--exposure", "years", "--ignore", "parking", "--recipe", "rating"]
    run("train", folder / "policies.csv", *options, "--name", "tariff", "--models", folder / "models")


@contextmanager
def reviewing(name, models):
    """Gives the page's address."""
    command = [TABSERVE, "review", name, "--no-open", "--models", str(models)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        found = re.search(r"http://\S+", process.stdout.readline() + process.stdout.readline())
        assert found, process.stderr.read()
        yield found[0]
    finally:
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors, errors
