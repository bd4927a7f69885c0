"""The model that each text of a spec gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from tabserve_training.project.project import Project
from tabserve_training.recipes import is_rating_table
from tabserve_training.review.missing import Miss
from tabserve_training.review.overview import Question
from tabserve_training.review.previews import Preview, Refitter, stored_preview
from tabserve_training.review.subject import Subject
from tabserve_training.spec.recipes import Recipe

_REMEMBERED = 8
_WORDING: Any = {"fields": {"__all__": {"note", "reason"}}}


@dataclass(eq=False)
class Findings:
    """What takes longer than a refit, and so follows it."""

    misses: list[Miss] | None = None
    proxies: list[Question] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class State:
    project: Project
    recipe: Recipe
    preview: Preview
    findings: Findings


class States:
    """A rating table is refitted for each text. A blend takes too long, so its newest version stands for it."""

    def __init__(self, subject: Subject) -> None:
        self.refitter = Refitter()
        self._subject = subject
        self._stored: Preview | None = None
        self._of_text = lru_cache(_REMEMBERED)(self._make)
        self._last: State | None = None

    def of(self, text: str) -> State:
        self._last = self._of_text(text)
        return self._last

    def forget_blend(self) -> None:
        """A newer version has been stored."""
        if self._stored:
            self._stored = self._last = None
            self._of_text.cache_clear()

    def _make(self, text: str) -> State:
        project, recipe = self._subject.project(text)
        last = self._last
        if last and last.project.spec.model_dump(exclude=_WORDING) == project.spec.model_dump(exclude=_WORDING):
            return State(project, recipe, last.preview, last.findings)
        if is_rating_table(recipe):
            return State(project, recipe, self.refitter.preview(project, recipe), Findings())
        self._stored = self._stored or stored_preview(self._subject.newest(), project, self._subject.origin)
        return State(project, recipe, self._stored, Findings())
