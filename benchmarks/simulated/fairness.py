"""Audits and the search for alternatives, on made-up loans whose proxy, or lack of a gap, is known."""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import met, print_machine, print_table
from tabserve.families import family_of
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.alternatives import Search, search
from tabserve_training.evaluation.disparities import approval_gaps, disparities
from tabserve_training.project.opening import open_file, open_without
from tabserve_training.spec.overrides import Overrides

PROXY = "district"


def loans_with_a_proxy(rows: int, seed: int) -> pl.DataFrame:
    """Most of one group live in two districts, where more loans go bad. Their incomes are a little lower."""
    generator = np.random.default_rng(seed)
    is_minority = generator.random(rows) < 0.3
    is_inner = generator.random(rows) < np.where(is_minority, 0.85, 0.1)
    district = np.where(
        is_inner, generator.choice(["east", "docks"], rows), generator.choice(["hill", "park", "west"], rows)
    )
    income = generator.lognormal(10.5 - 0.05 * is_minority, 0.4, rows).round(-2)
    debt, arrears = generator.beta(2, 5, rows).round(3), generator.poisson(0.4, rows)
    score = -2.2 + 5 * (debt - 0.3) - 1.6 * (np.log(income) - 10.5) + 0.8 * arrears + 0.7 * is_inner
    columns = {
        "income": income,
        "debt_ratio": debt,
        "arrears": arrears,
        PROXY: district,
        "term": generator.choice([36, 60], rows),
    }
    outcome = generator.random(rows) < 1 / (1 + np.exp(-score))
    return pl.DataFrame(columns | {"race": np.where(is_minority, "black", "white"), "defaulted": outcome})


def searched(table: pl.DataFrame, folder: Path, recipe: str = "rating") -> Search:
    table.write_csv(folder / "loans.csv")
    store = Store(folder / "models")
    project = open_file(store, "loans", folder / "loans.csv", ReadOptions(), Overrides("defaulted", threshold=0.2))
    without = partial(open_without, store, "loans", None, ReadOptions())
    return search(project, recipe, 0, without, lambda stage, share: None)


def is_flagged_by_chance(rows: int, seed: int, *, of_prices: bool) -> bool:
    """Three protected fields, of two to six groups of unequal size, that nothing depends on."""
    generator = np.random.default_rng(seed)
    cohorts = {}
    for size in (2, 4, 6):
        members = generator.choice(size, rows, p=generator.dirichlet(np.ones(size)))
        own = {str(group): np.flatnonzero(members == group) for group in range(size)}
        cohorts[str(size)] = {name: rows for name, rows in own.items() if len(rows) >= 10}
    if not of_prices:
        return bool(approval_gaps(generator.random(rows) < generator.uniform(0.2, 0.9), np.ones(rows), cohorts))
    frequency = generator.lognormal(-2, 0.5, rows)
    costs = generator.gamma(1.2 * generator.poisson(frequency), 1000 / 1.2)
    backtest = Backtest(Outcomes.of(costs), 1000 * frequency)
    return bool(disparities(family_of(Target(column="cost", family="tweedie")), backtest, cohorts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10)
    parser.add_argument("--audits", type=int, default=1000)
    given = parser.parse_args()
    print_machine()
    lines = []
    for kind, of_prices in (("Approvals", False), ("Prices", True)):
        for rows in (300, 3000, 30_000):
            share = np.mean(
                [is_flagged_by_chance(rows, 1000 + seed, of_prices=of_prices) for seed in range(given.audits)]
            )
            lines.append([kind, f"{rows:,}", f"{share:.1%}, {met(share < 0.07)}"])
    print_table("Audits that flag a gap where there is none", ["Of", "Rows", "Flagged"], lines)

    found = []
    for seed in range(given.tables):
        with tempfile.TemporaryDirectory() as folder:
            found.append(searched(loans_with_a_proxy(6000, 1000 + seed), Path(folder)))
    named = sum(next(iter(each.gap.parts)) == PROXY for each in found)
    chosen = sum(each.best is not None and each.best.dropped == (PROXY,) for each in found)
    print_table(
        "A planted proxy", ["Tables", "Named first", "The search advises dropping it"], [[len(found), named, chosen]]
    )


if __name__ == "__main__":
    main()
