"""Made-up books whose truth is known, served by a real server whose clock is set back."""

import json
from contextlib import contextmanager
from datetime import UTC, date, datetime
from unittest import mock

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tabserve.api.observers import observer
from tabserve.store.folder import Store
from tabserve_training.monitor import review as reviewing
from tabserve_training.monitor.question import Question
from tests.helpers import run


def loans(rows, seed, level=1.0, slope=1.0, debt_shift=0.0):
    """`level` multiplies the odds of going bad, and `slope` the fields' effects."""
    generator = np.random.default_rng(seed)
    debt, home = generator.normal(debt_shift, size=rows).round(2), generator.choice(["own", "rent"], rows)
    logit = -1.8 + np.log(level) + slope * (0.8 * debt + 0.6 * (home == "rent") - 0.3)
    columns = {
        "Loan ID": [f"{seed}-{number}" for number in range(rows)],
        "debt": debt,
        "home": home,
        "status": np.where(generator.logistic(logit) > 0, "bad", "good"),
    }
    return pl.DataFrame(columns)


def policies(rows, seed, level=1.0, slope=1.0):
    generator = np.random.default_rng(seed)
    power, exposure = generator.normal(size=rows).round(2), generator.uniform(0.2, 1, rows).round(2)
    claims = generator.poisson(level * 0.3 * np.exp(slope * 0.5 * power) * exposure)
    columns = {"policy": np.arange(rows) + seed * 100_000, "power": power, "exposure": exposure, "claims": claims}
    return pl.DataFrame(columns)


@contextmanager
def backdated(models, log):
    """Yields a function that sends rows on a day, and gives their answers."""
    client = TestClient(create_app(Settings(models=models, decision_log=log, access_log=False)))

    def send(name, day, rows, key=None, **query):
        with mock.patch.object(observer, "datetime", wraps=datetime) as clock:
            clock.now.return_value = datetime.fromisoformat(str(day)).replace(tzinfo=UTC)
            headers = {"X-Routing-Key": key} if key else {}
            response = client.post(f"/predict/{name}/batch", json=rows.to_dicts(), params=query, headers=headers)
        assert response.status_code == 200, response.text
        return response.json()

    yield send


def monitored(folder, name, *options, status=0):
    command = ["monitor", name, "--log", "log", "--json", *options]
    return json.loads(run(*command, cwd=folder, status=status).stdout)


def serve_months(folder, tables, name="credit"):
    """Each on the 10th of its month of 2020. Returns them with the month, the answer and the risk."""
    served = []
    with backdated(folder / "models", folder / "log") as send:
        for month, table in enumerate(tables, 1):
            answers = send(name, date(2020, month, 10), table.drop("status"))["predictions"]
            risks = [answer["probabilities"]["bad"] for answer in answers]
            approved = [answer["prediction"] == "good" for answer in answers]
            served.append(table.with_columns(month=month, risk=pl.Series(risks), approved=pl.Series(approved)))
    return pl.concat(served)


def review(folder, outcomes=None, name="credit", **options):
    if outcomes is not None:
        outcomes.write_csv(folder / "outcomes.csv")
        options["outcomes"] = folder / "outcomes.csv"
    return reviewing.review(Store(folder / "models"), name, Question(folder / "log", **options))
