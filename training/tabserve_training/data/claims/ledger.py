"""What becomes of every claim that was read, and of its cost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.errors import TabserveError
from tabserve.common.summary_table import SummaryTable
from tabserve.tables.options import TableError
from tabserve_training.data.claims.joining import MATERIAL, Fate, Join
from tabserve_training.data.claims.keys import NO_MATCH
from tabserve_training.data.claims.perils import Peril, pooled, recorded_perils
from tabserve_training.data.columns import Column
from tabserve_training.data.filtering import condition
from tabserve_training.spec.claims import ClaimsSpec

_WITHOUT_A_ROW = {
    Fate.UNMATCHED: ("unmatched", "match no policy"),
    Fate.OUTSIDE: ("outside", "are outside their policy's dates or cover"),
}


@dataclass(frozen=True)
class Ledger:
    """Each array has an entry for each claim."""

    spec: ClaimsSpec
    key: Column
    amounts: Floats
    is_undated: Mask
    fates: Indices
    rows: Indices
    """Of a matched claim, its row in the dataset of policies."""
    perils: list[Peril]
    holders: dict[str, Mask]
    """By a peril's name, the rows of that dataset which hold it."""
    notes: list[str]

    @classmethod
    def of(cls, join: Join, spec: ClaimsSpec, used: Indices) -> Ledger:
        """`used` are the rows of the join that have any exposure."""
        places = np.full(join.policies.rows + 1, NO_MATCH)
        places[used] = np.arange(len(used))
        rows = places[join.rows]
        is_uncovered = rows == NO_MATCH
        column = join.claims.require("peril column", spec.peril) if spec.peril else None
        recorded = recorded_perils(column, join.claims.rows, spec.cover)
        holders = {peril.cover: _holders(join, peril, used) for peril in recorded}
        for peril in recorded:
            is_uncovered |= peril.claims & ~holders[peril.cover][rows]
        fates = np.where((join.fates == Fate.MATCHED) & is_uncovered, Fate.OUTSIDE, join.fates)

        is_paid = (fates == Fate.MATCHED) & (join.amounts > 0)
        perils, notes = pooled(recorded, np.where(is_paid, join.owners[join.rows], NO_MATCH), join.amounts)
        by_name = {peril.name: holders[peril.cover] if peril.cover else np.ones(len(used), bool) for peril in perils}
        is_undated = np.isnan(join.days) & (join.fates == Fate.OUTSIDE) if join.days is not None else fates < 0
        return cls(spec, join.keys[0].in_claims, join.amounts, is_undated, fates, rows, perils, by_name, notes)

    def counted(self, peril: Peril) -> Mask:
        """The claims of its frequency. A nil one is in neither that nor the severity, and nor is a recovery."""
        counted: Mask = peril.claims & (self.fates == Fate.MATCHED) & ~(self.amounts <= 0)
        return counted

    def paid(self, peril: Peril) -> Mask:
        """Those whose cost is known."""
        return self.counted(peril) & ~np.isnan(self.amounts)

    def costs(self, peril: Peril) -> Floats:
        """Of each row of the policies, where a claim of unknown cost has the mean."""
        counted = self.counted(peril)
        amounts = np.nan_to_num(self.amounts[counted], nan=self.amounts[self.paid(peril)].mean())
        return np.bincount(self.rows[counted], amounts, len(self.holders[peril.name])).astype(float)

    def loadings(self, peril: Peril) -> tuple[float, float]:
        """On its frequency and its severity, for recoveries and for the claims that have no row."""
        loaded = [fate for fate, (key, _) in _WITHOUT_A_ROW.items() if getattr(self.spec, key) != "drop"]
        extra = peril.claims & np.isin(self.fates, loaded)
        placed = peril.claims & np.isin(self.fates, (Fate.MATCHED, Fate.ELSEWHERE))
        is_claim = ~(self.amounts <= 0)
        amounts = np.nan_to_num(self.amounts, nan=self.amounts[self.paid(peril)].mean())
        frequency = 1 + (extra & is_claim).sum() / (placed & is_claim).sum()
        net = amounts[peril.claims & (self.fates == Fate.MATCHED)].sum() / amounts[self.counted(peril)].sum()
        cost = net + amounts[extra].sum() / amounts[placed & is_claim].sum()
        if cost <= 0:
            raise TableError(f"The recoveries of '{peril.title}' outweigh its claims, so there is no price to fit.")
        return float(frequency), float(cost / frequency)

    def refuse_material_gaps(self) -> None:
        causes = [
            f"{self._told(fate, self.key.cite)}\n"
            f"If they belong to this book, --{key} load spreads them over it, peril by peril. "
            f"If they do not, --{key} drop leaves them out."
            for fate, (key, _) in _WITHOUT_A_ROW.items()
            if not getattr(self.spec, key) and max(self._shares(fate)) > MATERIAL
        ]
        if causes:
            raise TabserveError("\n".join([*causes, "Or correct the files, and train again."]))

    def gaps(self) -> list[str]:
        """What was done with the claims that have no row. The report has this, so it names no key."""
        done = {"drop": "They are left out.", "load": "They are spread over the book, peril by peril."}
        return [
            f"{self._told(fate, self.key.cite_lines)} {done[getattr(self.spec, key) or 'load']}"
            for fate, (key, _) in _WITHOUT_A_ROW.items()
            if (self.fates == fate).any()
        ]

    def lines(self) -> dict[str, list[int]]:
        """Of all the claims that have no row, by what is said of them."""
        found = {words: self.key.lines[self.fates == fate].tolist() for fate, (_, words) in _WITHOUT_A_ROW.items()}
        return {words: lines for words, lines in found.items() if lines}

    def reconciliation(self) -> SummaryTable:
        matched = self.fates == Fate.MATCHED
        always = {"Read": self.fates >= 0}
        if (left_out := np.isin(self.fates, (Fate.ELSEWHERE, Fate.EXCLUDED))).any():
            always["Left out by where"] = left_out
        always |= {
            "Unmatched: no policy has the key": self.fates == Fate.UNMATCHED,
            "Outside the policy's dates or cover": self.fates == Fate.OUTSIDE,
            "Matched": matched,
            "Of those, nil: in neither model": matched & (self.amounts == 0),
            "Negative: taken off the severity": matched & (self.amounts < 0),
        }
        if (unknown := matched & np.isnan(self.amounts)).any():
            always["Cost unknown: in the frequency only"] = unknown
        always["Fitted"] = matched & (self.amounts > 0)
        table = SummaryTable("Reconciliation", "", ["", "Claims", "Cost"])
        for name, claims in always.items():
            table.add(name, f"{claims.sum():,}", f"{np.nansum(self.amounts[claims]):,.0f}")
        return table

    def summary(self) -> str:
        """The reconciliation in a sentence, without the lines that have no claim."""
        parts = {
            "read": self.fates >= 0,
            "left out by where": np.isin(self.fates, (Fate.ELSEWHERE, Fate.EXCLUDED)),
            "unmatched": self.fates == Fate.UNMATCHED,
            "outside their cover": self.fates == Fate.OUTSIDE,
            "nil, negative or of unknown cost": (self.fates == Fate.MATCHED) & ~(self.amounts > 0),
            "fitted": (self.fates == Fate.MATCHED) & (self.amounts > 0),
        }
        told = [
            f"{own.sum():,} {name} ({np.nansum(self.amounts[own]):,.0f})" for name, own in parts.items() if own.any()
        ]
        return f"Reconciliation of the claims (and their cost): {'; '.join(told)}."

    def _shares(self, fate: Fate) -> tuple[float, float]:
        """Of the claims that are not nil, and of their cost."""
        sizes = np.where(self.fates == Fate.EXCLUDED, 0, np.abs(self.amounts))
        is_own = self.fates == fate
        count = np.count_nonzero(sizes[is_own]) / np.count_nonzero(sizes)
        return float(count), float(np.nansum(sizes[is_own]) / np.nansum(sizes))

    def _told(self, fate: Fate, cite: Callable[[Indices], str]) -> str:
        claims = np.flatnonzero(self.fates == fate)
        undated = np.count_nonzero(self.is_undated[claims])
        return (
            f"Claims that {_WITHOUT_A_ROW[fate][1]}: {len(claims):,}, with {self._shares(fate)[1]:.1%} of the cost "
            f"({cite(claims)})."
        ) + f" {undated:,} of them have no date, so their period is not known." * bool(undated)


def _holders(join: Join, peril: Peril, used: Indices) -> Mask:
    if peril.cover is None:
        return np.ones(len(used), dtype=bool)
    holds = condition(join.policies, peril.cover, f"the cover of '{peril.title}'")[used]
    if len(unknown := np.flatnonzero(np.isnan(holds))):
        raise TableError(
            f"A gap leaves it open whether {peril.cover}, on {join.keys[0].in_policies.cite_lines(used[unknown])}. "
            f"Say in the cover of '{peril.title}' what a gap means, with missing(COLUMN)."
        )
    holders: Mask = holds == 1
    return holders
