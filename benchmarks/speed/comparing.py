"""Training and scoring on every table, beside the script."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.commands import Cost, measure, tabserve
from benchmarks.common import print_table
from benchmarks.speed.setting import Setting, shown, write_rows
from benchmarks.speed.tables import TABLES

_SCRIPT = Path(__file__).with_name("script.py")
_RECIPES = ("default", "rating")


def compare_training(setting: Setting) -> None:
    ratios = []

    def lines() -> Iterator[list[str]]:
        for name in setting.names:
            shutil.rmtree(setting.folder / f"{name}-default", ignore_errors=True)
            ours = _train(setting.folder / f"{name}-default", setting, name, "default")
            theirs = _fit_catboost(setting.folder / f"{name}.cbm", setting, name)
            ratios.append(ours.seconds / theirs.seconds)
            yield [name, shown(ours), shown(theirs), f"{ratios[-1]:.2f}"]
        yield ["Mean", "", "", f"{fmean(ratios):.2f}"]
        yield ["Worst", "", "", f"{max(ratios):.2f}"]

    print_table("Training", ["Table", "Ours", "One CatBoost fit", "Time over its"], lines())


def compare_scoring(setting: Setting) -> None:
    ratios = []

    def lines() -> Iterator[list[str]]:
        for name in setting.names:
            if costs := setting.quickest(*_scorers(setting, name)):
                *ours, theirs = costs
                ratios.append([theirs.seconds / cost.seconds for cost in ours])
                yield [name, *map(shown, costs), *(f"{ratio:.2f}" for ratio in ratios[-1])]
        for label, summary in {"Mean": fmean, "Worst": min}.items():
            yield [label, "", "", "", *(f"{summary(own):.2f}" for own in zip(*ratios, strict=True))]

    header = ["Table", "Blend", "Rating table", "The script", "The blend's rate over its", "The rating table's"]
    print_table("CSV to CSV", header, lines())


def _scorers(setting: Setting, name: str) -> list[Callable[[], Cost]]:
    table = TABLES[name]
    file = setting.made(f"{name}-new.csv", write_rows, _file(setting, name), table.scored_rows, table.target)
    out = setting.folder / "out.csv"
    schema = setting.made(f"{name}-schema.arrow", _write_schema, _file(setting, name), table.target)
    ours = [partial(_predict, _models(setting, name, recipe), file, out) for recipe in _RECIPES]
    trees = setting.made(f"{name}.cbm", _fit_catboost, setting, name)
    return [*ours, partial(_score_with_script, [trees, file, _about(setting, name), schema], out)]


def _write_schema(path: Path, file: Path, target: str) -> None:
    import polars as pl

    pl.read_csv(file, try_parse_dates=True, infer_schema_length=10_000).drop(target).clear().write_ipc(path)


def _score_with_script(arguments: list[object], out: Path) -> Cost:
    out.unlink(missing_ok=True)
    return measure([sys.executable, _SCRIPT, "score", *arguments, out])


def _file(setting: Setting, name: str) -> Path:
    return setting.made(f"{name}.csv", _write, setting.tables, name)


def _write(path: Path, tables: Path, name: str) -> None:
    TABLES[name].read(tables).write_csv(path)


def _models(setting: Setting, name: str, recipe: str) -> Path:
    return setting.made(f"{name}-{recipe}", _train, setting, name, recipe)


def _train(models: Path, setting: Setting, name: str, recipe: str) -> Cost:
    """A model that does not beat a constant is stored too, though the status is then 1."""
    table = TABLES[name]
    options = ["--target", table.target, *table.options, "--recipe", recipe, "--name", "model", "--models", models]
    cost = tabserve("train", _file(setting, name), *options, may_fail=True)
    if not (models / "model/versions/1").exists():
        raise RuntimeError(f"{name} was not trained")
    return cost


def _about(setting: Setting, name: str) -> str:
    (path,) = _models(setting, name, "default").glob("model/versions/1/manifest.json")
    manifest = json.loads(path.read_text("utf-8"))
    columns = [field["column"] for field in manifest["fields"] if field.get("role", "input") == "input"]
    return json.dumps([columns, TABLES[name].target, manifest["target"]["family"]])


def _fit_catboost(trees: Path, setting: Setting, name: str) -> Cost:
    return measure([sys.executable, _SCRIPT, "fit", trees, _file(setting, name), _about(setting, name)])


def _predict(models: Path, file: Path, out: Path) -> Cost:
    """A few rows may lack a required field, so the status may be 1. Only the output shows that the file was scored."""
    out.unlink(missing_ok=True)
    cost = tabserve("predict", "model", file, "-o", out, "--version", 1, "--models", models, may_fail=True)
    if not out.exists():
        raise RuntimeError(f"{file} was not scored")
    return cost
