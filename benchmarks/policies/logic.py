"""Two policies, each also written in Polars over the output of `tabserve predict`."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from benchmarks import commands

LIMITS = [(90 + 5 * step, 19 + step, ("refer", "decline")[step % 2]) for step in range(19)]
"""A bonus-malus that is too high under an age, and the decision."""

PREMIUM = """
otherwise = "quote"
unscorable = "refer"
models = { frequency = "frequency", severity = "severity:1" }
[outputs]
risk_premium = "frequency * severity"
price = "round(max(1.3 * risk_premium + 40 * exposure, 150 * exposure), 2)"
[[rules]]
when = "price > 900"
decision = "refer"
"""
for bonus, age, decision in LIMITS:
    PREMIUM += f'[[rules]]\nwhen = "bonus_malus > {bonus} and driv_age < {age}"\n'
    PREMIUM += f'decision = "{decision}"\nreason = "The bonus-malus is over {bonus}."\n'

RENEWAL = """
models = { frequency = "frequency", severity = "severity:1" }
constants = { loading = 1.3 }
fields = { current = { min = 0 } }
[outputs]
technical = "loading * frequency * severity + 40 * exposure"
price = "round(max(min(technical, 1.1 * current), 0.8 * current, 150 * exposure), 2)"
"""

LENDING = """
otherwise = "approve"
unscorable = "refer"
models = { risk = "credit" }
outputs = { price = "round(min(0.29, 0.06 + 0.6 * risk), 4)" }
rules = [
    { when = "dti > 25", decision = "decline", reason = "Obligations are too high for the income." },
    { when = "risk.adverse >= 0.2", decision = "decline", reasons_from = "risk" },
    { when = "mths_since_last_delinq < 6 and purpose in ['car', 'other']", decision = "refer" },
]
"""


def predicted(name: str, table: Path, models: Path) -> pl.DataFrame:
    output = table.with_name("scored.parquet")
    commands.tabserve("predict", name, table, "-o", output, "--models", models, may_fail=True)
    return pl.read_parquet(output)


def premium_in_polars(table: Path, models: Path) -> pl.DataFrame:
    frequency, severity = (predicted(name, table, models)["prediction"] for name in ("frequency", "severity"))
    price, exposure = pl.col("price"), pl.col("Exposure")
    loaded = (1.3 * (pl.lit(frequency) * severity) + 40 * exposure).clip(150 * exposure)
    decision = pl.when(price.is_null() | (price > 900)).then(pl.lit("refer"))
    for bonus, age, word in LIMITS:
        decision = decision.when(pl.col("BonusMalus") > bonus, pl.col("DrivAge") < age).then(pl.lit(word))
    priced = pl.read_csv(table).with_columns(price=loaded.round(2, mode="half_away_from_zero"))
    return priced.select("price", decision=decision.otherwise(pl.lit("quote")))


def lending_in_polars(table: Path, models: Path) -> pl.DataFrame:
    loans = pl.read_csv(table, infer_schema_length=None)
    risk = pl.lit(predicted("credit", table, models)["probability_1"])
    is_recent = (pl.col("mths_since_last_delinq") < 6) & pl.col("purpose").is_in(["car", "other"])
    decision = pl.when((pl.col("dti") > 25) | (risk >= 0.2)).then(pl.lit("decline"))
    decision = (
        decision.when(risk.is_null() | is_recent.fill_null(True)).then(pl.lit("refer")).otherwise(pl.lit("approve"))
    )
    price = (0.06 + 0.6 * risk).clip(upper_bound=0.29).round(4, mode="half_away_from_zero")
    return loans.select(price=price, decision=decision)
