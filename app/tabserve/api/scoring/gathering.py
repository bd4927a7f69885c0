"""Single rows that arrive together share one pass through the network."""

from __future__ import annotations

import asyncio

from tabserve.api.observers.meter import Meter
from tabserve.fields.rows import Rows
from tabserve.model.predictions import Answer

_MOST_ROWS = 64


class Gathering:
    """Nobody waits for company: a row lets only those requests go first that the event loop has already read."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._rows: list[Rows] = []
        self._answers: list[Answer] = []

    async def answer(self, row: Rows) -> Answer:
        if len(self._rows) == _MOST_ROWS:
            self._rows, self._answers = [], []
        rows, answers, position = self._rows, self._answers, len(self._rows)
        rows.append(row)
        await asyncio.sleep(0)
        if not answers:  # the first to resume answers for all
            if rows is self._rows:
                self._rows, self._answers = [], []
            answers += self._meter.score(Rows.joined(rows)).answers()
        return answers[position]
