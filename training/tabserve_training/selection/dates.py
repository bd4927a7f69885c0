"""What the model may see of the date that orders the rows, and whether its growth goes on past the last of them."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.fields.field import DatePart
from tabserve.fields.times import YEAR
from tabserve.store.plan import Choice
from tabserve_training.additive.solver import Solver
from tabserve_training.data.dataset import Dataset, Timeline
from tabserve_training.data.periods import later_splits, periods
from tabserve_training.selection.comparison import Comparison, compare
from tabserve_training.selection.pilot import Pilot

_PARTS: dict[str, DatePart] = {"value": "trend", "month": "season", "weekday": "weekday", "clock": "hour"}
_BLOCKS = 40
_FEWEST_YEARS = 1.5  # within one year a season would only stand in for the trend, and then turn it back


def choose_for_event(dataset: Dataset, timeline: Timeline, pilot: Pilot) -> tuple[list[Choice], float]:
    """`timeline` has the pilot's rows. Also gives the growth to carry on."""
    event = timeline.field
    parts = {
        _PARTS[each.input.kind]: position for position, each in enumerate(pilot.inputs) if each.input.source.is_event
    }
    if "trend" not in parts or any(field.is_event and field.flat for field in dataset.inputs):
        return [], 0.0
    choices, growth = [], 0.0
    if "season" in parts and np.nanmax(timeline.times) - np.nanmin(timeline.times) < _FEWEST_YEARS * YEAR:
        pilot.remove(parts["season"])
    trial = _Trial(pilot, timeline.times, parts["trend"])
    is_amount = not dataset.target.classes and dataset.target.max is None and dataset.y.min() >= 0
    is_trended = dataset.periods is not None and dataset.periods.trend is not None
    if timeline.may_carry and is_amount and not is_trended:
        need = trial.need_of_growth()
        growth = trial.growth(is_straight=not dataset.family.has_factors) if need.is_clear() else 0.0
        value = "carried on" if growth else "not carried on"
        choices.append(Choice(kind="growth", subject=event.name, value=value, evidence=f"On later rows: {need}."))
    if event.type != "date":
        return choices, growth

    needs = {part: None if dataset.is_credit else trial.need_of(position) for part, position in parts.items()}
    for part, tested in needs.items():
        name = pilot.inputs[parts[part]].input.name
        is_stated = dataset.statements.has_table(name) or name in dataset.statements.left_out
        is_needed = tested is not None and (tested.is_clear() or (part == "trend" and growth))
        is_used = dataset.statements.has_table(name) if is_stated else is_needed
        value = "used" if is_used else "not used"
        subject = f"{event.name} {part}"
        evidence = f"On later rows: {tested}." if tested else "A credit decision must not rest on the date."
        choices.append(Choice(kind="date part", subject=subject, value=value, stated=is_stated, evidence=evidence))
        if not is_used:
            pilot.remove(parts[part])
    return choices, growth


class _Trial:
    """Rolling periods, each scored by the pilot of the rows before it, with the date held at the last of those."""

    def __init__(self, pilot: Pilot, times: Floats, date: int) -> None:
        self._pilot = pilot
        self._times = times = np.nan_to_num(times, nan=float(np.nanmin(times)))
        self._date = date
        self._splits = later_splits(times, pilot.response.targets)
        self._solvers = [pilot.solver.take(earlier) for earlier, _ in self._splits]
        for solver in self._solvers:
            solver.fit()

    def need_of(self, position: int) -> Comparison:
        place = self._pilot.solver.one_way.get(position)
        if place is None:
            return Comparison(0.0, 0.0)
        without = self._scores([solver.without(solver.spans[place]) for solver in self._solvers])
        return self._compare(without, self._scores([solver.coefficients for solver in self._solvers]))

    def need_of_growth(self) -> Comparison:
        held = self._scores([solver.coefficients for solver in self._solvers])
        carried = [
            scores + self._slope(solver, earlier) * (self._times[later] - self._times[earlier].max())
            for scores, solver, (earlier, later) in zip(held, self._solvers, self._splits, strict=True)
        ]
        return self._compare(held, carried)

    def growth(self, *, is_straight: bool) -> float:
        """Of the answer's logarithm. Without a log link, that which adds as much again over as long again."""
        response, times = self._pilot.response, self._times
        slope = self._slope(self._pilot.solver, np.arange(len(times))) * response.unit
        if not is_straight:
            return slope
        level = response.centre + slope * (times.max() - times.mean())
        if slope < 0:
            return float(slope / max(level, response.centre / 2))
        return float(np.log1p(slope * np.ptp(times) / level) / np.ptp(times))

    def _slope(self, solver: Solver, rows: Indices) -> float:
        """Of the date's effect among the solver's rows."""
        place = solver.one_way.get(self._date)
        if place is None or not np.ptp(self._times[rows]):
            return 0.0
        effects = solver.effects()[place][solver.terms[place].cells]
        return float(np.polyfit(self._times[rows] - self._times[rows].mean(), effects, 1)[0])

    def _scores(self, coefficients: list[Floats]) -> list[Floats]:
        solver = self._pilot.solver
        place = solver.one_way.get(self._date)
        by_period = []
        for own, (earlier, later) in zip(coefficients, self._splits, strict=True):
            scores = solver.scores(own, later)
            if place is not None:
                effects, cells = solver.effects(own)[place], solver.terms[place].cells
                scores += effects[cells[earlier[self._times[earlier].argmax()]]] - effects[cells[later]]
            by_period.append(scores)
        return by_period

    def _compare(self, plainer: list[Floats], richer: list[Floats]) -> Comparison:
        if not self._splits:
            return Comparison(0.0, 0.0)
        later = np.concatenate([period for _, period in self._splits])
        # Rows close in time share their luck, so they are counted in blocks.
        blocks = np.empty(len(later), dtype=np.intp)
        for block, rows in enumerate(periods(self._times[later], np.arange(len(later)), _BLOCKS)):
            blocks[rows] = block
        losses = self._pilot.response.take(later).losses
        return compare(losses, np.concatenate(plainer), np.concatenate(richer), blocks)
