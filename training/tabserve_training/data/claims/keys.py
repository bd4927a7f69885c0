"""Matching keys as people mean them, whatever type or spelling each file gave them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabserve.common.arrays import Indices
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.date_columns import holds_dates

NO_MATCH = -1
_WITH_THOUSANDS = r"^[1-9][0-9]{0,2}([,. '][0-9]{3})+$"
_WITH_EXPONENT = r"^[0-9](\.[0-9]+)?e\+[0-9]+$"  # as R writes 100000


@dataclass(frozen=True)
class Key:
    in_policies: Column
    in_claims: Column


@dataclass(frozen=True)
class Codes:
    """A number for each different key."""

    of_policies: Indices
    of_claims: Indices
    """`NO_MATCH` for a key that no policy has."""


def find_keys(on: Sequence[str], policies: RawTable, claims: RawTable) -> list[Key]:
    keys = []
    for text in on:
        first, _, second = (text, "", text) if policies.find(text) else text.partition("=")
        in_policies = policies.require("key column", first)
        try:
            keys.append(Key(in_policies, claims.require("key column", second or first)))
        except TableError as error:
            raise TableError(f"{error} For another name there, pass --on '{in_policies.name}=COLUMN'.") from None
    return keys


def key_codes(key: Key, table_name: str) -> Codes:
    """`007` finds the policy `7` only where no policy is `007`, and no other is `07`."""
    if holds_dates(key.in_policies) and holds_dates(key.in_claims):
        policies, claims = (_days(column) for column in (key.in_policies, key.in_claims))
    else:
        policies, claims = (_spelt(column.text) for column in (key.in_policies, key.in_claims))
    if len(blanks := np.flatnonzero((policies == "").to_numpy())):
        lines = key.in_policies.cite_lines(blanks)
        raise TableError(
            f"Every policy needs its key, but '{key.in_policies.name}' is empty in '{table_name}', on {lines}."
        )
    known = policies.unique(maintain_order=True)
    positions = pl.int_range(len(known), eager=True)
    loose = _unpadded(known)
    is_plain = loose.is_unique()
    by_loose = _unpadded(claims).replace_strict(loose.filter(is_plain), positions.filter(is_plain), default=NO_MATCH)
    of_claims = claims.replace_strict(known, positions, default=None).fill_null(by_loose)
    return Codes(policies.replace_strict(known, positions).to_numpy(), of_claims.to_numpy())


def joint_codes(each: Sequence[Codes]) -> Codes:
    of_policies, of_claims = each[0].of_policies, each[0].of_claims
    for other in each[1:]:
        width = other.of_policies.max() + 1
        pairs, of_policies = np.unique(of_policies * width + other.of_policies, return_inverse=True)
        asked = np.where(np.minimum(of_claims, other.of_claims) < 0, NO_MATCH, of_claims * width + other.of_claims)
        nearest = pairs.searchsorted(asked).clip(max=len(pairs) - 1)
        of_claims = np.where(pairs[nearest] == asked, nearest, NO_MATCH)
    return Codes(of_policies, of_claims)


def _days(column: Column) -> pl.Series:
    return pl.Series(np.floor(column.days)).fill_nan(None).cast(pl.String).fill_null("")


def _spelt(text: pl.Series) -> pl.Series:
    """Without what a file's type, or someone's typing, adds to a key."""
    key = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" '")
    tidy = text.to_frame().select(key)
    key = pl.first()
    whole = key.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
    number = (
        pl.when(key.str.contains(_WITH_THOUSANDS))
        .then(key.str.replace_all("[^0-9]", ""))
        .when(key.str.contains(_WITH_EXPONENT))
        .then(whole.fill_null(key))
        .otherwise(key.str.replace(r"^([0-9]+)[.,]0+$", "${1}"))
    )
    return tidy.select(number).to_series()


def _unpadded(keys: pl.Series) -> pl.Series:
    return keys.str.replace(r"^0+([0-9]+)$", "${1}")
