"""Simulated loans and claims. Each seed draws new rows, and new sizes for the effects."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.dataset import Dataset
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides

TURNS = 2
"""In place of a direction, for a field whose true effect goes both ways."""


@dataclass(frozen=True)
class Simulated:
    frame: pl.DataFrame
    """The last column is the target."""
    truth: np.ndarray
    """Each row's true probability, or its true mean for a year."""
    directions: dict[str, int] = field(default_factory=dict)
    """Of each number: 1, -1, `TURNS`, or 0 for no effect."""
    pairs: tuple[tuple[str, str], ...] = ()
    options: dict[str, Any] = field(default_factory=dict)

    def dataset(self, **options: Any) -> Dataset:
        """As `tabserve train` reads it."""
        overrides = Overrides(self.frame.columns[-1], **self.options | options)
        with tempfile.TemporaryDirectory() as name:
            file = Path(name) / "table.parquet"
            self.frame.write_parquet(file)
            return open_file(Store(Path(name)), "table", file, ReadOptions(), overrides).dataset


def loans(rows: int, seed: int, strength: float = 1.0, interactions: float = 1.0) -> Simulated:
    """Debt goes with income, which hides part of its effect. A proxy follows the score, and causes nothing."""
    generator = np.random.default_rng([seed, 1])
    size = partial(generator.uniform, 0.5, 1.5)
    income, debt, score, proxy, usage = _correlated(generator, rows, 5, {(0, 1): 0.5, (2, 3): 0.7, (2, 4): -0.4})
    age = generator.integers(19, 76, rows)
    enquiries = generator.poisson(np.exp(-0.3 * score))
    months = np.where(generator.random(rows) < 0.35, generator.integers(1, 80, rows), np.nan)
    purpose, purpose_effects = _levels(generator, rows, 8, spread=0.2)
    region, region_effects = _levels(generator, rows, 45, spread=0.12)

    logit = -0.35 * size() * income + 0.3 * size() * debt - 0.7 * size() * np.tanh(score)
    logit += 0.3 * size() * usage.clip(min=0) + 0.15 * size() * enquiries.clip(max=4)
    logit += 0.6 * size() * np.square((age - 45) / 28) + np.nan_to_num(0.5 - months / 160)
    logit += purpose_effects + region_effects
    logit += interactions * 0.7 * ((debt > 0.5) & (usage > 0.3))
    truth = expit(-1.9 + strength * (logit - logit.mean()))
    columns = {
        "income": np.exp(10.8 + 0.5 * income).round(-1),
        "debt": np.exp(9.5 + 0.7 * debt).round(-1),
        "score": (680 + 45 * score).round(),
        "proxy": proxy.round(2),
        "usage": expit(usage).round(3),
        "years": age,
        "enquiries": enquiries,
        "months_since_arrears": months,
        "purpose": purpose,
        "region": region,
    }
    directions = {"income": -1, "debt": 1, "score": -1, "proxy": 0, "usage": 1, "years": TURNS, "enquiries": 1}
    noise = _noise(generator, rows, 6)
    defaulted = (generator.random(rows) < truth).astype(int)
    frame = pl.DataFrame(columns | noise | {"defaulted": defaulted}, nan_to_null=True)
    directions |= {"months_since_arrears": -1} | dict.fromkeys(noise, 0)
    return Simulated(frame, truth, directions, (("debt", "usage"),) * bool(interactions))


def claims(rows: int, seed: int, strength: float = 1.0, interactions: float = 1.0, costs: bool = False) -> Simulated:
    """Motor policies. With `costs` the target is their sum, in which one claim in a hundred is a large loss."""
    generator = np.random.default_rng([seed, 2])
    size = partial(generator.uniform, 0.5, 1.5)
    maturity, malus, power, value, density = _correlated(generator, rows, 5, {(0, 1): -0.5, (2, 3): 0.7})
    age = (18 + 65 * expit(1.2 * maturity - 0.4)).round()
    bonus = (50 + 25 * malus.clip(min=0)).round()
    car_age = generator.poisson(generator.gamma(3, 2.3, rows))
    brand, brand_effects = _levels(generator, rows, 14, spread=0.12)
    region, region_effects = _levels(generator, rows, 22, spread=0.1)
    exposure = np.minimum(generator.uniform(0.03, 1.5, rows), 1).round(2)

    log_rate = size() * (0.7 * np.exp((18 - age) / 8) + 0.3 * ((age - 60) / 15).clip(min=0))
    log_rate += 0.015 * size() * (bonus - 50) + 0.08 * size() * power + 0.12 * size() * density
    log_rate += -0.02 * size() * car_age.clip(max=15) + brand_effects + region_effects
    log_rate += interactions * 0.6 * ((age < 35) & (power > 0.5))
    truth = 0.11 * np.exp(strength * (log_rate - log_rate.mean()))
    outcome = generator.poisson(truth * exposure)
    if costs:
        is_large = generator.random(outcome.sum()) < 0.01
        amounts = generator.gamma(1.5, 1000, outcome.sum()) * np.where(is_large, 30, 1)
        outcome = np.bincount(np.repeat(np.arange(rows), outcome), amounts, rows).round(2)
        truth = truth * 1500 * 1.29
    columns = {
        "driver_years": age,
        "bonus": bonus,
        "power": (90 + 25 * power).round(),
        "value": np.exp(9.6 + 0.5 * value).round(-2),
        "density": np.exp(6 + 1.5 * density).round(),
        "car_years": car_age,
        "brand": brand,
        "region": region,
    }
    directions = {"driver_years": TURNS, "bonus": 1, "power": 1, "value": 0, "density": 1, "car_years": -1}
    noise = _noise(generator, rows, 3)
    frame = pl.DataFrame(columns | noise | {"exposure": exposure, "cost" if costs else "claims": outcome})
    pairs = (("driver_years", "power"),) * bool(interactions)
    return Simulated(frame, truth, directions | dict.fromkeys(noise, 0), pairs)


def severities(rows: int, seed: int) -> Simulated:
    """The sizes of claims. Most levels of the make are thin, and none has any effect."""
    generator = np.random.default_rng([seed, 3])
    value, speed = _correlated(generator, rows, 2, {(0, 1): 0.4})
    peril, peril_effects = _levels(generator, rows, 5, spread=0.5)
    make, _ = _levels(generator, rows, 24, spread=0)
    mean = 1500 * np.exp(0.3 * value + 0.1 * speed + peril_effects)
    amounts = generator.gamma(2, mean / 2) * np.where(generator.random(rows) < 0.005, 30, 1)
    columns = {"value": np.exp(9.6 + 0.5 * value).round(-2), "speed": speed.round(2), "peril": peril, "make": make}
    noise = _noise(generator, rows, 3)
    frame = pl.DataFrame(columns | noise | {"amount": amounts.round(2) + 0.01})
    directions = {"value": 1, "speed": 1} | dict.fromkeys(noise, 0)
    return Simulated(frame, mean * 1.145, directions, options={"family": "gamma"})


def sharp(rows: int, seed: int) -> Simulated:
    """A clear outcome, from rules over two and three fields at once. Each field has a trend of its own too."""
    generator = np.random.default_rng([seed, 4])
    a, b, c, d, e, f = _correlated(generator, rows, 6, {(0, 1): 0.3, (3, 4): 0.3})
    logit = a + 0.7 * b - 0.5 * e + 4 * np.where(c > 0.6, -a, 0) + 3 * ((d > 0) & (e > 0) & (f < 0.5)) + 1.5 * b * d
    truth = expit(1.5 * (logit - 2))
    columns = {name: values.round(2) for name, values in zip("abcdef", (a, b, c, d, e, f), strict=True)}
    noise = _noise(generator, rows, 4)
    frame = pl.DataFrame(columns | noise | {"defaulted": (generator.random(rows) < truth).astype(int)})
    directions = dict.fromkeys("abcde", TURNS) | {"f": -1} | dict.fromkeys(noise, 0)
    return Simulated(frame, truth, directions, (("a", "c"), ("b", "d"), ("d", "e"), ("d", "f"), ("e", "f")))


def noise(rows: int, seed: int, fields: int = 20) -> Simulated:
    generator = np.random.default_rng([seed, 5])
    columns = _noise(generator, rows, fields)
    frame = pl.DataFrame(columns | {"defaulted": (generator.random(rows) < 0.2).astype(int)})
    return Simulated(frame, np.full(rows, 0.2), dict.fromkeys(columns, 0))


SUITE: dict[str, tuple[Callable[..., Simulated], int]] = {
    "small loans": (loans, 1000),
    "loans": (loans, 8000),
    "clear loans": (partial(loans, strength=2.5), 4000),
    "large loans": (loans, 40_000),
    "sharp rules": (sharp, 5000),
    "small claims": (claims, 8000),
    "claims": (claims, 60_000),
    "weak claims": (partial(claims, strength=0.4, interactions=0), 50_000),
    "costs": (partial(claims, costs=True), 40_000),
    "severities": (severities, 3000),
}
"""Each with its usual number of training rows."""


def _correlated(
    generator: np.random.Generator, rows: int, count: int, correlations: dict[tuple[int, int], float]
) -> np.ndarray:
    """Standard normal, `[count, rows]`."""
    matrix = np.eye(count)
    for (first, second), correlation in correlations.items():
        matrix[first, second] = matrix[second, first] = correlation
    return generator.multivariate_normal(np.zeros(count), matrix, rows).T


def _levels(generator: np.random.Generator, rows: int, count: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's level and its effect. The later levels are thin."""
    shares = np.arange(1, count + 1) ** -1.3
    levels = generator.choice(count, rows, p=shares / shares.sum())
    names = np.array([f"kind {number}" for number in range(count)])
    return names[levels], generator.normal(0, spread, count)[levels]


def _noise(generator: np.random.Generator, rows: int, count: int) -> dict[str, np.ndarray]:
    return {f"noise_{number}": generator.normal(size=rows).round(2) for number in range(count)}
