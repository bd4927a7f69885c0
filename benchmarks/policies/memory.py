"""A worker's peak memory for the largest policies, each with the largest batch that it takes, by every route."""

from __future__ import annotations

import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_machine, print_table
from tabserve.api.prediction.call import MAX_CELLS
from tabserve.api.settings import Settings
from tabserve.policy.file import MAX_BYTES
from tabserve.policy.spec import MAX_MODELS, MAX_RULES
from tests.helpers import Server, copy_examples, serving
from tests.policy.frozen import published

CAP = 2**30
HEAD = 'otherwise = "approve"\nunscorable = "refer"\n[fields.x]\noptional = true\n[models]\nrisk = "loan-approval"\n'
CITING = '[[rules]]\nwhen = "{0}.adverse > 0"\ndecision = "decline"\nreasons_from = "{0}"\n'


def rule(when: str, reason: str) -> str:
    return f'[[rules]]\nwhen = "{when}"\ndecision = "decline"\nreason = "{reason}"\n'


def policies() -> dict[str, str]:
    """Nearly every row gets a verdict of its own, with as many reasons or warnings as can be."""
    numbers = range(MAX_RULES - 1)
    many = "".join(rule(f"income % {503 + number} > 20", f"Reason {number}. ".ljust(115, "x")) for number in numbers)
    aliases = [f"risk{number}" for number in range(MAX_MODELS - 1)]
    models = "".join(f'{alias} = "loan-approval"\n' for alias in aliases)
    return {
        "500 rules, most of which hold": HEAD + many + CITING.format("risk"),
        "500 rules that meet a gap": HEAD + "".join(rule(f"x > {number}", "High.") for number in range(MAX_RULES)),
        "One reason of 99,000 bytes": HEAD + rule("income > 0", "x" * (MAX_BYTES - 1000)),
        "8,000 outputs without a value": HEAD + "[outputs]\n" + "".join(f'o{number}="x"\n' for number in range(8000)),
        "50 models, all cited": HEAD + models + "".join(map(CITING.format, aliases)),
        "One model, cited on every row": HEAD + CITING.format("risk"),
    }


def send(server: Server, route: str, table: pl.DataFrame) -> tuple[int, str]:
    if route == "File":
        response = server.post("/predict/largest/file", content=table.with_columns(x=None).write_csv(), timeout=120)
    elif route == "JSON":
        response = server.post("/predict/largest/batch", content=table.write_json(), timeout=120)
    else:
        tensors = [{"name": x.name, "shape": [len(x)], "datatype": "INT64", "data": x.to_list()} for x in table]
        response = server.post("/v2/models/largest/infer", content=json.dumps({"inputs": tensors}), timeout=120)
    assert response.status_code in (200, 413), response.text
    if response.is_success:
        return response.status_code, ""
    (message,) = response.json().values()
    return response.status_code, message.partition(". ")[0]


def applicants(count: int) -> pl.DataFrame:
    generator = np.random.default_rng(0)
    ranges = {"is_graduate": 1, "income": 9000, "loan_amount": 900_000, "credit_score": 1, "investment": 9}
    return pl.DataFrame({name: generator.integers(most // 2, most + 1, count) for name, most in ranges.items()})


def main() -> None:
    print_machine()
    lines = []
    for title, text in policies().items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            policy = published(copy_examples(folder / "models", "loan-approval"), text, "largest")
            table = applicants(min(MAX_CELLS // policy.width, Settings().max_rows))
            for route in ("JSON", "File", "Tensors"):
                with serving("--models", folder / "models", "--decision-log", folder / route) as server:
                    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP, CAP))
                    started = time.perf_counter()
                    status, refusal = send(server, route, table)
                    seconds, peak = time.perf_counter() - started, server.peak_megabytes()
                lines.append([title, route, f"{len(table):,}", status, f"{seconds:.1f}", f"{peak:.0f}", refusal])
    header = ["Policy", "Route", "Rows", "Status", "Seconds", "Peak MB", ""]
    print_table("With the decision log on, and the worker's data capped at 1 GB", header, lines)


if __name__ == "__main__":
    main()
