"""Reasons file to file against CatBoost's SHAP values, one explained row's latency, and a wide batch's memory."""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import catboost
import numpy as np
import orjson
import pandas as pd

import tabserve
from benchmarks import commands
from benchmarks.common import MODELS, print_machine, print_table
from benchmarks.reasons.models import parse_arguments, public_model, split, trained
from tabserve.api.settings import Settings
from tabserve.library import LoadedModel

HOUSING = "california-housing"
ROWS = 20_000
REQUESTS = 2000

SCRIPT = """
import sys, catboost, pandas
model, table = catboost.CatBoost().load_model(sys.argv[1]), pandas.read_csv(sys.argv[2], skipinitialspace=True)
categories = [model.feature_names_[position] for position in model.get_cat_feature_indices()]
inputs = table[model.feature_names_].astype(dict.fromkeys(categories, str)).fillna(dict.fromkeys(categories, ""))
pool = catboost.Pool(inputs, cat_features=categories)
effects = pandas.DataFrame(model.get_feature_importance(pool, type="ShapValues")).add_prefix("effect_")
pandas.concat([table.assign(prediction=model.predict(pool)), effects], axis=1).to_csv(sys.argv[3], index=False)
"""


def fit_catboost(model: LoadedModel, source: Path, saved: Path) -> None:
    """Default CatBoost on the same fields. It takes no dates, so it has that much less to explain."""
    table = pd.read_csv(source, skipinitialspace=True)
    inputs = table[[field.column for field in model.inputs if field.type != "date"]]
    categories = list(inputs.select_dtypes(exclude="number"))
    inputs = inputs.astype(dict.fromkeys(categories, str)).fillna(dict.fromkeys(categories, ""))
    kind = catboost.CatBoostRegressor if model.family.task == "regression" else catboost.CatBoostClassifier
    trees = kind(cat_features=categories, verbose=False, allow_writing_files=False)
    trees.fit(inputs, table[model.manifest.target.column]).save_model(saved)


def file_to_file(tables: Path, folder: Path, name: str) -> list[str]:
    if name == HOUSING:
        model, models, source = tabserve.load(name, models=MODELS), MODELS, MODELS / name / "data.csv.gz"
        unseen = pd.read_csv(source)
    else:
        model, models = public_model(tables, folder, name), folder
        source, unseen = folder / f"{model.name}.csv", split(tables, name)[1]
    saved, table, output = folder / f"{name}.cbm", folder / "rows.csv", folder / "scored.csv"
    if not saved.exists():
        fit_catboost(model, source, saved)
    answered = unseen[model.predict(unseen)["error"].isna()]
    answered.sample(ROWS, replace=True, random_state=0).to_csv(table, index=False)
    ours = commands.tabserve("predict", model.name, table, "--explain", "-o", output, "--models", models)
    theirs = commands.measure([sys.executable, "-c", SCRIPT, saved, table, output])
    seconds = [f"{cost.seconds:.1f}" for cost in (ours, theirs)]
    return [name, str(len(model.inputs)), *seconds, f"{theirs.seconds / ours.seconds:.1f}"]


@contextmanager
def serving(folder: Path) -> Iterator[tuple[HTTPConnection, int]]:
    """A connection to a new server, and the server's process id."""
    command = [sys.executable, "-c", "from tabserve.cli import main; main()", "serve", "--port", "0"]
    options = ["--models", str(folder), "--no-access-log"]
    with subprocess.Popen(command + options, stdout=subprocess.PIPE, text=True) as server:
        try:
            ports = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in server.stdout)
            yield HTTPConnection("127.0.0.1", int(next(filter(None, ports))[1])), server.pid
        finally:
            server.terminate()


def post(connection: HTTPConnection, path: str, body: bytes) -> float:
    started = time.perf_counter()
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer[:500]
    return time.perf_counter() - started


def latency(tables: Path, folder: Path) -> None:
    """On declines, whose reasons take longest."""
    model = public_model(tables, folder, "lending-club")
    unseen = split(tables, "lending-club")[1]
    declined = unseen[model.predict(unseen)["prediction"] == model.manifest.target.adverse]
    rows = declined.drop(columns=model.manifest.target.column).head(REQUESTS).to_dict("records")
    bodies = [orjson.dumps({name: cell for name, cell in row.items() if cell}) for row in rows]
    with serving(folder) as (connection, _):
        paths = [f"/predict/{model.name}", f"/predict/{model.name}?explain=true"]
        times = [[post(connection, path, body) for path in paths] for body in bodies]
    plain, explained = (1000 * statistics.median(own) for own in zip(*times, strict=True))
    figures = [len(model.inputs), f"{plain:.2f}", f"{explained:.2f}", f"{explained / plain:.1f}"]
    print_table("One Lending Club row over HTTP", ["Fields", "Plain, ms", "Explained, ms", "Ratio"], [figures])


def wide_batch(folder: Path, fields: int = 500) -> None:
    """The default learners at their full size, though briefly trained."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(2000, fields)).round(3)).add_prefix("field_")
    risk = table.iloc[:, :10].sum(axis=1)
    labelled = table.assign(defaulted=(generator.logistic(size=len(table)) < risk).astype(int))
    (folder / "wide").mkdir(exist_ok=True)
    recipe = {"extends": "default", "learners": {"network": {"steps": 100}, "trees": {"count": 100}}}
    model = trained(folder / "wide", "wide", labelled, target="defaulted", recipe=recipe, free=list(table))
    rows = table.head(Settings().max_explain_rows).to_dict("records")
    with serving(folder / "wide") as (connection, process):
        seconds = post(connection, f"/predict/{model.name}/batch?explain=true", orjson.dumps(rows))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]
    learners = ", ".join(component.learner for component in model.manifest.pipeline.blend)
    figures = [f"{len(rows):,}", len(model.inputs), learners, f"{seconds:.1f}", int(peak) // 1024]
    print_table("The largest explained batch", ["Rows", "Fields", "Learners", "Seconds", "Peak MB"], [figures])


def main() -> None:
    arguments = parse_arguments(__doc__)
    tables = ["lending-club", "telco", "ames", HOUSING]
    chosen = arguments.only or [*tables, "latency", "wide"]
    print_machine()
    print_table(
        f"{ROWS:,} rows with reasons, CSV to CSV",
        ["Table", "Fields", "tabserve, s", "pandas and CatBoost, s", "Times as fast"],
        [file_to_file(arguments.tables, arguments.keep, name) for name in tables if name in chosen],
    )
    if "latency" in chosen:
        latency(arguments.tables, arguments.keep)
    if "wide" in chosen:
        wide_batch(arguments.keep)


if __name__ == "__main__":
    main()
