"""Against a script of Polars and default CatBoost, which makes no checks and gives no intervals or warnings."""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.commands import Cost, measure, tabserve
from benchmarks.common import print_table
from benchmarks.slow_paths.setting import LENDING, MOTOR, MOTOR_OPTIONS, Setting, shown, write_rows

ROWS = (5000, 500_000)
TABLES = {"lending": (LENDING, "defaulted"), "motor": (MOTOR, "ClaimNb", "ClaimAmount")}
OPTIONS = {"lending": ("--target", "defaulted"), "motor": MOTOR_OPTIONS}

_READ = """
import sys, catboost, polars as pl
trees, path, *rest = sys.argv[1:]
if path.endswith("parquet"):
    table = pl.read_parquet(path)
else:
    table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=10000)
inputs = table.drop("IDpol", strict=False).with_columns(
    pl.col(pl.Date).cast(pl.Int32), pl.col(pl.String, pl.Categorical).cast(pl.String).fill_null("")
)
categories = [name for name, kind in inputs.schema.items() if kind == pl.String]
"""
FIT = f"""{_READ}
inputs = inputs.sample(min(len(inputs), 50_000), seed=0)  # more rows would give as many trees, and as deep
y = inputs[rest[0]]
loss = "Logloss" if y.max() == 1 else "Poisson"
model = catboost.CatBoost(dict(loss_function=loss, verbose=False, allow_writing_files=False))
model.fit(inputs.drop(rest), y.to_numpy(), categories).save_model(trees)
"""
SCORE = f"""{_READ}
scores = catboost.CatBoost().load_model(trees).predict(catboost.Pool(inputs, cat_features=categories))
table.with_columns(prediction=scores).write_csv(rest[0])
"""


def fit_catboost(path: Path, setting: Setting, name: str) -> Cost:
    table, *outcomes = TABLES[name]
    return measure([sys.executable, "-c", FIT, path, setting.tables / table, *outcomes])


def train(models: Path, setting: Setting, name: str) -> Cost:
    return tabserve("train", setting.tables / TABLES[name][0], *OPTIONS[name], "--name", name, "--models", models)


def predict(name: str, file: Path, out: Path, models: Path) -> Cost:
    """A few loans lack a required field, so the status is 1, and only the output shows that the file was scored."""
    out.unlink(missing_ok=True)
    cost = tabserve("predict", name, file, "-o", out, "--models", models, may_fail=True)
    if not out.exists():
        raise RuntimeError(f"{file} was not scored")
    return cost


def compare_training(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours = train(Path(folder), setting, "lending")
        theirs = fit_catboost(Path(folder) / "trees", setting, "lending")
    line = [shown(ours), shown(theirs), f"{ours.seconds / theirs.seconds:.2f}"]
    print_table("Training on Lending Club", ["Ours", "One CatBoost fit", "Time over its"], [line])


def compare_scoring(setting: Setting) -> None:
    lines = []
    out = setting.folder / "out.csv"
    for name, (table, *outcomes) in TABLES.items():
        models = setting.made(f"{name}-models", train, setting, name)
        trees = setting.made(f"{name}.cbm", fit_catboost, setting, name)
        for rows in ROWS:
            file = setting.made(f"{name}-{rows}.csv", write_rows, setting.tables / table, rows, *outcomes)
            command = partial(predict, name, file, out, models)
            script = partial(measure, [sys.executable, "-c", SCORE, trees, file, out])
            if costs := setting.quickest(command, script):
                lines.append([name, f"{rows:,}", *map(shown, costs), f"{costs[1].seconds / costs[0].seconds:.2f}"])
    print_table("CSV to CSV", ["Table", "Rows", "Ours", "The script", "Rate over its"], lines)
