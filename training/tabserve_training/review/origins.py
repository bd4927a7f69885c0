"""Where a reviewed model's rows come from: a table of its own, or the policies and claims of a premium by peril."""

from __future__ import annotations

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.readers.source import Source
from tabserve_training.data.columns import checksum
from tabserve_training.data.counts import written_out
from tabserve_training.data.filtering import filtered
from tabserve_training.inference.constraints import Keys
from tabserve_training.inference.leaks import leak_notes
from tabserve_training.project.amending import amended
from tabserve_training.project.perils.opening import open_part
from tabserve_training.project.perils.parts import Part
from tabserve_training.project.project import Project, checked_dataset, make_project
from tabserve_training.project.sources import own_table, spec_table
from tabserve_training.spec.reading import read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, Spec


class OwnTable:
    def __init__(self, name: str, path: Path, spec: Spec, text: str, data: Path | None) -> None:
        self._path, self._data = path, data
        self._source = source = spec_table(spec, path.parent, data, None)
        self.table = written_out(filtered(source.load(), spec.table.where), spec.table.count)
        text, _ = amended(text, path, self.table, None, None)
        self.first = make_project(name, text, path, self.table, source.is_own, [], source.reopen)
        assert self.first.dataset.table_rows is not None
        self.table_rows = self.first.dataset.table_rows

    def read_as(self, spec: Spec, text: str) -> Project:
        """With the dataset that this spec makes of the rows."""
        dataset = checked_dataset(spec, self.table)
        return replace(self.first, dataset=dataset, cautions=leak_notes(dataset))

    def check_keys(self, field: str, keys: Keys) -> None:
        """Its spec may state anything."""

    def changed_file(self) -> str | None:
        source = Source.from_path(self._data) if self._data else own_table(self._source.spec.table, self._path.parent)
        return None if checksum(source) == self.table.sha256 else "The table"


class PartOfPremium:
    def __init__(self, store: Store, path: Path, spec: Spec, text: str, data: Path | None) -> None:
        self._store, self._path, self._spec = store, path, spec
        self._part = open_part(store, spec, data)
        self._whole_path = store.folder(self._part.book.project.name) / SPEC_FILE
        self._whole_text = read_spec_text(self._whole_path)
        self.table = self._part.table(spec)
        self.first = self.read_as(spec, text)
        self.table_rows = np.arange(self.table.rows)

    def read_as(self, spec: Spec, text: str) -> Project:
        return replace(self._part.project(text, self._path), name=self._path.parent.name)

    def check_keys(self, field: str, keys: Keys) -> None:
        """A part's spec can add to the whole's, but can take nothing out of it."""
        where = f"for all the parts, in {self._whole_path}"
        if keys.get("role") == "protected":
            raise TabserveError(f"The other parts would still price by '{field}'. Protect it {where}.")
        inherited = tomllib.loads(self._whole_text)["fields"].get(field, {})
        for key, value in keys.items():
            if value is None and key in inherited:
                raise TabserveError(f"'{field}' has its {key} stated {where}. Change it there.")

    def changed_file(self) -> str | None:
        if read_spec_text(self._whole_path) != self._whole_text:
            return str(self._whole_path)
        is_same = _checksums(open_part(self._store, self._spec, None)) == _checksums(self._part)
        return None if is_same else "The table of policies or of claims"


def _checksums(part: Part) -> tuple[str, str]:
    return part.book.join.policies.sha256, part.book.join.claims.sha256


Origin = OwnTable | PartOfPremium
