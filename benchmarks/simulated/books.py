"""A made-up motor book whose true costs are known, as a policy system and a claims system would export it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

YEARS = (2021, 2022, 2023, 2024)
INFLATION = 0.06
REPORTED = 0.6  # of the last year's claims
AS_OF = date(2026, 1, 1)
THEFT_COVER = 'package == "full"'
_NIL = 0.12
_ORPHANS = 0.05
_YEAR = 365.2425


@dataclass(frozen=True)
class SimulatedBook:
    policies: pl.DataFrame
    claims: pl.DataFrame


def true_rates(rows: pl.DataFrame) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each peril's yearly frequency of claims that are not nil, and their mean cost at the start of the first year."""
    age, value = rows["age"].to_numpy(), rows["car_value"].to_numpy() / 15_000
    city, north = ((rows["region"] == name).to_numpy() for name in ("city", "north"))
    young = np.exp(0.9 * np.exp(-(age - 18) / 9))
    has_theft = (rows["package"] == "full").to_numpy()
    return {
        "damage": (0.09 * young * np.where(city, 1.35, 1), 2200 * value**0.45),
        "glass": (0.06 * np.where(north, 1.5, 1), np.full(len(rows), 350.0)),
        "theft": (0.015 * np.where(city, 2.2, 1) * has_theft, 5000 * value**0.8),
    }


def true_premiums(rows: pl.DataFrame, day: date = AS_OF) -> np.ndarray:
    """For a year of cover, with claims on that day."""
    growth = (1 + INFLATION) ** ((day - date(YEARS[0], 1, 1)).days / _YEAR)
    return growth * sum(frequency * severity for frequency, severity in true_rates(rows).values())


def simulated_book(customers: int, seed: int) -> SimulatedBook:
    generator = np.random.default_rng(seed)
    policies = _policies(customers, generator)
    claims = pl.concat([_claims(policies, peril, generator) for peril in true_rates(policies)])
    claims = claims.sample(fraction=1, shuffle=True, seed=seed).with_row_index("claim_id", 1)
    return SimulatedBook(policies, claims)


def _policies(customers: int, generator: np.random.Generator) -> pl.DataFrame:
    """A row for each year of each customer, or two where they moved house."""
    first = generator.integers(-2, len(YEARS), customers).clip(min=0)
    years = np.minimum(generator.geometric(0.3, customers), len(YEARS) - first)
    owner = np.repeat(np.arange(customers), years)
    held = np.arange(len(owner)) - np.repeat(np.cumsum(years) - years, years)
    anniversary = generator.integers(0, 365, customers)[owner]

    def renewal(year: np.ndarray) -> np.ndarray:
        return (YEARS[0] - 1970 + year).astype("datetime64[Y]").astype("datetime64[D]") + anniversary

    regions = ["city", "north", "south"]
    rows = pl.DataFrame(
        {
            "policy_id": 100_000 + owner,
            "start_date": renewal(first[owner] + held),
            "end_date": renewal(first[owner] + held + 1) - 1,
            "age": generator.integers(18, 80, customers)[owner] + held,
            "region": generator.choice(regions, customers)[owner],
            "car_value": (15_000 * generator.lognormal(0, 0.45, customers)).round(-2)[owner],
            "package": generator.choice(["basic", "full"], customers)[owner],
            "doors": generator.choice([3, 5], customers)[owner],
        }
    )
    rows = rows.with_columns(change=pl.Series(rows["start_date"].to_numpy() + generator.integers(30, 330, len(rows))))
    moves = pl.Series(generator.random(len(rows)) < 0.15) & (rows["change"].dt.year() == rows["start_date"].dt.year())
    before = rows.filter(moves).with_columns(end_date=pl.col("change") - pl.duration(days=1))
    after = rows.filter(moves).with_columns(
        start_date="change", region=pl.Series(generator.choice(regions, moves.sum()))
    )
    return pl.concat([rows.filter(~moves), before, after]).drop("change").sort("policy_id", "start_date")


def _claims(policies: pl.DataFrame, peril: str, generator: np.random.Generator) -> pl.DataFrame:
    frequency, severity = true_rates(policies)[peril]
    starts = policies["start_date"].to_numpy()
    days = (policies["end_date"].to_numpy() - starts).astype(int) + 1
    reported = np.where(policies["start_date"].dt.year() == YEARS[-1], REPORTED, 1)
    rows = np.repeat(np.arange(len(policies)), generator.poisson(frequency * days / _YEAR * reported / (1 - _NIL)))
    dates = starts[rows] + generator.integers(0, days[rows])
    growth = (1 + INFLATION) ** ((dates - np.datetime64(f"{YEARS[0]}-01-01")).astype(int) / _YEAR)
    amounts = severity[rows] * growth * generator.gamma(1.5, 1 / 1.5, len(rows))
    is_orphan = generator.random(len(rows)) < _ORPHANS
    columns = {
        "policy_id": policies["policy_id"].to_numpy()[rows] + is_orphan * 9_000_000,
        "loss_date": dates,
        "cover": peril,
        "amount": np.where(generator.random(len(rows)) < _NIL, 0, amounts.round(2).clip(min=0.01)),
    }
    return pl.DataFrame(columns)
