"""What a project needs besides its spec before it is trained: a recipe, any version to start from, and warnings."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from tabserve.common.errors import TabserveError, listing
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import LEARNER
from tabserve.tariffs.edits.origin import edited_versions, trained_source
from tabserve.tariffs.versions import rating_version
from tabserve_training.evaluation.fingerprint import row_identities, share_seen
from tabserve_training.project.maturity import refuse_a_young_period
from tabserve_training.project.project import Project
from tabserve_training.project.stated.edits import are_stated
from tabserve_training.project.stated.inputs import Inputs
from tabserve_training.project.stated.toward import starting_from
from tabserve_training.recipes import is_rating_table, resolve_recipe
from tabserve_training.spec.recipes import DEFAULT, Recipe


@dataclass(frozen=True)
class Request:
    """What the user asked of a training by peril."""

    recipe: str | None = None
    seed: int = 0
    toward: int | None = None
    """A version of the premium, whose parts the new ones start from."""
    max_change: float | None = None


def prepared(
    store: Store, project: Project, recipe: str | None, toward: int | None = None, max_change: float | None = None
) -> tuple[Project, str]:
    """Also gives the recipe's name. Without one, whatever is stated of a rating table asks for a rating table."""
    if max_change is not None and toward is None:
        raise TabserveError("--max-change bounds the move from an earlier version: name that with --toward VERSION.")
    earlier = None if toward is None else store.load(project.name, toward)
    if earlier:
        options = ("--toward", str(toward), *(("--max-change", f"{max_change:g}") if max_change is not None else ()))
        project = replace(_starting_from(earlier, max_change, project), options=options)
    if recipe is None and project.statements:
        version = toward or rating_version(store, project.name)
        project, recipe = with_recipe_of(store, project, store.load(project.name, version) if version else None)
    name = recipe or DEFAULT
    chosen = resolve_recipe(name, project.spec.recipes, project.dataset.rows)
    if earlier and not is_rating_table(chosen):
        raise TabserveError(f"--toward gives a rating table, which the recipe '{name}' is not.")

    if not project.spec.part:  # the whole is checked, since one of many parts could fall short by chance
        refuse_a_young_period(project.dataset)
    warnings = [
        *_unfollowed(project, name, chosen),
        *_edits_left_behind(store, project, toward),
        *_rows_left_behind(store, project),
    ]
    return replace(project, warnings=warnings), name


def with_live_recipe(store: Store, project: Project) -> tuple[Project, str]:
    if store.current(project.name) is None:
        return project, LEARNER if project.statements else DEFAULT
    return with_recipe_of(store, project, store.load(project.name))


def with_recipe_of(store: Store, project: Project, model: StoredModel | None) -> tuple[Project, str]:
    """That of a rating table, which has a scorecard's scale. One that the spec lacks is taken from the version."""
    source = model and trained_source(store, model)
    if source is None:
        return project, LEARNER
    training = source.manifest.training
    recipes = {} if training.recipe == LEARNER else {training.recipe: Recipe.model_validate(training.settings)}
    spec = project.spec.model_copy(update={"recipes": recipes | project.spec.recipes})
    return replace(project, spec=spec), training.recipe


def _starting_from(earlier: StoredModel, max_change: float | None, project: Project) -> Project:
    dataset, manifest = project.dataset, earlier.manifest
    statements = starting_from(earlier, max_change, project.statements, dataset, Inputs(project.spec, dataset))
    has_seen = manifest.fingerprint and share_seen(manifest.fingerprint, row_identities(dataset))
    caution = (
        f"Version {earlier.version} was fitted to rows of this table, so the held-out scores flatter a model that "
        "starts from it. For a fair figure, run 'tabserve evaluate' on later rows."
    )
    cautions = [caution] if has_seen or manifest.table.sha256 == project.table.sha256 else []
    return replace(project, statements=statements, cautions=[*project.cautions, *cautions])


def _unfollowed(project: Project, name: str, recipe: Recipe) -> list[str]:
    warnings = []
    monotone = [field.column for field in project.dataset.inputs if field.monotone]
    if monotone and not recipe.keep_monotone:
        warnings.append(
            f"The recipe '{name}' has keep_monotone = false, so this version is not monotone in {listing(monotone)}."
        )
    if project.statements and not is_rating_table(recipe):
        warnings.append(
            f"The recipe '{name}' is no rating table, so this version does not have the spec's bands, groups, "
            "two-way tables or fixed cells."
        )
    return warnings


def _rows_left_behind(store: Store, project: Project) -> list[str]:
    """`--data` does not change the spec, so the next training goes back to the older table."""
    if project.spec.part or not project.is_on_own_table:
        return []
    with suppress(TabserveError):  # there may be no live version, or no sound one
        live, own = store.load(project.name).manifest.table, project.table
        if live.sha256 != own.sha256 and live.rows > own.rows:
            return [
                f"The live version learned from a table of {live.rows:,} rows, and the spec's has {own.rows:,}. "
                "To keep to the longer one, pass it with --data, or make it the spec's path."
            ]
    return []


def _edits_left_behind(store: Store, project: Project, toward: int | None) -> list[str]:
    for edited, file in edited_versions(store, project.name):
        source = trained_source(store, edited)
        if edited.version != toward and not (source and are_stated(source, edited, project.statements)):
            return [
                f"Version {edited.version} comes from the edited table '{file}'. The new version will not have those "
                f"edits. To keep them in every training:\ntabserve import {project.name} '{file}' --refit"
            ]
    return []
