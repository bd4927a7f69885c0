"""How often the 95% limits of `tabserve evaluate` hold the true difference between two models.

The tables are made up. A customer has 1 to 15 rows, which share a hidden risk and each model's error about it.
"""

from __future__ import annotations

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from tabserve.families import family_of
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.metrics import METRIC_NAMES
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve_training.assessment.comparison import Side, compare, measure

_CLASSES = (Level(code="0", label="0"), Level(code="1", label="1"))
_POPULATION = 200_000
_SHOWN = {
    "gaussian": ("rmse",),
    "poisson": ("deviance", "gini"),
    "tweedie": ("deviance",),
    "binary": ("log_loss", "auc"),
}


def made_up(family: Family, customers: int, generator: np.random.Generator) -> list[Backtest]:
    """Two models' answers to one table."""
    groups = np.repeat(np.arange(customers), generator.integers(1, 16, customers))
    known, hidden, *errors = generator.normal(size=(4, customers))[:, groups]
    known += generator.normal(size=len(groups))
    true_score = 0.5 * (known + hidden)
    scores = [0.5 * known + size * error for size, error in zip((0.2, 0.3), errors, strict=True)]

    if family.target.family == "gaussian":
        y = true_score + generator.normal(size=len(groups))
        answers = scores
    elif family.target.family == "binary":
        y = 1.0 * (generator.logistic(true_score - 1) > 0)
        risks = [1 / (1 + np.exp(1 - score)) for score in scores]
        answers = [np.column_stack([1 - risk, risk]) for risk in risks]
    else:
        y = 1.0 * generator.poisson(np.exp(true_score - 1.5))
        if family.target.family == "tweedie":
            y = generator.gamma(y)
        answers = [np.exp(score - 1.4) for score in scores]
    return [Backtest(Outcomes.of(y), expected, groups=groups) for expected in answers]


def coverage(name: str, customers: int, tables: int, grouped: bool = True) -> dict[str, float]:
    """By metric. The true difference is that of a very large table."""
    family = family_of(Target(column="y", family=name, classes=_CLASSES if name == "binary" else ()))
    generator = np.random.default_rng(0)
    one, other = (measure(family, backtest) for backtest in made_up(family, _POPULATION, generator))
    held = dict.fromkeys(one, 0)
    for _ in range(tables):
        backtests = made_up(family, customers, generator)
        ours, theirs = (Side.of("", family, backtest) for backtest in backtests)
        rows = backtests[0] if grouped else replace(backtests[0], groups=None)
        for metric, found in compare(ours, theirs, family.deciding_metric, rows).differences.items():
            held[metric] += found.lower <= one[metric] - other[metric] <= found.upper
    return {metric: count / tables for metric, count in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--customers", type=int, nargs="+", default=[40, 200])
    arguments = parser.parse_args()
    rows = []
    for name, metrics in _SHOWN.items():
        found = [coverage(name, customers, arguments.tables) for customers in arguments.customers]
        rows += [[name, METRIC_NAMES[metric], *(f"{each[metric]:.1%}" for each in found)] for metric in metrics]
    print_table(
        "95% limits", ["Family", "Metric", *(f"{customers} customers" for customers in arguments.customers)], rows
    )


if __name__ == "__main__":
    main()
