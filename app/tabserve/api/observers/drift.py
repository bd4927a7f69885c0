"""Reading drift from a version's traffic: in its latest rows, and in all since the server started."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tabserve.api.observers.counters import Counts
from tabserve.api.observers.snapshots import Stretches
from tabserve.api.observers.traffic import Traffic
from tabserve.model.drift import LEAST_IMPACT, MIN_ROWS, PREDICTION, THRESHOLD, Distribution, compare, impact

WINDOW_ROWS = 400
REFUSED_THRESHOLD = 0.1
_USUAL_REFUSED_SHARE = 0.02

Reading = dict[str, Any]


class Drift:
    def __init__(self, traffic: Traffic, records: Sequence[Counts]) -> None:
        self._traffic = traffic
        self._stretches = Stretches.of(records, traffic.width)
        counts = self._stretches.counts
        self._answered = counts[:, traffic.places[PREDICTION]].sum(axis=1)
        self._refused = counts[:, traffic.refused_place]
        self._weights = _window_weights(self._answered + self._refused)
        self._window = np.rint(self._weights @ counts).astype(np.int64)

    def report(self) -> Reading:
        recent = self.recent()
        for entry in [*recent["fields"], recent["prediction"]]:
            entry["since"] = self._field_since(entry["field"]) if entry["status"] == "drift" else None
        refused = recent["refused"]
        refused["since"] = self._refused_since() if refused["status"] == "drift" else None
        alarms = [entry for entry in (*recent["fields"], recent["prediction"]) if entry["alarm"]]
        beginnings = [entry["since"] for entry in (*alarms, refused)]

        overall = self._judge(self._stretches.counts.sum(axis=0))
        in_window = self._stretches.starts[self._weights > 0]
        return {
            **self._traffic.model.identity,
            **recent,
            "rows": overall["rows"],
            "since": min(filter(None, beginnings), default=None),
            "window": {"rows": recent["rows"], "start": _time(in_window[-1]) if len(in_window) else None},
            "overall": overall,
            "min_rows": MIN_ROWS,
            "threshold": THRESHOLD,
        }

    def recent(self) -> Reading:
        return self._judge(self._window)

    def _judge(self, counts: Counts) -> Reading:
        places = self._traffic.places
        entries = []
        for name, training in self._traffic.distributions.items():
            entries.append({"field": name} | _judge_column(training, counts[places[name]].tolist()))
        *fields, prediction = entries
        rows = int(counts[places[PREDICTION]].sum())
        refused = self._judge_refused(counts, rows)
        has_drifted = refused["status"] == "drift" or any(entry["alarm"] for entry in fields)
        status = "drift" if has_drifted else prediction["status"]
        return {"rows": rows, "status": status, "fields": fields, "prediction": prediction, "refused": refused}

    def _judge_refused(self, counts: Counts, answered: int) -> Reading:
        rows = int(counts[self._traffic.refused_place])
        share = rows / max(rows + answered, 1)
        status = "drift" if share > REFUSED_THRESHOLD else "stable"
        if rows + answered < MIN_ROWS:
            status = "too few rows"
        by_field = {name: int(counts[place]) for name, place in self._traffic.refusal_places.items() if counts[place]}
        return {"rows": rows, "share": share, "status": status, "fields": by_field}

    def _field_since(self, name: str) -> str:
        place = self._traffic.places[name]
        training = np.array(self._traffic.distributions[name].counts)
        return self._since(self._stretches.counts[:, place], training + 0.5, self._window[place] + 0.5)

    def _refused_since(self) -> str:
        counts = np.column_stack([self._answered, self._refused])
        usual = np.array([1 - _USUAL_REFUSED_SHARE, _USUAL_REFUSED_SHARE])
        return self._since(counts, usual, self._weights @ counts + 0.5)

    def _since(self, counts: Counts, before: Any, now: Any) -> str:
        """The likeliest moment at which rows stopped falling into their bins as `before`, and began to as `now`."""
        log_ratios = np.log(now / now.sum()) - np.log(before / before.sum())
        evidence = np.cumsum(counts @ log_ratios)
        return _time(self._stretches.starts[evidence.argmax()])


def _judge_column(training: Distribution, live: list[int]) -> Reading:
    """A shift is an alarm unless the model is known not to lean on the field."""
    reading = compare(training, live)
    moved = None if reading["psi"] is None else impact(training, live)
    is_alarm = reading["status"] == "drift" and (moved is None or moved > LEAST_IMPACT)
    return reading | {"impact": moved, "alarm": is_alarm}


def _window_weights(rows: Counts) -> Any:
    """How much of each stretch is in the window. The latest is always whole, since a batch's rows have no order."""
    later_rows = rows.cumsum() - rows
    weights = ((WINDOW_ROWS - later_rows) / rows.clip(1)).clip(0, 1)
    weights[later_rows == 0] = 1
    return weights


def _time(milliseconds: int) -> str:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC).isoformat(timespec="milliseconds")
