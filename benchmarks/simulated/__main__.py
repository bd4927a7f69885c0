"""Training judged on tables whose true model is known."""

from __future__ import annotations

import argparse
from collections import Counter
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.common import print_machine, print_table
from benchmarks.simulated import checks
from benchmarks.simulated.tables import SUITE, claims, loans, noise

RECIPES = ("default", "rating")
_TEST_ROWS = 20_000
_LIVE_CASES = {
    "Noise: 600 loans, 40 fields": partial(noise, 600, fields=40),
    "Noise: 2,000 loans, 3 fields": partial(noise, 2000, fields=3),
    "Noise: 5,000 policies' costs": partial(claims, 5000, strength=0, costs=True),
    "A gain of about 0.5% on 50,000 policies": partial(claims, 50_000, strength=0.28, interactions=0),
}


def accuracy(seeds: range) -> None:
    rows = []
    for name, (make, size) in SUITE.items():
        tables = [make(size + _TEST_ROWS, seed) for seed in seeds[: len(seeds) // 20 + 1]]
        shares = [fmean(checks.share_of_truth(table, size, recipe) for table in tables) for recipe in RECIPES]
        rows.append([name, f"{size:,}", *(f"{share:.1%}" for share in shares)])
    print_table("The share of the way from a constant to the truth", ["Table", "Rows", *RECIPES], rows)


def going_live(seeds: range) -> None:
    rows = []
    for name, make in _LIVE_CASES.items():
        # The blend takes many times as long.
        tried = {"default": seeds[: len(seeds) // 4], "rating": seeds}
        counts = [sum(checks.goes_live(make(seed), recipe) for seed in own) for recipe, own in tried.items()]
        rows.append([name, *(f"{count} of {len(own)}" for count, own in zip(counts, tried.values(), strict=True))])
    print_table("Models that go live", ["Table", *RECIPES], rows)


def guesses(seeds: range) -> None:
    kinds = ["right", "backward", "turns", "proxy", "noise", "true pair", "other pair"]
    counts = {
        name: sum((checks.judge_plan(make(size, seed)) for seed in seeds), Counter())
        for name, (make, size) in SUITE.items()
    }
    counts["All"] = sum(counts.values(), Counter())
    rows = [[name, *(own[kind] for kind in kinds)] for name, own in counts.items()]
    print_table(f"Guessed directions and interactions, in {len(seeds)} tables of each kind", ["Table", *kinds], rows)


def limits(seeds: range) -> None:
    generator = np.random.default_rng(0)
    rows = []
    for name in ("loans", "clear loans", "claims", "costs", "severities"):
        held = [each for seed in seeds for each in checks.limits_hold(SUITE[name][0](20_000, seed), generator)]
        rows.append([name, f"{len(held):,}", f"{fmean(held):.1%}"])
    print_table("95% limits on actual over expected", ["Table", "Parts", "Covered"], rows)


def one_more_row(seeds: range) -> None:
    rows = []
    for name, make, size in [("loans", loans, 4000), ("claims", claims, 20_000)]:
        for recipe in RECIPES:
            moves = checks.moves(make(size + 20, seeds[0]), range(size - 10, size + 11), recipe)
            rows.append([name, recipe, f"{np.median(moves):.2%}", f"{max(moves):.2%}"])
    print_table("The median answer's move with each of 20 further rows", ["Table", "Recipe", "Usual", "Largest"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, going_live, guesses, limits, one_more_row)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=1000, help="the first; development used those below 1,000")
    parser.add_argument("--tables", type=int, default=40, help="of each kind")
    arguments = parser.parse_args()
    print_machine()
    for name in arguments.only:
        parts[name](range(arguments.seed, arguments.seed + arguments.tables))


if __name__ == "__main__":
    main()
