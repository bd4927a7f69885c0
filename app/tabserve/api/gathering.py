"""Single rows that arrive together share one pass through the network."""

from __future__ import annotations

import asyncio

import numpy as np

from tabserve.api.meter import Meter
from tabserve.model.model import Answer
from tabserve.model.validation import Checked

_MOST_ROWS = 64


class Gathering:
    """Nobody waits for company: a row lets only those requests go first that the event loop has already read."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._rows: list[Checked] = []
        self._answers: list[Answer] = []

    async def answer(self, row: Checked) -> Answer:
        if len(self._rows) == _MOST_ROWS:
            self._rows, self._answers = [], []
        rows, answers, position = self._rows, self._answers, len(self._rows)
        rows.append(row)
        await asyncio.sleep(0)
        if not answers:  # the first to resume answers for all
            if rows is self._rows:
                self._rows, self._answers = [], []
            checked = row if len(rows) == 1 else _joined(rows)
            model = self._meter.model
            result = model.predictor(checked.values)
            self._meter.observe(checked, result, monitor=True)
            answers += model.answers(checked, result)
        return answers[position]


def _joined(rows: list[Checked]) -> Checked:
    warnings = {position: row.warnings[0] for position, row in enumerate(rows) if row.warnings}
    return Checked(np.concatenate([row.values for row in rows]), warnings)
