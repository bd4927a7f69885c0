"""Which columns date a policy's rows and its claims, and which only tell of claims afterwards."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from tabserve.common.arrays import Mask
from tabserve.common.errors import listing
from tabserve.common.names import snake_case
from tabserve.tables.options import TableError
from tabserve_training.data.claims.joining import MATERIAL, Fate, Join
from tabserve_training.data.claims.terms import holds_years
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.date_columns import holds_dates
from tabserve_training.inference.calendar_years import YEAR_NAME

_START = re.compile(r"(^|_)(start|begins?|from|inception|incept|eff|effective|debut|beginn)(date|dt)?(_|$)")
_END = re.compile(r"(^|_)(end|to|until|stop|exp|expiry|expiration|expires|termination|fin|ende)(date|dt)?(_|$)")
_OF_SOMETHING_ELSE = re.compile(r"licen[cs]e|employ|residen|address|member|warranty|loan|lease|original|first")
_OF_THE_LOSS = re.compile(r"loss|accident|occur|incident|event|survenance")
_OF_ITS_HANDLING = re.compile(r"report|notif|settl|clos|paid|pay|open|declar|updat|birth")
_CLAIM_ID = re.compile(r"^(claim|clm|loss)_?(id|no|nr|num|number|ref|key)$|^id_?claim$")
_OF_CLAIMS = re.compile(r"claim|clm|incurred|paid|payment|loss|cost|sinistre|schaden")
_SAMPLE_ROWS = 20_000
_FEW_EXCEPTIONS = 0.02
_MANY_CLAIMANTS = 0.3


def start_column(policies: RawTable) -> str | None:
    """That of a date, or else of calendar years."""
    return _only_one(_dates_named(policies, _START), "--start") or year_column(policies)


def end_column(policies: RawTable) -> str | None:
    return _only_one(_dates_named(policies, _END), "--end")


def year_column(policies: RawTable) -> str | None:
    named = [column for column in policies.columns if YEAR_NAME.fullmatch(snake_case(column.name))]
    return next((column.name for column in named if holds_years(column)), None)


def date_column(claims: RawTable, keys: Collection[str]) -> str | None:
    """When each claim happened, rather than when it was reported or paid."""
    columns = [column for column in claims.columns if column.name not in keys and _holds_dates(column)]
    columns = [column for column in columns if not _OF_ITS_HANDLING.search(snake_case(column.name))]
    named = [column for column in columns if _OF_THE_LOSS.search(snake_case(column.name))]
    return _only_one(named or columns, "--claim-date")


def refuse_repeated_claims(claims: RawTable) -> None:
    """Two rows that are alike in everything, their claim's number too, are one claim twice."""
    if (number := _claim_number(claims)) is None:
        return
    rows = pl.DataFrame({str(column.position): column.cells.text for column in claims.columns})
    is_copy = _is_copy(rows) & ~number.gaps
    if is_copy.any():
        raise TableError(
            f"'{claims.name}' repeats whole rows, so these claims would count twice: "
            f"{number.cite(np.flatnonzero(is_copy))}. Delete the copies, or add up the payments of each claim."
        )


def refuse_claims_of_several_rows(join: Join, peril: str | None) -> None:
    """Valuations of one claim would be added up, and its payments would each be capped alone."""
    if (number := _claim_number(join.claims)) is None:
        return
    rows = np.flatnonzero((join.fates == Fate.MATCHED) & (join.amounts > 0) & ~number.gaps)
    columns = [number, *([join.claims.require("peril column", peril)] if peril else [])]
    claims = pl.DataFrame({str(at): column.text.gather(rows) for at, column in enumerate(columns)})
    claims = claims.with_columns(row=join.rows[rows], day=0 if join.days is None else join.days[rows])
    repeats = rows[_is_copy(claims)]
    if len(repeats) > MATERIAL * len(rows):
        raise TableError(
            f"'{join.claims.name}' needs a row a claim, but {len(repeats):,} rows repeat an earlier one's "
            f"'{number.name}': {number.cite(repeats)}. If they are payments, add them up. If they are valuations, "
            "keep the latest, as --where can." + " If they are its perils, name that column with --peril." * (not peril)
        )


def records_claims(column: Column, has_claim: Mask) -> bool:
    """Whether its commonest value means that there was no claim, and any other that there may well have been one."""
    sample = np.arange(0, len(has_claim), len(has_claim) // _SAMPLE_ROWS + 1)
    texts = column.cells.take(sample).text
    usual = texts.mode().sort()[0]
    is_usual = (texts == usual).to_numpy()
    if not 0.5 < is_usual.mean() < 1:
        return False
    # With few claimants it could be a cover that they all hold, or count other perils' claims too.
    if has_claim[sample][~is_usual].mean() < _MANY_CLAIMANTS and not _OF_CLAIMS.search(snake_case(column.name)):
        return False
    return bool((column.cells.take(np.flatnonzero(has_claim)).text == usual).to_numpy().mean() < _FEW_EXCEPTIONS)


def _claim_number(claims: RawTable) -> Column | None:
    return next((column for column in claims.columns if _CLAIM_ID.search(snake_case(column.name))), None)


def _is_copy(rows: pl.DataFrame) -> Mask:
    return ~rows.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()


def _dates_named(table: RawTable, pattern: re.Pattern[str]) -> list[Column]:
    names = ((column, snake_case(column.name)) for column in table.columns)
    named = [column for column, name in names if pattern.search(name) and not _OF_SOMETHING_ELSE.search(name)]
    return list(filter(_holds_dates, named))


def _holds_dates(column: Column) -> bool:
    return not column.gaps.all() and holds_dates(column)


def _only_one(columns: list[Column], option: str) -> str | None:
    if len(columns) > 1:
        raise TableError(f"Say which of {listing([column.name for column in columns])} is meant, with {option}.")
    return columns[0].name if columns else None
