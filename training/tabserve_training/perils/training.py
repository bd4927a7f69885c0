"""From a book to a stored version of its premium."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabserve.changes import against_live, describe_versions
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.common.notes import Concern, Note, Topic
from tabserve.common.summary_table import SummaryTable
from tabserve.policy.file import FILE_NAME, PolicyFile
from tabserve.store import publishing
from tabserve.store.folder import Store
from tabserve.store.policies import StoredPolicy
from tabserve.tariffs.book import LEARNER
from tabserve.tariffs.edits.origin import trained_source
from tabserve_training.assessment.movement import movement_notes, output_movement
from tabserve_training.data.claims.window import refuse_cover_without_claims
from tabserve_training.data.statements import Statements
from tabserve_training.perils.policy_file import policy_text, refuse_taken_names
from tabserve_training.perils.report import Premium
from tabserve_training.perils.results import MEAN, PartResult, PerilResult
from tabserve_training.project.maturity import refuse_a_young_period
from tabserve_training.project.perils.book import Book
from tabserve_training.project.perils.parts import MEASURES, Part
from tabserve_training.project.preparing import Request, prepared
from tabserve_training.project.project import Project
from tabserve_training.project.stated.inputs import Inputs
from tabserve_training.spec.claims import RISK_PREMIUM
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import SPEC_FILE
from tabserve_training.training import Announce, evaluate_recipe, store_version

_OF_PARTS = Topic(
    Concern.CAUTION, "Edits or stated choices are not kept in", ". The report says which, and how to keep them."
)


@dataclass(frozen=True)
class NewPremium:
    number: int
    premium: Premium
    notes: list[str]
    movement: list[SummaryTable]


class PremiumTraining:
    def __init__(self, store: Store, book: Book, request: Request) -> None:
        """Raises whatever can be known before anything is fitted."""
        self._store, self._book, self._request = store, book, request
        self._name = book.project.name
        refuse_taken_names(book.project.dataset.fields, book.ledger.perils)
        self._policy_text()
        refuse_cover_without_claims(book.join, book.project.dataset, book.has_exposure_from_dates)
        _refuse_a_young_period(book)
        self._parts = [Part(book, peril, measure) for peril in book.ledger.perils for measure in MEASURES]
        recipe = request.recipe or self._last_recipe()
        self._projects = [self._prepared(part, recipe) for part in self._parts]
        of_parts = [
            _OF_PARTS.note(f"{project.name}: {warning}", project.name)
            for project, _ in self._projects
            for warning in project.warnings
        ]
        self.warnings = [*book.project.warnings, *of_parts]

    def run(self, progress: Announce) -> NewPremium:
        """The parts go live at once, since only a version of the policy that pins them answers for the premium."""
        store, parts = self._store, []
        for done, (project, recipe) in enumerate(self._projects):
            parts.append(self._trained(project, recipe, partial(self._announce, progress, done)))
        results = [
            PerilResult(peril, frequency, severity)
            for peril, frequency, severity in zip(self._book.ledger.perils, parts[::2], parts[1::2], strict=True)
        ]
        premium = Premium(self._book, results)
        text, notes = self._policy_text()
        for part in parts:
            store.promote(part.name, part.version.number, force=True)
        atomic.replace(store.folder(self._name) / FILE_NAME, text.encode())
        try:
            draft = publishing.drafted(store, self._name)
        except TabserveError as error:
            advice = f"The parts are trained. Correct that, and run: tabserve publish {self._name}"
            raise TabserveError(f"{error}\n{advice}") from None
        moved, changes = self._against_live(draft)
        notes = [*self._book.project.all_notes, *self.warnings, *notes, *premium.notes, *movement_notes(moved)]
        policy = publishing.stored(store, draft, report=premium.page(moved, [*notes, *changes]))
        return NewPremium(policy.version, premium, notes, moved)

    def _announce(self, progress: Announce, done: int, stage: str, share: float) -> None:
        progress(f"{self._parts[done].name}: {stage}", (done + share) / len(self._parts))

    def _policy_text(self) -> tuple[str, list[str]]:
        path = self._store.folder(self._name) / FILE_NAME
        text = PolicyFile(path.read_bytes(), str(path)).text if path.exists() else None
        return policy_text(text, self._name, self._book.project.spec.title or self._name, self._book.ledger.perils)

    def _last_recipe(self) -> str | None:
        """So that a tariff stays one."""
        for part in self._parts:
            with suppress(TabserveError):  # it may be new
                source = trained_source(self._store, self._store.load(part.name))
                recipe = source.manifest.training.recipe if source else MEAN
                if recipe in (LEARNER, *self._book.project.spec.recipes):
                    return recipe
        return None

    def _prepared(self, part: Part, recipe: str | None) -> tuple[Project, str]:
        store, request = self._store, self._request
        store.check_writable(part.name)
        project = part.project(part.spec_text(store), part.path(store))
        recipes = self._book.project.spec.recipes | project.spec.recipes
        project = replace(project, spec=project.spec.model_copy(update={"recipes": recipes}))
        toward = None
        if request.toward is not None:
            toward = dict(store.load_predictor(self._name, request.toward).uses).get(part.name)
            if toward is None:  # a new peril
                return prepared(store, project, recipe or LEARNER)
        return prepared(store, project, recipe, toward, request.max_change)

    def _trained(self, project: Project, recipe: str, progress: Announce) -> PartResult:
        evaluated = evaluate_recipe(project, recipe, self._request.seed, progress)
        is_stated = project.statements.holds_cells or any(field.keep for field in project.spec.fields.values())
        if not (evaluated.evaluation.beats_constant or is_stated):
            evaluated = evaluate_recipe(_without_inputs(project), MEAN, self._request.seed, progress)
        self._store.add_file(project.name, SPEC_FILE, project.text.encode())
        return PartResult.of(evaluated, store_version(self._store, evaluated, progress))

    def _against_live(self, draft: StoredPolicy) -> tuple[list[SummaryTable], list[Note]]:
        try:
            live = self._store.load_predictor(self._name)
        except TabserveError:  # there may be no live version, or no sound one
            return [], []
        moved = output_movement(live, draft, RISK_PREMIUM, self._book.project.reopen())
        return moved, against_live(live.version, describe_versions(live, draft))


def _refuse_a_young_period(book: Book) -> None:
    """The count shows a shortfall sooner, and the cost one that is in the claims' size."""
    dataset = book.project.dataset
    counts = np.sum([book.counts(peril) for peril in book.ledger.perils], axis=0)
    of_counts = dataset.target.model_copy(update={"column": "claims", "family": "poisson", "cap": None})
    refuse_a_young_period(replace(dataset, y=counts, target=of_counts))
    refuse_a_young_period(dataset)


def _without_inputs(project: Project) -> Project:
    """With the recipe of a rating table that has only its base."""
    names = Inputs(project.spec, project.dataset).all_names
    spec = project.spec.model_copy(update={"recipes": {MEAN: Recipe.model_validate({"extends": LEARNER})}})
    dataset = replace(project.dataset, open_to_guess={})
    return replace(project, spec=spec, dataset=dataset, statements=Statements(left_out=names))
