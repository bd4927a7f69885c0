"""One review: its changes with undo and redo, and saving. The page keeps nothing, so a reload loses nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from typing import Any

from tabserve.common.errors import TabserveError
from tabserve.families.binary import POSITIVE, Binary
from tabserve_training.data.target.wording import class_name
from tabserve_training.review.background import Background
from tabserve_training.review.changes import Change, Step, TableChange
from tabserve_training.review.columns import Columns
from tabserve_training.review.field_edits import with_field_change
from tabserve_training.review.field_view import FieldView, Json, actual_in_words
from tabserve_training.review.impact import impact, tables_moved
from tabserve_training.review.messages import for_the_page
from tabserve_training.review.overview import (
    GOING_LIVE,
    Question,
    flattered,
    judged_questions,
    listed_columns,
    questions,
)
from tabserve_training.review.previews import Preview, stored_preview
from tabserve_training.review.saving import difference, promotion, train_saved, write_spec
from tabserve_training.review.states import States
from tabserve_training.review.subject import Subject
from tabserve_training.review.table_edits import with_table_change
from tabserve_training.spec.reading import read_spec_text
from tabserve_training.spec.spec import AUTO, SpecError


class Session:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._states = States(subject)
        self._columns = Columns(subject.origin.table, subject.origin.table_rows)
        self.background = Background(self._states.refitter, self._columns)
        self._lock = Lock()
        self._steps, self._position = [Step(subject.text)], 0
        self._opening = self._previous = self.state = self._states.of(subject.text)
        self._live_version = subject.live()
        self._live = self._live_preview()
        self._saving: dict[str, Any] | None = None
        self._saved_text = subject.text
        # These stand until the background has new ones, so that the list does not flicker.
        self._proxies: list[Question] = []
        self._judged: list[Question] = []
        self._is_closed = False
        self.revision = 0
        self.background.start(self.state, [])

    def change(self, revision: int, change: Change) -> None:
        with self._turn(revision):
            text, project, book = self._steps[self._position].text, self.state.project, self.state.preview.book
            if not isinstance(change, TableChange):
                step = with_field_change(text, project.spec, self._subject.origin, change)
            elif book:
                step = with_table_change(text, project, book, change)
            else:
                raise TabserveError("A blend has no tables. Train with --recipe rating to change bands and cells.")
            if step.text != text:
                self._go([*self._steps[: self._position + 1], step], self._position + 1)

    def move(self, revision: int, by: int) -> None:
        """Undo, or redo."""
        with self._turn(revision):
            if 0 <= self._position + by < len(self._steps):
                self._go(self._steps, self._position + by)

    def save(self, revision: int) -> None:
        """Returns once the spec is written. The overview tells how the training goes."""
        with self._turn(revision):
            write_spec(self._subject, self.state.project.text)
            self._saved_text = self._steps[self._position].text
            self._saving = {"stage": "Reading the table", "share": 0.0}
            Thread(target=self._train, daemon=True).start()

    def close(self) -> None:
        """Gives up any fit that is under way."""
        self._is_closed = True
        self.background.close()

    def difference(self) -> list[str]:
        return difference(self._subject, self.state.project.text)

    @property
    def has_changes(self) -> bool:
        return self._steps[self._position].text != self._saved_text

    def view(self) -> FieldView:
        state = self.state
        return FieldView(state.project, state.preview, self._live, self._columns)

    def overview(self) -> Json:
        with self._lock:
            is_busy = self.background.is_busy or self._is_training  # first, so that a last result is never missed
            project, preview, findings = self.state.project, self.state.preview, self.state.findings
            live, family = self._live_version, project.dataset.family
            if findings.misses is not None:
                self._proxies = findings.proxies
            if preview.judgement:
                self._judged = judged_questions(preview.judgement, is_refit=preview.book is not None)
            bars = [each.text for each in self._judged if each.topic == GOING_LIVE and preview.judgement]
            asked = [*self._judged, *questions(project, preview, live.manifest.plan if live else None), *self._proxies]
            asked += [Question("Training would stop", findings.failure)] if findings.failure else []
            asked += flattered(project.spec)
            return {
                "revision": self.revision,
                "is_busy": is_busy,
                "title": project.spec.title or project.name,
                "rows": project.dataset.rows,
                "answer": f"the chance of {class_name(family, POSITIVE)}"
                if isinstance(family, Binary)
                else "the prediction",
                "unit": preview.book and preview.book.tariff.unit,
                "base": preview.book and preview.book.tariff.base,
                "outcome": actual_in_words(family),
                "has_exposure": bool(project.spec.exposure or project.spec.table.weight),
                "live": live and live.version,
                "questions": asked,
                "bar_to_going_live": next(iter(bars), None),
                "columns": listed_columns(project, preview),
                "inputs": [each.name for each in preview.book.inputs] if preview.book else [],
                "misses": findings.misses,
                "impact": impact(preview, self._earlier()),
                "remarks": [*self._steps[self._position].remarks, *tables_moved(preview, self._previous.preview)],
                "done": [step.words for step in self._steps[1 : self._position + 1]],
                "undone": [step.words for step in self._steps[self._position + 1 :]],
                "has_changes": self.has_changes,
                "saving": self._saving,
            }

    @property
    def _is_training(self) -> bool:
        return self._saving is not None and "stage" in self._saving

    @contextmanager
    def _turn(self, revision: int) -> Iterator[None]:
        """A cell is named by its place, so a request must come from a page that shows the present tables."""
        with self._lock:
            if self._is_training:
                raise TabserveError("A version is being trained. Wait for it to end.")
            if revision != self.revision:
                raise TabserveError("The review was changed in another tab. It is shown now: try again.")
            self.background.stop()
            try:
                yield
            except SpecError as error:
                raise SpecError(for_the_page(str(error))) from None
            finally:
                if not self._is_training:
                    self.background.start(self.state, [self._previous, self._opening])

    def _go(self, steps: list[Step], position: int) -> None:
        """A change that cannot be fitted raises, and leaves everything as it was."""
        previous = self._states.of(steps[position - 1].text) if position > 1 else self._opening
        state = self._states.of(steps[position].text) if position else self._opening
        self._steps, self._position, self._previous, self.state = steps, position, previous, state
        self._saving = None
        self.revision += 1

    def _earlier(self) -> dict[str, Preview]:
        if self.state.preview.book is None:
            has_newer = self._live and self._live_version and self._live_version.version != self._newest
            return {"From live": self._live} if has_newer and self._live else {}
        earlier = {"Last change": self._previous.preview, "All changes": self._opening.preview}
        return dict(list(earlier.items())[: self._position])

    @property
    def _newest(self) -> int:
        return max(self._subject.store.versions(self._subject.name))

    def _live_preview(self) -> Preview | None:
        live, project = self._live_version, self.state.project
        if live and self.state.preview.book is None and live.version == self._newest:
            return self.state.preview
        if live and live.family.target.labels == project.dataset.target.labels:
            with suppress(TabserveError):  # it may read columns that the table no longer has
                return stored_preview(live, project, self._subject.origin)
        return None

    def _train(self) -> None:
        def progress(stage: str, share: float) -> None:
            if self._is_closed:
                raise TabserveError("The review has ended.")
            self._saving = {"stage": stage, "share": share}

        ending: Json = {"error": "The spec was written, but training failed. The terminal has the cause."}
        try:
            new = train_saved(self._subject, progress)
            evaluation = new.manifest.evaluation
            doubts = [question.text for question in flattered(self.state.project.spec)]
            notes = [evaluation.verdict, *doubts, *evaluation.cautions, *new.to_check]
            ending = {"version": new.number, "notes": notes, "movement": new.movement}
            ending["command"] = promotion(self._subject, new.number) if evaluation.beats_constant else None
            with self._lock:
                self._start_from_saved()
        except TabserveError as error:
            ending = {"error": f"The spec was written, but training stopped. {error}"}
        finally:
            if not self._is_closed:
                self.background.start(self.state, [self._previous, self._opening])
            self._saving = ending

    def _start_from_saved(self) -> None:
        """Undo goes on working, unless training has a new blend to show or has written its threshold down."""
        subject = self._subject
        is_auto = self.state.project.spec.target.threshold == AUTO
        if self.state.preview.book is None or is_auto:
            written = read_spec_text(subject.path) if is_auto else subject.on_disk
            self._states.forget_blend()
            subject.on_disk = self._saved_text = written
            self._steps, self._position = [Step(written)], 0
            self._opening = self._previous = self.state = self._states.of(written)
            self.revision += 1
