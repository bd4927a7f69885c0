"""The model under review: its table, read once, and the project that any text of its spec makes of that."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel
from tabserve.tariffs.edits.origin import trained_source
from tabserve_training.data.counts import written_out
from tabserve_training.data.filtering import filtered
from tabserve_training.inference.leaks import leak_notes
from tabserve_training.project.amending import amended
from tabserve_training.project.preparing import prepared
from tabserve_training.project.project import Project, checked_dataset, make_project, with_spec
from tabserve_training.project.sources import spec_path, spec_table
from tabserve_training.project.stated.reading import has_statements
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.recipes import DEFAULT, Recipe
from tabserve_training.spec.spec import Spec

SEED = 0
"""That of `tabserve train NAME`."""
_NO_PART_OF_THE_DATASET: Any = {"rating": True, "fields": {"__all__": {"bands", "groups", "keep", "note"}}}


class Subject:
    def __init__(self, store: Store, name: str, data: Path | None = None) -> None:
        self.store, self.name, self.data = store, name, data
        self.path = spec_path(store, name, adopt_example=False)
        self.on_disk = read_spec_text(self.path)
        spec = parse_spec(self.on_disk, self.path)
        if spec.claims or spec.part:
            raise TabserveError(f"'{name}' belongs to a premium by peril, which cannot be reviewed. Edit {self.path}.")
        if not store.versions(name):
            raise TabserveError(f"'{name}' has no version to review. Train one first: tabserve train {name}")
        self._recipe = self._recipe_of(self.newest())
        self.source = spec_table(spec, self.path.parent, data, None)
        self.table = written_out(filtered(self.source.load(), spec.table.where), spec.table.count)
        self.text, _ = amended(self.on_disk, self.path, self.table, None, None)
        self._last = make_project(name, self.text, self.path, self.table, self.source.is_own, [], self.source.reopen)

    def newest(self) -> StoredModel:
        return self.store.load(self.name, max(self.store.versions(self.name)))

    def live(self) -> StoredModel | None:
        return self.store.load(self.name) if self.store.current(self.name) else None

    def project(self, text: str) -> tuple[Project, Recipe]:
        """As `tabserve train NAME` would have them. The project's text is what saving writes."""
        spec = parse_spec(text, self.path)
        if self._recipe != DEFAULT and DEFAULT not in spec.recipes and not has_statements(spec):
            text = self._with_default_recipe(text, spec)
            spec = parse_spec(text, self.path)
        project = self._last
        if spec.model_dump(exclude=_NO_PART_OF_THE_DATASET) != project.spec.model_dump(exclude=_NO_PART_OF_THE_DATASET):
            dataset = checked_dataset(spec, self.table)
            project = replace(project, dataset=dataset, cautions=leak_notes(dataset))
        self._last = with_spec(project, spec, text, SpecLines())
        project, recipe = prepared(self.store, self._last, None)
        return project, resolve_recipe(recipe, project.spec.recipes, project.dataset.rows)

    def _recipe_of(self, model: StoredModel) -> str:
        source = trained_source(self.store, model)
        return source.manifest.training.recipe if source else DEFAULT

    def _with_default_recipe(self, text: str, spec: Spec) -> str:
        """Otherwise the next training would go back to a blend."""
        with suppress(TabserveError):  # an imported version has no recipe, and a spec may have lost one
            resolve_recipe(self._recipe, spec.recipes, self.table.rows)
            document: Any = tomlkit.parse(text)
            recipes = document.setdefault("recipes", tomlkit.table(is_super_table=True))
            is_own = self._recipe in recipes
            recipes[DEFAULT] = recipes[self._recipe].unwrap() if is_own else {"extends": self._recipe}
            return tomlkit.dumps(document)
        return text
