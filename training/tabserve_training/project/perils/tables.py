"""Reading the policies and their claims, and making one table of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabserve.common.errors import TabserveError
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.source import Source
from tabserve_training.data.claims.joining import Join
from tabserve_training.data.claims.terms import holds_years
from tabserve_training.data.columns import RawTable, load_table
from tabserve_training.data.experience_periods import calendar_years
from tabserve_training.data.filtering import names_read
from tabserve_training.data.unclear_dates import with_dates_settled
from tabserve_training.inference import claims as guessing
from tabserve_training.spec.claims import ClaimsSpec, Treatment
from tabserve_training.spec.overrides import Overrides

EXPOSURE = "exposure"
POLICY_YEAR = "policy_year"
"""This and `EXPOSURE` are worked out from the dates, for policies that lack them."""
_OF_BOTH_FILES = {"decimal", "date_order", "encoding"}


@dataclass(frozen=True)
class ClaimsOptions:
    """What the user said of the claims."""

    claims: Path | Source | None = None
    on: Collection[str] = ()
    peril: str | None = None
    start: str | None = None
    end: str | None = None
    claim_date: str | None = None
    unmatched: Treatment | None = None
    outside: Treatment | None = None
    claims_sheet: str | None = None

    def keys(self, reading: ReadOptions) -> dict[str, Any]:
        """Those of `[claims]` that they state."""
        keys = {key: getattr(self, key) for key in ("peril", "start", "end", "unmatched", "outside")}
        keys |= {"on": list(self.on), "date": self.claim_date, "sheet": self.claims_sheet}
        return {key: value for key, value in (keys | reading.model_dump(include=_OF_BOTH_FILES)).items() if value}


def refuse_options_of_one_table(overrides: Overrides) -> None:
    for option in ("task", "family", "weight", "count", "time", "adverse", "threshold"):
        if getattr(overrides, option) is not None:
            raise TabserveError(f"--{option} is for a single table, and has no meaning with --claims.")


def load_claims(source: Source, keys: dict[str, Any], target: str) -> RawTable:
    reading = ReadOptions.model_validate({key: keys[key] for key in ReadOptions.model_fields if key in keys})
    expected = [target, *(key.rpartition("=")[2] for key in keys.get("on", ())), *filter(None, [keys.get("peril")])]
    try:
        claims = load_table(source, reading, expected)
    except TableError as error:
        if error.option != "sheet":
            raise
        raise TableError(f"{error.cause} Choose that of the claims with --claims-sheet.") from None
    guessing.refuse_repeated_claims(claims)
    return replace(claims, notes=[f"In '{claims.name}': {note}" for note in claims.notes])


def with_dates(table: RawTable, *names: str | None) -> RawTable:
    """With these columns read as dates, where they are numbers of days."""
    columns = [table.require("date column", name) for name in filter(None, names)]
    dates = [column.name for column in columns if not holds_years(column)]
    if not dates:
        return table
    return with_dates_settled(table, dates, [column.name for column in table.columns], ())


def inferred_claims(keys: dict[str, Any], policies: RawTable, claims: RawTable) -> ClaimsSpec:
    if "on" not in keys:
        shared = [column.name for column in claims.columns if policies.find(column.name)]
        hint = f" Both tables have: {', '.join(shared)}." if shared else ""
        raise TabserveError(f"Say which column tells each claim's policy, with --on.{hint}")
    start = keys.get("start") or guessing.start_column(policies)
    if start is None:
        return ClaimsSpec(**keys)
    has_dates = not holds_years(policies.require("start column", start))
    end = keys.get("end") or (guessing.end_column(policies) if has_dates else None)
    used = [column.name for key in keys["on"] if (column := claims.find(key.rpartition("=")[2]))]
    date = keys.get("date") or guessing.date_column(claims, used)
    return ClaimsSpec(**keys | {"start": start, "end": end, "date": date})


def is_about_claims(where: str | None, policies: RawTable, claims: RawTable) -> bool:
    names = names_read(where) if where else set()
    return all(map(claims.find, names)) and not all(map(policies.find, names))


def with_costs(join: Join, amount: str, worked_out: Collection[str]) -> RawTable:
    """The policies, with each row's cost under the name of the claims' amount, and any of the columns from dates."""
    _refuse_costs_in_doubt(join, amount)
    table = join.policies.without(amount).with_column(amount, join.costs)
    if join.terms is None or join.terms.are_years:
        return table
    if POLICY_YEAR in worked_out and not table.find(POLICY_YEAR):
        table = table.with_column(POLICY_YEAR, calendar_years(join.terms.starts))
    if EXPOSURE in worked_out and not table.find(EXPOSURE):
        if len(open_ended := np.flatnonzero(np.isinf(join.terms.ends))):
            raise TableError(
                f"The policies have no exposure, and no end date on {table.columns[0].cite_lines(open_ended)}. Give a "
                "policy that is in force the date up to which its claims are known, or name a column with --exposure."
            )
        table = table.with_column(EXPOSURE, join.terms.years(join.codes, *join.window))
    return table


def _refuse_costs_in_doubt(join: Join, amount: str) -> None:
    has_claim = join.costs > 0
    if not has_claim.any():
        raise TableError(f"No claim within these policies' cover has '{amount}' above zero. A cost must be positive.")
    own = join.policies.find(amount)
    if own and not guessing.records_claims(own, has_claim):
        raise TableError(
            f"Both tables have a column '{own.name}', and that of '{join.policies.name}' is not the cost of these "
            "claims. Rename one of them, so that it can be an input or be ignored."
        )
