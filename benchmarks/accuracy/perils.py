"""A premium by peril: against simulated books, against one Tweedie model, and at a million policies."""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import mean_tweedie_deviance

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table
from benchmarks.simulated.books import AS_OF, INFLATION, REPORTED, YEARS, simulated_book, true_premiums
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.data.claims.joining import join
from tabserve_training.data.columns import load_table
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.spec import TargetSpec

OPTIONS = [
    *("--on", "policy_id", "--target", "amount", "--peril", "cover", "--name", "motor", "--unmatched", "load"),
    *("--develop", f"{YEARS[-1]}={1 / REPORTED}", "--trend", f"{100 * INFLATION:g}", "--as-of", str(AS_OF)),
]
SEGMENTS = {
    "region": pl.col("region"),
    "package": pl.col("package"),
    "age": (pl.col("age") // 15).clip(upper_bound=4),
    "car_value": (pl.col("car_value").rank("min") - 1) * 4 // pl.len(),
}


def trained(folder: Path, policies: pl.DataFrame, claims: pl.DataFrame, recipe: str) -> float:
    """By the command, from CSV files. Gives its seconds."""
    policies.write_csv(folder / "policies.csv")
    claims.write_csv(folder / "claims.csv")
    files = [folder / "policies.csv", "--claims", folder / "claims.csv", "--models", folder / "models"]
    start = time.perf_counter()
    commands.tabserve("train", *files, *OPTIONS, "--recipe", recipe)
    return time.perf_counter() - start


def against_truth(customers: int, seed: int, recipe: str) -> list[str]:
    book = simulated_book(customers, seed)
    with tempfile.TemporaryDirectory() as folder:
        trained(Path(folder), book.policies, book.claims, recipe)
        scored = tabserve.load("motor", models=Path(folder) / "models").predict(book.policies)
    scored = scored.with_columns(truth=true_premiums(book.policies))
    miss = (pl.col("risk_premium").sum() / pl.col("truth").sum() - 1).alias("miss")
    total = scored.select(miss).item()
    worst = max((own for by in SEGMENTS.values() for own in scored.group_by(by).agg(miss)["miss"]), key=abs)
    figures = [f"{total:+.1%}, {met(abs(total) <= 0.02)}", f"{worst:+.1%}, {met(abs(worst) <= 0.05)}"]
    return [str(seed), f"{len(book.policies):,}", f"{len(book.claims):,}", *figures, str(scored["error"].count())]


def against_tweedie(table: Path, seed: int, recipe: str) -> list[str]:
    """The table has each policy's sum, which its claims share equally."""
    rows = pl.read_parquet(table).with_row_index("policy_id")
    is_test = pl.Series(np.random.default_rng(seed).random(len(rows)) < 0.25)
    known, test = rows.filter(~is_test), rows.filter(is_test)
    each = (pl.col("ClaimAmount") / pl.col("ClaimNb")).repeat_by("ClaimNb").alias("amount")
    claims = known.filter(pl.col("ClaimNb") > 0).select("policy_id", each).explode("amount")
    with tempfile.TemporaryDirectory() as folder:
        options = {"recipe": recipe, "models": folder, "quiet": True}
        policies = known.drop("ClaimNb", "ClaimAmount")
        premium = tabserve.train(policies, "amount", claims=claims, on="policy_id", name="sum", **options)
        single = tabserve.train(known.drop("ClaimNb"), "ClaimAmount", name="one", **options)
        answers = [premium.predict(test)["risk_premium"], single.predict(test)["prediction"]]
    answers = [answer.fill_null(np.nan).to_numpy() for answer in answers]
    is_answered = np.isfinite(answers).all(axis=0)
    cost, exposure = (test[name].to_numpy()[is_answered] for name in ("ClaimAmount", "Exposure"))
    rates = [answer[is_answered] / exposure for answer in answers]
    rates.append(np.full(len(cost), known["ClaimAmount"].sum() / known["Exposure"].sum()))
    deviances = [mean_tweedie_deviance(cost / exposure, rate, sample_weight=exposure, power=1.5) for rate in rates]
    return [str(seed), *(f"{deviance:.2f}" for deviance in deviances), f"{deviances[0] / deviances[1]:.4f}"]


def at_scale(recipe: str) -> list[str]:
    book = simulated_book(450_000, seed=0)
    policies = book.policies.head(1_000_000)
    claims = book.claims.sample(100_000, seed=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = trained(folder, policies, claims, recipe)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        tables = [load_table(Source.from_path(folder / f"{own}.csv"), ReadOptions()) for own in ("policies", "claims")]
    spec = ClaimsSpec(on=("policy_id",), start="start_date", end="end_date", date="loss_date")
    start = time.perf_counter()
    join(*tables, spec, TargetSpec(column="amount"), None)
    share = (time.perf_counter() - start) / seconds
    return [f"{seconds:.0f}", f"{peak:.2f}, {met(peak <= 4)}", f"{share:.1%}, {met(share < 0.1)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["truth", "tweedie", "scale"])
    parser.add_argument("--table", type=Path, help="french-motor.parquet, for tweedie")
    parser.add_argument("--recipe", default="rating")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--customers", type=int, default=120_000)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    if given.check == "truth":
        header = ["Seed", "Rows", "Claims", "Total", "Worst segment", "Refused"]
        rows = (against_truth(given.customers, seed, given.recipe) for seed in given.seeds)
        print_table("The premium against the true cost", header, rows)
    elif given.check == "tweedie":
        header = ["Split", "Frequency times severity", "One Tweedie model", "A constant", "Ratio"]
        print_table(
            "Held-out deviance", header, (against_tweedie(given.table, seed, given.recipe) for seed in given.seeds)
        )
    else:
        print_table("A million policies", ["Seconds", "Peak GB", "The join's share"], [at_scale(given.recipe)])


if __name__ == "__main__":
    main()
