"""One peril's frequency or severity, as a project. Its fields are the book's, so all parts accept the same rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tomlkit

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError, listing
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.store.folder import Store
from tabserve_training.data.claims.perils import Peril
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.experience_periods import as_stated
from tabserve_training.project.perils.book import Book, for_pricing
from tabserve_training.project.project import Project, checked_dataset, with_spec
from tabserve_training.spec.claims import Measure, PartSpec
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, Spec

MEASURES: tuple[Measure, ...] = ("frequency", "severity")
_PREAMBLE = """\
# One part of the premium that [part] names. All that its spec says holds here too.
# What you add holds for this part alone: a field's bands or direction, a cap, or fixed cells.

"""


@dataclass(frozen=True)
class Part:
    book: Book
    peril: Peril
    measure: Measure

    @classmethod
    def named_by(cls, book: Book, stated: PartSpec) -> Part:
        perils = {peril.name: peril for peril in book.ledger.perils}
        if stated.peril not in perils:
            raise TabserveError(f"'{stated.of}' no longer prices '{stated.peril}' alone, but {listing([*perils])}.")
        return cls(book, perils[stated.peril], stated.measure)

    @property
    def name(self) -> str:
        return part_name(self.book.project.name, self.peril.name, self.measure)

    def path(self, store: Store) -> Path:
        return store.folder(self.name) / SPEC_FILE

    def spec_text(self, store: Store) -> str:
        """Its own, or a first one."""
        path, whole = self.path(store), self.book.project.name
        stated = PartSpec(of=whole, peril=self.peril.name, measure=self.measure)
        if not path.exists() and not store.versions(self.name):
            title = " ".join([self.peril.title if self.peril.name else "claim", self.measure])
            sections = {"part": stated.model_dump(exclude_defaults=True), "target": {}, "fields": {}}
            return _PREAMBLE + tomlkit.dumps({"title": title[0].upper() + title[1:], **sections})
        text = read_spec_text(path) if path.exists() else None
        if text is None or parse_spec(text, path).part != stated:
            raise TabserveError(
                f"'{self.name}' would be a part of '{whole}', but is another model. Choose another --name."
            )
        return text

    def outcomes(self) -> tuple[Indices, Floats]:
        """Its rows among the book's, and their outcomes. A severity has a row for each claim."""
        ledger = self.book.ledger
        if self.measure == "frequency":
            rows = np.flatnonzero(ledger.holders[self.peril.name])
            return rows, self.book.counts(self.peril)[rows]
        paid = ledger.paid(self.peril)
        return ledger.rows[paid], ledger.amounts[paid]

    def table(self, spec: Spec) -> RawTable:
        """Its rows, as if a file held them."""
        rows, outcomes = self.outcomes()
        whole = self.book.project
        assert whole.dataset.table_rows is not None
        policies = self.book.table.without(whole.spec.target.column)
        return policies.take(whole.dataset.table_rows[rows]).with_column(spec.target.column, outcomes)

    def project(self, text: str, path: Path) -> Project:
        spec, whole = parse_spec(text, path), self.book.project
        book = whole.dataset
        if spec.fields != whole.spec.fields:
            as_whole = spec.model_copy(update={"target": whole.spec.target})
            book = for_pricing(checked_dataset(as_whole, self.book.table), self.book.join)
            book = replace(book, groups=whole.dataset.groups)
        dataset = self._dataset(spec, book)
        info = whole.table.model_copy(update={"rows": dataset.rows, "time": None})
        notes = [f"{dataset.rows:,} rows, for the {self.measure} of {listing(self.peril.labels)} in '{whole.name}'."]
        project = Project(self.name, spec, dataset, info, notes, whole.cautions, whole.reopen)
        return with_spec(project, spec, text, SpecLines(text))

    def _dataset(self, spec: Spec, book: Dataset) -> Dataset:
        stated = spec.target.model_dump(include={"column", "family", "cap", "unit", "description", "min"})
        target = Target(**stated, exposure=spec.exposure, offset=spec.offset)
        periods = as_stated(book.periods, spec.target)
        loading = self.book.ledger.loadings(self.peril)[MEASURES.index(self.measure)]
        asked = replace(book, target=target, periods=periods, loading=loading)
        if self.measure == "severity":
            asked = replace(asked, fields=[_of_one_claim(field, book.target) for field in book.fields], exposure=None)
            guessed = {name: keys for name, keys in book.open_to_guess.items() if name != book.target.offset}
            asked = replace(asked, open_to_guess=guessed)
        rows, outcomes = self.outcomes()
        dataset = replace(asked.take(rows), y=outcomes, book=asked, book_rows=rows)
        if self.measure == "severity" and book.groups is None:
            return replace(dataset, groups=rows)
        return dataset


def part_name(whole: str, peril: str, measure: Measure) -> str:
    return "-".join(filter(None, [whole, peril, measure]))


def _of_one_claim(field: Field, target: Target) -> Field:
    """The exposure and the offset multiply the frequency, and say nothing of a claim's size."""
    if field.name == target.exposure:
        return Field(name=field.name, column=field.column, type=field.type, role="ignored")
    return field.model_copy(update={"flat": True}) if field.name == target.offset else field
