"""Finding each claim's row among the policies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from enum import IntEnum

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import listing
from tabserve.fields.times import EPOCH
from tabserve.tables.options import TableError
from tabserve_training.data.claims.keys import NO_MATCH, Codes, Key, find_keys, joint_codes, key_codes
from tabserve_training.data.claims.terms import Terms, holds_years, read_days
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.filtering import rows_where
from tabserve_training.data.target.costs import target_cells
from tabserve_training.data.target.exposure import read_amounts
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.spec import TargetSpec

MATERIAL = 0.01
"""The share of the claims, or of the cover, over which a doubt stops training."""
_CITED = 3


class Fate(IntEnum):
    MATCHED = 0
    UNMATCHED = 1
    """No policy has its key."""
    OUTSIDE = 2
    """Its policy gave no cover for it."""
    ELSEWHERE = 3
    """It is on a row that the policies' `where` leaves out."""
    EXCLUDED = 4
    """By the claims' own `where`."""


@dataclass(frozen=True)
class Join:
    policies: RawTable
    """The rows that are used. `terms`, `codes` and `owners` have an entry for each."""
    terms: Terms | None
    codes: Indices
    """Shared by the rows of one key."""
    owners: Indices
    """The same for the finest of its columns, such as a policy's number over all its years and cars."""
    keys: list[Key]
    window: tuple[float, float]
    """The first and last days whose claims are stated to be known. Each is infinite if it is not stated."""
    claims: RawTable
    """All that were read. The arrays below have an entry for each."""
    days: Floats | None
    amounts: Floats
    """NaN where it is not known yet."""
    fates: Indices
    rows: Indices
    """Of a matched claim, its row in `policies`."""

    @property
    def costs(self) -> Floats:
        """Of each row's matched claims, without recoveries."""
        is_paid = (self.fates == Fate.MATCHED) & (self.amounts > 0)
        return np.bincount(self.rows[is_paid], self.amounts[is_paid], self.policies.rows).astype(float)


def join(policies: RawTable, claims: RawTable, spec: ClaimsSpec, target: TargetSpec, where: str | None) -> Join:
    """`where` is the policies'. They are all matched first, so that the claims of the others are not orphans."""
    wanted, included = rows_where(claims, spec.where)
    keys = find_keys(spec.on, policies, wanted)
    by_key = [key_codes(key, policies.name) for key in keys]
    codes = joint_codes(by_key)
    if (codes.of_claims == NO_MATCH).all():
        raise _nothing_matches(keys, policies, claims)
    terms = None
    if spec.start:
        end = policies.require("end column", spec.end) if spec.end else None
        terms = Terms.read(policies.require("start column", spec.start), end)
    _refuse_repeats(keys, codes, terms, policies.name)
    days = _days_of_claims(wanted.require("date column", spec.date)) if spec.date and terms else None
    found = _rows_of_claims(codes, terms, days, claims.name)

    used, kept = rows_where(policies, where)
    places = np.full(policies.rows + 1, NO_MATCH)  # one more, for NO_MATCH itself
    places[kept] = np.arange(len(kept))
    rows, fates = np.full(claims.rows, NO_MATCH), np.full(claims.rows, Fate.EXCLUDED)
    rows[included] = places[found]
    causes = [codes.of_claims == NO_MATCH, found == NO_MATCH, places[found] == NO_MATCH]
    fates[included] = np.select(causes, [Fate.UNMATCHED, Fate.OUTSIDE, Fate.ELSEWHERE], Fate.MATCHED)

    amounts = claims.require("amount column", target.column).numbers.copy()
    amounts[included] = _amounts(wanted.require("amount column", target.column), target)
    all_days = np.full(claims.rows, np.nan)
    all_days[included] = np.nan if days is None else days
    return Join(
        policies=used,
        terms=terms and terms.take(kept),
        codes=codes.of_policies[kept],
        owners=max((each.of_policies for each in by_key), key=np.max)[kept],
        keys=find_keys(spec.on, used, claims),
        window=(_day(spec.since, -np.inf), _day(spec.until, np.inf)),
        claims=replace(claims, notes=wanted.notes),
        days=None if days is None else all_days,
        amounts=amounts,
        fates=fates,
        rows=rows,
    )


def _day(stated: date | None, otherwise: float) -> float:
    return otherwise if stated is None else (stated - EPOCH.date()).days


def _days_of_claims(column: Column) -> Floats:
    if holds_years(column):
        raise TableError(
            f"'{column.name}' holds years, and a claim's date needs its day. To match on it and the policies' year, "
            f"pass --on 'YEAR={column.name}' as a second key."
        )
    return read_days(column)


def _rows_of_claims(codes: Codes, terms: Terms | None, days: Floats | None, table_name: str) -> Indices:
    sizes = np.bincount(codes.of_policies)
    sole_rows = np.full(len(sizes) + 1, NO_MATCH)
    sole_rows[codes.of_policies] = np.where(sizes[codes.of_policies] == 1, np.arange(len(codes.of_policies)), NO_MATCH)
    by_key = sole_rows[codes.of_claims]
    # Cover that began in one year may well have a claim in the next.
    if terms is None or (sizes.max() == 1 and (terms.are_years or days is None)):
        return by_key
    if days is None:
        raise TableError(
            f"Some policies have several periods, so each claim needs its date. Name that column of '{table_name}' "
            "with --claim-date, or add a column that tells the period to --on."
        )
    return np.where(np.isnan(days), by_key, terms.covering(codes, days))


def _amounts(column: Column, target: TargetSpec) -> Floats:
    column = target_cells(target, column)
    amounts = read_amounts(column, "amount of each claim")
    _ = column.sign  # refuses a mixture of currencies
    if len(blanks := np.flatnonzero(np.isnan(amounts))) and not target.blank:
        raise TableError(
            f"'{column.name}' is blank for some claims, on {column.cite_lines(blanks)}. If they cost nothing, pass "
            "--blank zero. If their cost is not known yet, --blank unknown counts each as a claim of the usual size."
        )
    return amounts


def _refuse_repeats(keys: list[Key], codes: Codes, terms: Terms | None, table_name: str) -> None:
    """Else a claim could belong to either row, and a copy's exposure would count twice."""
    rows = len(codes.of_policies)
    if terms is None and codes.of_policies.max() + 1 == rows:
        return
    first, second = (terms or Terms(np.zeros(rows), np.zeros(rows))).overlaps(codes.of_policies)
    if not len(first):
        return
    lines = keys[0].in_policies.lines
    pairs = []
    for one, other in sorted(map(sorted, zip(first.tolist(), second.tolist(), strict=True)))[:_CITED]:
        named = listing([key.in_policies.text[one] for key in keys])
        pairs.append(f"'{named}' on lines {lines[one]} and {lines[other]}")
    cited = ", ".join(pairs) + (f" and {len(first) - _CITED:,} more" if len(first) > _CITED else "")
    more = "If they are different risks, such as two cars, add the column that tells them apart to --on."
    if terms and not terms.are_years:
        raise TableError(f"In '{table_name}', periods of one policy overlap: {cited}. Correct their dates. {more}")
    raise TableError(
        f"'{table_name}' has a policy twice{' in one year' if terms else ''}: {cited}. Delete any copy. If they are "
        f"periods of it, name their dates with --start and --end. {more}"
    )


def _nothing_matches(keys: list[Key], policies: RawTable, claims: RawTable) -> TableError:
    def first_key(columns: list[Column]) -> str:
        return " and ".join(column.cite(np.arange(1)) for column in columns)

    return TableError(
        f"No claim has the key of any policy. '{policies.name}' has keys such as "
        f"{first_key([key.in_policies for key in keys])}, and '{claims.name}' such as "
        f"{first_key([key.in_claims for key in keys])}. Check --on."
    )
