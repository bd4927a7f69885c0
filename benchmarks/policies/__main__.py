"""Policies on French motor and Lending Club: their answers by every transport against Polars, and their speed."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import tritonclient.http as triton

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table
from benchmarks.policies.logic import LENDING, PREMIUM, RENEWAL, lending_in_polars, predicted, premium_in_polars
from benchmarks.serving.single_rows import requests_a_second
from tabserve.store.folder import Store
from tests.helpers import Server, run, serving
from tests.policy.frozen import published

COMPARED_ROWS, SINGLE_ROWS, TURN_ROWS, ROUNDS = 20_000, 300, 2000, 3


def of_answers(answers: list[dict]) -> pl.DataFrame:
    return pl.DataFrame([{"price": each["outputs"]["price"], "decision": each["decision"]} for each in answers])


def by_tensors(server: Server, name: str, rows: pl.DataFrame) -> pl.DataFrame:
    inputs = []
    for column in rows:
        cells = np.array(column.cast(pl.String).fill_null("").to_list(), dtype=object)
        inputs.append(triton.InferInput(column.name, cells.shape, "BYTES").set_data_from_numpy(cells))
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        result = client.infer(name, inputs)
    answers = {"price": result.as_numpy("price"), "decision": result.as_numpy("decision").astype(str)}
    return pl.DataFrame(answers).fill_nan(None)


def by_spark(name: str, rows: pl.DataFrame, models: Path) -> pl.DataFrame:
    from pyspark.sql import SparkSession

    import tabserve.spark

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
    return pl.DataFrame(tabserve.spark.score(spark.createDataFrame(rows.to_arrow()), name, models=models).toArrow())


def by_transport(server: Server, name: str, table: Path, models: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    policy = tabserve.load(name, models=models)
    rows = pl.read_csv(table, infer_schema_length=None).select(field.column for field in policy.fields if field.is_read)
    yield "Command", predicted(name, table, models)
    yield "Python", policy.predict(rows)
    yield "Single rows", of_answers([server.predict(name, row) for row in rows.head(SINGLE_ROWS).to_dicts()])
    yield "Batch", of_answers(server.predict(name, rows.to_dicts())["predictions"])
    scored = server.post(f"/predict/{name}/file", content=table.read_bytes()).content
    yield "File", pl.read_csv(io.BytesIO(scored), infer_schema_length=None)
    yield "Tensors", by_tensors(server, name, rows)
    yield "Spark", by_spark(name, rows, models)


def print_agreement(server: Server, folder: Path) -> None:
    models, lines = folder / "models", []
    for name, in_polars in (("premium", premium_in_polars), ("lending", lending_in_polars)):
        table = folder / f"{name}.csv"
        expected = in_polars(table, models)
        print(name, dict(expected["decision"].value_counts().rows()), "unscorable:", expected["price"].null_count())
        for transport, answers in by_transport(server, name, table, models):
            counts = [answers[key].ne_missing(expected[key].head(len(answers))).sum() for key in ("decision", "price")]
            lines.append([name, transport, f"{len(answers):,}", *counts])
    print_table("Against Polars", ["Policy", "Transport", "Rows", "Other decisions", "Other prices"], lines)


def print_speed(server: Server, folder: Path) -> None:
    body = folder / "row.json"
    body.write_text(json.dumps(server.get("/models/premium").json()["example"]))
    lines = []
    for connections in (1, 32):
        rounds = [
            [requests_a_second(server, name, body, connections) for name in ("premium", "frequency")]
            for _ in range(ROUNDS)
        ]
        policy, model = np.median(rounds, axis=0)
        ratio = f"{policy / model:.2f}, {met(policy >= 0.4 * model)}"
        lines.append([f"Single rows a second, connections: {connections}", f"{policy:,.0f}", f"{model:,.0f}", ratio])

    def seconds(name: str) -> float:
        places = ["-o", folder / "scored.csv", "--models", folder / "models"]
        return commands.tabserve("predict", name, folder / "motor.csv", *places, may_fail=True).seconds

    rounds = [[seconds("premium"), seconds("frequency") + seconds("severity")] for _ in range(ROUNDS)]
    policy, both = np.median(rounds, axis=0)
    lines.append(
        [
            "Seconds for the whole table",
            f"{policy:.1f}",
            f"{both:.1f}",
            f"{policy / both:.2f}, {met(policy <= 1.2 * both)}",
        ]
    )
    print_table("Two models and twenty rules", ["", "Policy", "One model; for a file, each in turn", "Ratio"], lines)


def print_speed_with_reasons(server: Server, folder: Path) -> None:
    policy = tabserve.load("lending", models=folder / "models")
    table = pl.read_csv(folder / "lending.csv", infer_schema_length=None).tail(TURN_ROWS)
    rows = table.select(pl.col(field.column).alias(field.name) for field in policy.inputs).to_dicts()
    answers = policy.predict(rows)["predictions"]
    pairs = [(row, each) for row, each in zip(rows, answers, strict=True) if each["outputs"]["price"] is not None]
    cited = [row for row, each in pairs if any("model" in reason for reason in each["adverse_reasons"])]
    mixes = {f"Loans as they come, {len(cited) / len(pairs):.0%} declined by the model": [row for row, _ in pairs]}
    bodies, script, lines = folder / "rows.jsonl", Path(__file__).with_name("in_turn.lua"), []
    for mix, sent in (mixes | {"Only its declines": cited}).items():
        bodies.write_text("\n".join(map(json.dumps, sent)))
        for connections in (1, 32):
            rounds = [
                [requests_a_second(server, name, bodies, connections, script) for name in ("lending", "credit")]
                for _ in range(ROUNDS)
            ]
            ours, model = np.median(rounds, axis=0)
            lines.append([mix, connections, f"{ours:,.0f}", f"{model:,.0f}", f"{ours / model:.2f}"])
    print_table("Single rows a second, with reasons", ["", "Connections", "Policy", "Its model", "Ratio"], lines)


def print_solving(folder: Path) -> None:
    """The total is checked by scoring the book with the solved policy."""
    models, book = folder / "models", folder / "book.parquet"
    motor = pl.read_csv(folder / "motor.csv")
    annual = (120 + 2.5 * pl.col("BonusMalus")) * np.random.default_rng(0).lognormal(0, 0.15, len(motor))
    motor = motor.with_columns(current=(annual * pl.col("Exposure")).round(2))
    motor.write_parquet(book)
    wanted = round(0.95 * motor["current"].sum())
    published(Store(models), RENEWAL, "renewal")
    started = time.perf_counter()
    asked = ["--current", "current", "--solve", "loading", "--total", wanted, "--json", "--models", models]
    value = json.loads(run("evaluate", "renewal", book, *asked).stdout)["versions"][0]["solved"]["value"]
    seconds = time.perf_counter() - started
    total = published(Store(models), RENEWAL.replace("1.3", str(value)), "renewal").predict(motor)["price"].sum()
    line = [f"{len(motor):,}", f"{wanted:,}", value, f"{total / wanted - 1:+.5%}", f"{seconds:.1f}"]
    print_table("Solving a capped premium", ["Rows", "Total", "Loading", "Miss", "Seconds"], [line])


def prepare(folder: Path, motor_table: Path, loans_table: Path, recipe: str) -> None:
    motor = pl.read_parquet(motor_table).drop("IDpol").sample(fraction=1, shuffle=True, seed=0)
    loans = pl.read_csv(loans_table, infer_schema_length=None)
    claims = motor.filter(pl.col("ClaimAmount") > 0).with_columns(pl.col("ClaimAmount") / pl.col("ClaimNb"))
    common = {"recipe": recipe, "models": folder / "models", "quiet": True}
    tabserve.train(motor.tail(50_000).drop("ClaimAmount"), "ClaimNb", name="frequency", **common)
    tabserve.train(claims.drop("ClaimNb", "Exposure"), "ClaimAmount", name="severity", family="gamma", **common)
    # Claims differ too little in size for this one to beat a constant.
    commands.tabserve("promote", "severity", 1, "--force", "--models", folder / "models")
    tabserve.train(loans.head(5_000), "defaulted", name="credit", **common)
    motor.drop("ClaimNb", "ClaimAmount").write_csv(folder / "motor.csv")
    for name, text, rows in (("premium", PREMIUM, motor), ("lending", LENDING, loans)):
        rows.head(COMPARED_ROWS).write_csv(folder / f"{name}.csv")
        (folder / "models" / name).mkdir()
        (folder / "models" / name / "policy.toml").write_text(text)
        commands.tabserve("publish", name, "--models", folder / "models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motor", type=Path, help="freMTPL2 as Parquet, with ClaimNb, ClaimAmount and Exposure")
    parser.add_argument("loans", type=Path, help="Lending Club's loans, with defaulted")
    parser.add_argument("--recipe", default="linear", help="the quicker the models, the more a policy's own work shows")
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, arguments.motor, arguments.loans, arguments.recipe)
        print_solving(folder)
        with serving("--models", folder / "models", "--no-access-log") as server:
            print_agreement(server, folder)
            print_speed(server, folder)
            print_speed_with_reasons(server, folder)


if __name__ == "__main__":
    main()
