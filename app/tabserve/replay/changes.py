"""What another version would have answered in place of the logged decisions."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from tabserve.common.errors import InvalidInput, shorten
from tabserve.families.shape import Shape, Slot
from tabserve.replay.answering import Versions, answer_each
from tabserve.replay.reading import Batch, Decision, Findings
from tabserve.store.stored import StoredPredictor


@dataclass
class Movement:
    """How far one number of the answers moves."""

    rows: int = 0
    total: float = 0.0
    total_size: float = 0.0
    largest: float = 0.0

    def add(self, change: float) -> None:
        self.rows += 1
        self.total += change
        self.total_size += abs(change)
        self.largest = max(self.largest, change, key=abs)


@dataclass
class Changes:
    """Those of one model."""

    decisions: int = 0
    trials: int = 0
    """Left out, since no customer got them."""
    labels: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each logged label becomes each new one."""
    movements: dict[str, Movement] = field(default_factory=lambda: defaultdict(Movement))
    flipped: Findings = field(default_factory=Findings)
    refused: Findings = field(default_factory=Findings)
    unknown_fields: set[str] = field(default_factory=set)

    @property
    def flips(self) -> dict[tuple[str, str], int]:
        return {(before, now): count for (before, now), count in self.labels.most_common() if before != now}


class WhatIf:
    def __init__(self, versions: Versions, version: int, out: IO[bytes] | None = None) -> None:
        """`out` gets a line of JSON for each decision that would differ."""
        self._out = out
        self._versions = versions
        self._version = version
        self.changes: dict[str, Changes] = defaultdict(Changes)

    def add(self, batch: Batch) -> None:
        model = self._versions.get(batch.model, self._version)
        if model is None:
            return
        changes = self.changes[batch.model]
        decisions = {place: decision for place, decision in batch.decisions.items() if not decision.trial}
        changes.decisions += len(decisions)
        changes.trials += len(batch.decisions) - len(decisions)
        requests = [_known_inputs(model, decision.inputs, changes) for decision in decisions.values()]
        answers = answer_each(model, requests, explain=False)
        for (place, decision), answer in zip(decisions.items(), answers, strict=True):
            if isinstance(answer, InvalidInput):
                changes.refused.add(f"{place}: {answer}")
                self._write(decision, {"error": (None, str(answer))})
                continue
            cells = list(_paired_cells(model.shape, decision.answer, answer))
            self._write(decision, {slot.column: (before, now) for slot, before, now in cells if before != now})
            for slot, before, now in cells:
                if slot is model.slots[0] and slot.labels and isinstance(before, str):
                    changes.labels[before, now] += 1
                    if before != now:
                        changes.flipped.add(f"request {shorten(str(decision.request_id))}, {place}: {before} to {now}")
                elif isinstance(before, int | float) and isinstance(now, float):
                    changes.movements[slot.column].add(now - before)

    def _write(self, decision: Decision, differences: dict[str, tuple[Any, Any]]) -> None:
        if self._out and differences:
            line = decision.model_dump(include={"request_id", "model", "version", "inputs"})
            line["changes"] = {column: {"was": was, "now": now} for column, (was, now) in differences.items()}
            self._out.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")


def _known_inputs(model: StoredPredictor, inputs: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Callers would stop sending a field that the other version has dropped."""
    known = {key: cell for key, cell in inputs.items() if model.check.knows(key)}
    changes.unknown_fields |= inputs.keys() - known.keys()
    return known


def _paired_cells(shape: Shape, logged: Any, computed: Any) -> Iterator[tuple[Slot, Any, Any]]:
    """Each slot that both answers fill, with its two values."""
    if not isinstance(logged, dict):
        return
    for key, part in shape.items():
        if isinstance(part, Slot) and key in logged:
            yield part, logged[key], computed[key]
        elif isinstance(part, dict):
            yield from _paired_cells(part, logged.get(key), computed[key])
