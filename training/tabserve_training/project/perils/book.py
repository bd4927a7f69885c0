"""A book: policies with their claims, reconciled and ready to be priced by peril."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.notes import Concern, Topic, as_notes
from tabserve.formulas import Formula, FormulaError
from tabserve_training.data.claims.joining import Join
from tabserve_training.data.claims.ledger import Ledger
from tabserve_training.data.claims.perils import Peril
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.experience_periods import in_years
from tabserve_training.data.groups import merged
from tabserve_training.project.project import Project
from tabserve_training.selection.information import FEW_EVENTS
from tabserve_training.spec.spec import SpecError

_UNHELD = Topic(
    Concern.QUESTION,
    "Question: is the cover held? There is no claim for",
    ". The report says what to write under [claims.cover].",
)


@dataclass(frozen=True)
class Book:
    project: Project
    """Of the policies, whose outcome is each row's cost."""
    table: RawTable
    join: Join
    ledger: Ledger

    @classmethod
    def of(cls, project: Project, table: RawTable, join: Join) -> Book:
        spec = project.spec.claims
        dataset = for_pricing(project.dataset, join)
        assert spec is not None and dataset.table_rows is not None
        ledger = Ledger.of(join, spec, dataset.table_rows)
        ledger.refuse_material_gaps()
        for peril in ledger.perils:
            _check_cover(peril, dataset)
        costs = np.sum([ledger.costs(peril) for peril in ledger.perils], axis=0)
        project = replace(project, dataset=replace(dataset, y=costs, recorded_y=None))
        book = cls(project, table, join, ledger)
        warnings: list[str] = [
            *as_notes(ledger.gaps(), Concern.LEFT_OUT),
            *(question for peril in ledger.perils for question in book._unheld(peril)),
        ]
        return replace(book, project=replace(project, notes=[*project.notes, *ledger.notes], warnings=warnings))

    @property
    def has_exposure_from_dates(self) -> bool:
        spec = self.project.spec
        return spec.exposure is not None and self.join.policies.find(spec.column_of(spec.exposure)) is None

    def counts(self, peril: Peril) -> np.ndarray:
        """Of each row's claims."""
        rows = self.ledger.rows[self.ledger.counted(peril)]
        return np.bincount(rows, minlength=self.project.dataset.rows).astype(float)

    def _unheld(self, peril: Peril) -> Iterator[str]:
        """A level without any claim of a peril may not hold it, and would be charged a little for it all the same."""
        dataset, holders = self.project.dataset, self.ledger.holders[peril.name]
        counts, years = self.counts(peril)[holders], dataset.years[holders]
        for field, values in zip(dataset.inputs, dataset.values[holders].T, strict=True):
            if field.type not in ("flag", "category") or field.many_levels or not peril.name:
                continue
            levels = np.nan_to_num(values + 1).astype(int)  # a gap is 0
            expected = np.bincount(levels, years) * counts.sum() / years.sum()
            expected[(np.bincount(levels, counts) > 0) | (np.arange(len(expected)) == 0)] = 0
            if expected.max() >= 2 * FEW_EVENTS:
                level = field.show(float(expected.argmax() - 1))
                holds = f'{field.name} != "{level}"' if field.type == "category" else "not " * bool(level) + field.name
                question = (
                    f"Question: no policy whose '{field.column}' is {level} has a claim for '{peril.title}', where "
                    f"{expected.max():,.0f} would be usual. If they do not hold that cover, write in the spec, under "
                    f"[claims.cover]: {peril.name} = '{holds}'"
                )
                yield _UNHELD.note(question, f"'{peril.title}' where '{field.column}' is {level}")


def for_pricing(dataset: Dataset, join: Join) -> Dataset:
    """Policies are held out whole and at random, and every part accepts all of them."""
    rows = dataset.table_rows
    assert rows is not None
    owners = np.unique(join.owners[rows], return_inverse=True)[1]
    groups = dataset.groups
    if owners.max() + 1 < len(owners):
        groups = owners if groups is None else merged(owners, groups)
    periods = dataset.periods if dataset.periods and dataset.periods.is_control else None
    if periods and join.terms and not join.terms.are_years:
        terms = join.terms.take(rows).closed().within(*join.window)
        middles = in_years((terms.starts + terms.ends) / 2)
        years = np.bincount(periods.of_rows, dataset.years)
        periods = replace(periods, times=np.bincount(periods.of_rows, dataset.years * middles) / years)
    open_to_guess = {name: set(keys) - {"optional"} for name, keys in dataset.open_to_guess.items()}
    undated = dataset.with_changes({field.name: {"date_parts": ()} for field in dataset.inputs if field.is_event})
    return replace(undated, groups=groups, periods=periods, timeline=None, open_to_guess=open_to_guess)


def _check_cover(peril: Peril, dataset: Dataset) -> None:
    """Every quote must be able to tell it."""
    if peril.cover is None:
        return
    unread = [field for field in dataset.fields if field.role not in ("input", "protected")]
    barred = {field.name: "not an input (make it one, with flat = true if it is no rating factor)" for field in unread}
    try:
        Formula.parse(peril.cover, dataset.fields, barred)
    except FormulaError as error:
        raise SpecError(f"The cover of '{peril.title}' is invalid. {error}") from None
