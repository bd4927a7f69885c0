"""What is said of a training that has ended: in brief, or all of it as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tabserve.changes import against_live
from tabserve.cli.briefing import TRAIN_LINES, Briefing, clipped, height
from tabserve.cli.going_live import Candidate, Release
from tabserve.cli.output import show_json
from tabserve.common.errors import TabserveError
from tabserve.common.notes import Concern, Note, as_notes
from tabserve.common.summary_table import SummaryTable
from tabserve.families.base import Family
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.policy.file import FILE_NAME
from tabserve.store.bundle import REPORT
from tabserve.store.manifest import Evaluation

if TYPE_CHECKING:
    from tabserve_training.perils.training import NewPremium
    from tabserve_training.training import NewVersion

_ERROR_LINES = 4


@dataclass(frozen=True)
class Trained:
    candidate: Candidate
    verdict: str
    beats_constant: bool
    has_cautions: bool
    notes: Sequence[str]
    tables: Sequence[SummaryTable]
    figures: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def model(cls, candidate: Candidate, new: NewVersion, family: Family) -> Trained:
        manifest, evaluation = new.manifest, new.manifest.evaluation
        scores = scores_table({f"this model ({manifest.training.recipe})": evaluation}, family)
        verdict = f"{_headline(evaluation, family)} {evaluation.verdict}".lstrip()
        figures = manifest.model_dump(mode="json", include={"evaluation", "plan"})
        notes, tables = [*new.notes, *new.to_check], [scores, *new.movement[::-1]]
        return cls(candidate, verdict, evaluation.beats_constant, bool(evaluation.cautions), notes, tables, figures)

    @classmethod
    def premium(cls, candidate: Candidate, new: NewPremium) -> Trained:
        premium, name = new.premium, candidate.name
        policy = candidate.store.folder(name) / FILE_NAME
        loadings = Note(f"Add your loadings to {policy}, and run 'tabserve publish {name}'.", Concern.NEXT)
        tables = [premium.perils(), premium.walk(), premium.reconciliation(), *new.movement[::-1]]
        figures = {"parts": {part.name: part.version.number for part in premium.parts}}
        has_cautions = bool(premium.book.project.cautions)
        notes = [*new.notes, loadings]
        verdict = "The premium beats a constant. " * premium.beats_constant + premium.verdict
        return cls(candidate, verdict, premium.beats_constant, has_cautions, notes, tables, figures)

    def judged(self, promote: bool) -> Release:
        return self.candidate.judged(
            beats_constant=self.beats_constant, has_cautions=self.has_cautions, promote=promote
        )

    def tell(self, release: Release, *, as_json: bool) -> None:
        """Raises a refusal once the rest is said."""
        refusal = clipped(release.sentence, _ERROR_LINES)
        if as_json:
            show_json(self._as_json(release))
        else:
            self.briefing(release).show(TRAIN_LINES - release.is_refused * height(f"Error: {refusal}"))
        if release.is_refused:
            raise TabserveError(refusal)

    def briefing(self, release: Release) -> Briefing:
        candidate = self.candidate
        closing = [f"Stored version {candidate.version} of {candidate.name}. Its report is {self._report}"]
        closing += [] if release.is_refused else [release.sentence]
        notes = [Note(self.verdict, Concern.VERDICT), *self._notes(release), *as_notes(closing, Concern.NEXT)]
        return Briefing(notes, self.tables)

    @property
    def _report(self) -> str:
        return str(self.candidate.store.version_folder(self.candidate.name, self.candidate.version) / REPORT)

    def _notes(self, release: Release) -> list[Note]:
        changes = against_live(release.changes.live, release.changes.notes) if release.changes else []
        return as_notes(dict.fromkeys([*self.notes, *changes, *release.left_behind]))

    def _as_json(self, release: Release) -> dict[str, Any]:
        notes = sorted(self._notes(release), key=lambda note: note.concern)
        return {
            "model": self.candidate.name,
            "version": self.candidate.version,
            "verdict": self.verdict,
            "beats_constant": self.beats_constant,
            "is_live": release.is_live,
            "status": release.sentence,
            "report": self._report,
            "notes": [{"concern": note.concern.name.lower(), "text": note} for note in notes],
            "tables": [table.as_json() for table in self.tables],
            **self.figures,
        }


def scores_table(evaluations: dict[str, Evaluation], family: Family) -> SummaryTable:
    first = next(iter(evaluations.values()))
    metrics = _main_metrics(first, family)
    title = f"Held-out scores on {first.method} (± the {first.spread})"
    table = SummaryTable(title, "", ["", *map(METRIC_NAMES.__getitem__, metrics)])
    for label, scores in ({label: each.scores for label, each in evaluations.items()} | first.baselines).items():
        table.add(label, *(shown_score(metric, scores[metric].mean, scores[metric].sd) for metric in metrics))
    return table


def _main_metrics(evaluation: Evaluation, family: Family) -> list[str]:
    return [metric for metric in evaluation.scores if metric not in family.side_metrics]


def _headline(evaluation: Evaluation, family: Family) -> str:
    """The stored verdict says so itself where a constant is not beaten."""
    if not evaluation.beats_constant:
        return ""
    metrics = [metric for metric in _main_metrics(evaluation, family) if metric != evaluation.metric][:1]
    scores = "".join(
        f", with {METRIC_NAMES[each]} {shown_score(each, evaluation.scores[each].mean)}" for each in metrics
    )
    doubt = ", but see the first point below" if evaluation.cautions else ""
    return f"The model beats a constant answer on held-out rows{scores}{doubt}."
