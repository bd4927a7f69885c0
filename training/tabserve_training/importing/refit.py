"""An edited rating table as statements in the spec, and the project that fits the rest around them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tabserve.common.errors import TabserveError, listing
from tabserve.common.figures import plain
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import RateBook, Row
from tabserve.tariffs.edits.differences import are_same
from tabserve.tariffs.edits.origin import trained_source
from tabserve_training.data.statements import Statements
from tabserve_training.project.opening import open_named
from tabserve_training.project.preparing import with_recipe_of
from tabserve_training.project.project import Project, with_spec
from tabserve_training.project.stated.edits import Restatement, restated
from tabserve_training.project.stated.writing import with_restatement
from tabserve_training.project.writing import save_spec
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, SpecError


@dataclass(frozen=True)
class Refit:
    project: Project
    recipe: str
    seed: int
    path: Path
    restate: Callable[[str], str]
    """From the text of the spec to that with the edits."""

    def save(self) -> bool:
        """Into the spec as it is now, since training may have written a threshold. Returns whether it changed."""
        text = read_spec_text(self.path)
        if is_changed := self.restate(text) != text:
            save_spec(self.path, self.restate(text))
        return is_changed


def refit_of(store: Store, base: StoredModel, edited: RateBook, data: Path | None, note: str | None) -> Refit:
    """The edits are all that differs from the version that was trained, so those of a plain import count too."""
    source = trained_source(store, base)
    if source is None:
        raise TabserveError(
            f"Version {base.version} was edited from one that is gone, so its edits cannot be told from what was "
            "fitted. Name a trained version with --version."
        )
    trained = RateBook.of(source.manifest, source.bundle.tensors)
    assert trained is not None
    project = open_named(store, base.name, data, adopt_example=True)
    restatement = restated(trained, edited, project.statements)
    copied = copied_tables(trained, restatement, project.statements)
    path = store.folder(base.name) / SPEC_FILE
    restate = partial(with_restatement, spec=project.spec, restatement=restatement, unit=trained.tariff.unit, note=note)
    text = restate(project.text)
    try:
        project = with_spec(project, parse_spec(text, path), text, SpecLines())
    except SpecError as error:
        raise SpecError(f"The edits cannot be refitted, and the spec was not changed. {error}") from None

    notes = [] if restatement else [f"The file has no edit to version {source.version} that the spec lacks."]
    if not are_same(trained.tariff.base, edited.tariff.base):
        notes.append(
            f"The base was edited, to {plain(edited.tariff.base)}. That is not kept, since a refit balances the base. "
            "A loading belongs in a policy."
        )
    cautions = list(project.cautions)
    if copied:
        # A statement is the same in every fold, so one that was fitted has seen the held-out rows.
        cautions.append(
            f"The spec now holds cells or groups of {listing(copied)} that version {source.version} learned. On rows "
            "that it was trained on, they flatter the held-out scores. For a fair figure, run 'tabserve evaluate' on "
            "later rows."
        )
    project = replace(project, warnings=notes, cautions=cautions)
    project, recipe = with_recipe_of(store, project, source)
    return Refit(project, recipe, source.manifest.training.seed, path, restate)


def copied_tables(trained: RateBook, restatement: Restatement, stated: Statements) -> list[str]:
    """The tables whose fitted cells, or whose groups of levels, become statements although nobody chose them."""
    crossed = {frozenset(row.input.name for row in cell.rows) for cell in restatement.fixed if len(cell.rows) == 2}
    groups = {frozenset(row.words) for cell in restatement.fixed for row in cell.rows}
    groups |= {frozenset(words) for _, own in restatement.groups for words in own}

    def is_copied(row: Row) -> bool:
        is_learned = len(row.words) > 1 and not any(own.holds(row) for own in stated.rows_of(row.input.name))
        return is_learned and not row.input.source.ordered and frozenset(row.words) in groups

    return [
        page.name
        for page in trained.pages
        if {each.name for each in page.inputs} in crossed or (len(page.rows) == 1 and any(map(is_copied, page.rows[0])))
    ]
