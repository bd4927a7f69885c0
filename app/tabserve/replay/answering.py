"""Answering logged inputs again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from tabserve.common.errors import InvalidInput, TabserveError
from tabserve.fields.rows import Rows
from tabserve.model.predictions import Answer
from tabserve.model.predictor import Predictor
from tabserve.store.folder import Store
from tabserve.store.stored import StoredPredictor

_VERSIONS_IN_MEMORY = 16


class Versions:
    """Loads versions as the log calls for them, and keeps the reason for each that cannot be had."""

    def __init__(self, store: Store) -> None:
        self._load = lru_cache(_VERSIONS_IN_MEMORY)(store.load_predictor)
        self.unavailable: dict[tuple[str, int], str] = {}

    def get(self, name: str, version: int) -> StoredPredictor | None:
        if (name, version) in self.unavailable:
            return None
        try:
            return self._load(name, version)
        except TabserveError as error:
            self.unavailable[name, version] = str(error)
            return None


def answer_each(
    model: Predictor, requests: Iterable[Mapping[str, Any]], *, explain: bool
) -> list[Answer | InvalidInput]:
    checked: list[Rows | InvalidInput] = []
    for request in requests:
        try:
            checked.append(model.check.row(request))
        except InvalidInput as refusal:
            checked.append(refusal.with_traceback(None))

    accepted = [row for row in checked if isinstance(row, Rows)]
    answers = iter(model.score(Rows.joined(accepted), explain=explain).answers() if accepted else ())
    return [next(answers) if isinstance(row, Rows) else row for row in checked]
