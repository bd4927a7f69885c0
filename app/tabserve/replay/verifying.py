"""Whether each decision comes out the same from the version that made it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tabserve.common.errors import InvalidInput, echo, shorten
from tabserve.replay.answering import Versions, answer_each
from tabserve.replay.reading import Batch, Findings
from tabserve.store.stored import StoredPredictor

_RELATIVE_TOLERANCE = 1e-7
_LAST_DIGITS = 2.5  # another processor or batch size may round the other way, and an effect spans two answers
_ABSENT = "nothing"


class Verification:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self.logged: Counter[tuple[str, int]] = Counter()
        self.trials: Counter[tuple[str, int]] = Counter()
        self.same: Counter[tuple[str, int]] = Counter()
        self.differences = Findings()

    def add(self, batch: Batch) -> None:
        key = batch.model, batch.version
        self.logged[key] += len(batch.decisions)
        self.trials[key] += sum(decision.trial for decision in batch.decisions.values())
        model = self._versions.get(*key)
        if model is None:
            return
        requests = [decision.inputs for decision in batch.decisions.values()]
        answers = answer_each(model, requests, explain=batch.explained)
        for (place, decision), answer in zip(batch.decisions.items(), answers, strict=True):
            difference = _first_difference(model, decision.answer, answer)
            if difference is None:
                self.same[key] += 1
            else:
                self.differences.add(f"{place}, request {shorten(str(decision.request_id))}: {difference}")


def _first_difference(
    model: StoredPredictor, logged: dict[str, Any], answer: dict[str, Any] | InvalidInput
) -> str | None:
    if isinstance(answer, InvalidInput):
        return f"the inputs are refused. {answer}"
    tolerance = _LAST_DIGITS * model.last_digit
    return next(_differences(model.identity | logged, model.identity | answer, "answer", tolerance), None)


def _differences(logged: Any, computed: Any, path: str, tolerance: float) -> Iterator[str]:
    if logged == computed:
        return
    if isinstance(logged, dict) and isinstance(computed, dict):
        for key in computed | logged:
            if key != "message":  # a later release may word the same warning or reason differently
                within = f"{path}.{shorten(key)}"
                yield from _differences(logged.get(key, _ABSENT), computed.get(key, _ABSENT), within, tolerance)
    elif isinstance(logged, list) and isinstance(computed, list):
        if len(logged) != len(computed):
            yield f"{path} had {len(logged)} entries, and has {len(computed)} now."
        for position, (before, now) in enumerate(zip(logged, computed, strict=False)):
            yield from _differences(before, now, f"{path}[{position}]", tolerance)
    elif not _are_close(logged, computed, tolerance):
        yield f"{path} was {echo(logged)}, and is {echo(computed)} now."


def _are_close(logged: Any, computed: Any, tolerance: float) -> bool:
    if not isinstance(logged, float) or not isinstance(computed, float):
        return False
    return math.isclose(logged, computed, rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance)
