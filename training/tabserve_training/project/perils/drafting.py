"""Inferring the spec of policies that come with their claims."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from tabserve.tables.options import TableError
from tabserve_training.data.claims.joining import Join
from tabserve_training.data.claims.terms import holds_years
from tabserve_training.data.columns import RawTable
from tabserve_training.data.date_columns import holds_dates
from tabserve_training.inference.claims import records_claims, year_column
from tabserve_training.inference.overrides import named_columns
from tabserve_training.inference.target.exposure import is_named_as_exposure
from tabserve_training.project.drafting import draft_with_statements
from tabserve_training.project.perils.tables import EXPOSURE, POLICY_YEAR, with_costs
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, TableSpec


def draft_book(
    join: Join, claims: ClaimsSpec, amount: str, overrides: Overrides, location: TableSpec
) -> tuple[Spec, RawTable, list[str]]:
    """The spec, the table that it describes, and notes."""
    policies = join.policies
    typed = named_columns(policies, [*overrides.number, *overrides.category, *overrides.use])
    controls = named_columns(policies, [name for name in overrides.control if policies.find(name)])
    has_dates = join.terms is not None and not join.terms.are_years
    period = _period(policies, claims, controls, typed | named_columns(policies, overrides.ignore), has_dates)
    has_exposure = overrides.exposure or any(map(is_named_as_exposure, policies.columns))
    works_out_exposure = has_dates and bool(claims.end) and not has_exposure
    table = with_costs(join, amount, [period or "", *[EXPOSURE] * works_out_exposure])

    causes = _not_inputs(join, claims, table, amount)
    spoken_for = typed | controls | named_columns(table, list(filter(None, [period, overrides.id, overrides.exposure])))
    causes = {name: cause for name, cause in causes.items() if name not in spoken_for}
    # Other dates, such as a birth, count as their distance from the start.
    start = table.require("column", claims.start).name if has_dates and claims.start else None
    others = [column for column in table.columns if column.name not in causes and column.name != start]
    is_measured_from = start in causes and any(holds_dates(column) for column in others if not column.gaps.all())
    if is_measured_from:
        del causes[start or ""]
    choices = replace(
        overrides,
        target=amount,
        family="tweedie",
        ignore=[*overrides.ignore, *causes],
        control=[*overrides.control, *filter(None, [period])],
        time=start if is_measured_from else None,
        shuffle=not is_measured_from,
    )
    if works_out_exposure:
        choices = replace(choices, exposure=EXPOSURE, exposure_unit="years")
    spec, notes = draft_with_statements(table, choices, location)
    fields = {
        name: field.model_copy(update={"description": causes[field.column]})
        if field.column in causes and field.role == "ignored"
        else field
        for name, field in spec.fields.items()
    }
    if spec.table.group in {key.in_policies.name for key in join.keys}:  # the join knows those groups already
        spec = spec.model_copy(update={"table": spec.table.model_copy(update={"group": None})})
    if not spec.exposure:
        notes.append("The policies have no exposure and no end date, so each row counts as one year. See --exposure.")
    return spec.model_copy(update={"claims": claims, "fields": fields, "title": "Risk premium"}), table, notes


def _period(policies: RawTable, claims: ClaimsSpec, controls: set[str], taken: set[str], has_dates: bool) -> str | None:
    """The control that keeps inflation, and claims that are still to come, out of the factors."""
    for name in controls:
        column = policies.require("column", name)
        if holds_years(column) or holds_dates(column):
            return None
    year = year_column(policies) if has_dates else claims.start
    if year and policies.require("column", year).name not in taken:
        return year
    return POLICY_YEAR if has_dates and not policies.find(POLICY_YEAR) else None


def _not_inputs(join: Join, claims: ClaimsSpec, table: RawTable, amount: str) -> dict[str, str]:
    causes = {}
    has_claim = join.costs > 0
    for column in table.columns:
        with suppress(TableError):  # an unreadable column is reported only if it is used
            if column.name != amount and records_claims(column, has_claim):
                causes[column.name] = "it tells which policies had a claim, which no quote can know"
    causes |= {key.in_policies.name: "a key of the claims" for key in join.keys}
    if claims.start and not (join.terms and join.terms.are_years):
        causes[table.require("column", claims.start).name] = "the start of cover"
    if claims.end:
        causes[table.require("column", claims.end).name] = "the end of cover, which a claim can bring forward"
    return causes
