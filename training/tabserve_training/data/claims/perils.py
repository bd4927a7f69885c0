"""The perils that are priced: each kind of claim that is common enough, and the others together."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Indices, Mask
from tabserve.common.errors import listing
from tabserve.common.names import did_you_mean, letters, snake_case
from tabserve.fields.field import Level
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.fields import category_positions
from tabserve_training.spec.spec import SpecError

FEWEST_CLAIMANTS = 50
"""Policies with a claim, for a peril to have models of its own."""
POOL = "other"
_MOST_PERILS = 20
_LONGEST_NAME = 24
_BLANK = "(blank)"


@dataclass(frozen=True)
class Peril:
    name: str
    """As formulas and models' names have it. It is empty where the claims are not told apart."""
    labels: tuple[str, ...]
    """As the claims have it, and those that are pooled with it."""
    claims: Mask
    cover: str | None = None

    @property
    def title(self) -> str:
        return POOL if self.name == POOL else self.labels[0]

    def with_pool(self, others: list[Peril]) -> Peril:
        labels = (*self.labels, *(label for other in others for label in other.labels))
        return replace(self, labels=labels, claims=np.any([self.claims, *(other.claims for other in others)], axis=0))


def recorded_perils(column: Column | None, rows: int, covers: Mapping[str, str]) -> list[Peril]:
    if column is None:
        if covers:
            raise SpecError("[claims.cover] needs the column of perils: name it with --peril, or use --where.")
        return [Peril("", ("all claims",), np.ones(rows, dtype=bool))]
    sizes = column.levels
    if len(sizes) > max(10 * _MOST_PERILS, rows / FEWEST_CLAIMANTS) or len(sizes) > 1000:
        raise TableError(f"'{column.name}' has {len(sizes):,} different values, too many to be perils. Check --peril.")
    labels = sorted(sizes, key=lambda label: (-sizes[label], label))
    positions = category_positions(column, [Level(code=label, label=label) for label in labels])
    names = _names(labels)
    stated = {letters(key): formula for key, formula in covers.items()}
    for key in covers:
        if letters(key) not in {*map(letters, labels), *map(letters, names)}:
            hint = did_you_mean(key, labels) or f" They are {listing(labels)}."
            raise SpecError(f"[claims.cover] names '{key}', which is not among the perils.{hint}")
    perils = [
        Peril(name, (label,), positions == position, stated.get(letters(label)) or stated.get(letters(name)))
        for position, (name, label) in enumerate(zip(names, labels, strict=True))
    ]
    return perils + [Peril(POOL, (_BLANK,), np.isnan(positions))] * bool(np.isnan(positions).any())


def pooled(perils: list[Peril], claimants: Indices, amounts: np.ndarray) -> tuple[list[Peril], list[str]]:
    """`claimants` tells each paid claim's policy, and is negative for the other claims. Also gives notes."""

    def size(peril: Peril) -> int:
        return len(np.unique(claimants[peril.claims & (claimants >= 0)]))

    large = [peril for peril in perils if peril.name != POOL and size(peril) >= FEWEST_CLAIMANTS][:_MOST_PERILS]
    names = {peril.name for peril in large}
    thin = [peril for peril in perils if peril.name not in names]
    if not thin:
        return large, []
    pool = replace(thin[0], name=thin[0].name and POOL, cover=None).with_pool(thin[1:])
    if size(pool) >= FEWEST_CLAIMANTS and len(thin) == 1:
        return [*large, replace(pool, cover=thin[0].cover)], []
    why = f"With claims on fewer than {FEWEST_CLAIMANTS} policies each, {listing(pool.labels)}"
    if size(pool) >= FEWEST_CLAIMANTS:
        return [*large, pool], [f"{why} are priced together as '{POOL}', for every policy."]
    hosts = [peril for peril in large if peril.cover is None]
    if not hosts:
        raise TableError(
            f"Too few claims: {listing(pool.labels)} are on {size(pool)} policies, of a needed {FEWEST_CLAIMANTS}."
        )
    host = max(hosts, key=lambda peril: np.nansum(amounts[peril.claims & (claimants >= 0)]))
    joined = [peril.with_pool(thin) if peril is host else peril for peril in large]
    return joined, [f"{why} cannot be priced alone, and went into '{host.title}', which costs most."]


def _names(labels: list[str]) -> list[str]:
    """They do not hang on which peril is commoner, so that a retrain finds the same parts."""
    names: dict[str, str] = {}
    for label in sorted(labels):
        name = snake_case(label)[:_LONGEST_NAME].strip("_")
        name = name if name.isidentifier() else "_".join(["peril", *re.findall(r"[^\W_]+", name)])
        while letters(name) in map(letters, names.values()):
            name += "_2"
        names[label] = name
    return [names[label] for label in labels]
