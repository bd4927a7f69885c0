"""The model under review: its table, read once, and the project that any text of its spec makes of that."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomlkit

from tabserve.common.errors import TabserveError, listing
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import LEARNER, RateBook
from tabserve.tariffs.edits.origin import trained_source
from tabserve_training.project.preparing import prepared
from tabserve_training.project.project import Project, with_spec
from tabserve_training.project.sources import spec_path
from tabserve_training.project.stated.reading import has_statements
from tabserve_training.recipes import resolve_recipe
from tabserve_training.review.origins import Origin, OwnTable, PartOfPremium
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.reading import load_spec, parse_spec, read_spec_text
from tabserve_training.spec.recipes import DEFAULT, Recipe
from tabserve_training.spec.spec import SPEC_FILE, Spec

SEED = 0
"""That of `tabserve train NAME`."""
_NO_PART_OF_THE_DATASET: Any = {
    "rating": True,
    "recipes": True,
    "fields": {"__all__": {"bands", "groups", "keep", "note"}},
}


class _RememberingStore(Store):
    """Each change looks at stored versions. They never change, and one of many levels takes long to load."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._load = lru_cache(4)(super().load)

    def load(self, name: str, version: int | None = None) -> StoredModel:
        version = version or self.current(name)
        return self._load(name, version) if version else super().load(name)


class Subject:
    def __init__(self, store: Store, name: str, data: Path | None = None) -> None:
        self.store, self.name, self.data = _RememberingStore(store.root), name, data
        self.path = spec_path(store, name, adopt_example=False)
        self.on_disk = read_spec_text(self.path)
        spec = parse_spec(self.on_disk, self.path)
        if spec.claims and not spec.part:
            raise TabserveError(f"'{name}' adds up its parts. Review one of those: {listing(_parts_of(store, name))}.")
        if not store.versions(name):
            raise TabserveError(f"'{name}' has no version to review. Train one first: tabserve train {name}")
        self._recipe = self._recipe_of(self.newest())
        self.origin: Origin
        if spec.part:
            self._require_tables(spec)
            self.origin = PartOfPremium(store, self.path, spec, self.on_disk, data)
        else:
            self.origin = OwnTable(name, self.path, spec, self.on_disk, data)
        self._last = self.origin.first
        self.text = self._last.text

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
            project = self.origin.read_as(spec, text)
        self._last = with_spec(project, spec, text, SpecLines())
        project, recipe = prepared(self.store, self._last, None)
        return project, resolve_recipe(recipe, project.spec.recipes, project.dataset.rows)

    def _require_tables(self, spec: Spec) -> None:
        """A blend would be shown by its answers to the policies' file, which may not hold a part's exposure."""
        newest = self.newest()
        if self._recipe not in (LEARNER, *spec.recipes) or not RateBook.of(newest.manifest, newest.bundle.tensors):
            raise TabserveError(
                f"A part is reviewed as a rating table, and '{self.name}' is a blend or only a mean. "
                f"Train one first: tabserve train {self.name} --recipe rating"
            )

    def _recipe_of(self, model: StoredModel) -> str:
        source = trained_source(self.store, model)
        return source.manifest.training.recipe if source else DEFAULT

    def _with_default_recipe(self, text: str, spec: Spec) -> str:
        """Otherwise the next training would go back to a blend."""
        with suppress(TabserveError):  # an imported version has no recipe, and a spec may have lost one
            resolve_recipe(self._recipe, spec.recipes, self.origin.table.rows)
            document: Any = tomlkit.parse(text)
            recipes = document.setdefault("recipes", tomlkit.table(is_super_table=True))
            is_own = self._recipe in recipes
            recipes[DEFAULT] = recipes[self._recipe].unwrap() if is_own else {"extends": self._recipe}
            return tomlkit.dumps(document)
        return text


def _parts_of(store: Store, whole: str) -> list[str]:
    paths = (store.folder(name) / SPEC_FILE for name in store.names() if name.startswith(f"{whole}-"))
    parts = {path.parent.name: load_spec(path).part for path in paths if path.exists()}
    return [name for name, part in parts.items() if part and part.of == whole]
