"""Looking for a less discriminatory model: the same one, without the inputs that account for most of a gap."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.errors import TabserveError, listing
from tabserve.common.figures import figure
from tabserve.common.summary_table import SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve_training.charts.canvas import Chart
from tabserve_training.charts.lines import points
from tabserve_training.evaluation.audit import protected_cohorts
from tabserve_training.evaluation.cutoffs import Cutoffs
from tabserve_training.evaluation.disparities import FOUR_FIFTHS, Ratio, approval_ratios, sizable
from tabserve_training.evaluation.evaluate import backtest_folds
from tabserve_training.evaluation.proxies import Gap, gaps
from tabserve_training.fitting.fit import fit
from tabserve_training.fitting.later_rows import looking_ahead
from tabserve_training.project.project import Project
from tabserve_training.recipes import resolve_recipe
from tabserve_training.report.templating import TEMPLATES
from tabserve_training.training import Announce, Evaluated, evaluate_recipe

_MOST_DROPPED = 3
_LEAST_SHARE = 0.05  # of the gap, for an input to be worth a refit
_SMALL_LOSS = 0.1  # of the Gini
_LEAST_RISE = 0.02  # of the ratio


@dataclass(frozen=True)
class Alternative:
    dropped: tuple[str, ...]
    """Columns."""
    gini: float
    log_loss: float
    bad_rate: float
    """Among the approved."""
    ratio: Ratio
    lowest: float
    """The lowest ratio of any sizable group, in any protected field."""
    lowest_searched: float
    """The same in the one field that was asked for, if any."""

    @property
    def title(self) -> str:
        return f"Without {listing(self.dropped)}" if self.dropped else "As it is"


@dataclass(frozen=True)
class Search:
    project: Project
    recipe: str
    gap: Gap
    approved: float
    """The share that each alternative approves."""
    method: str
    alternatives: list[Alternative]
    """The model as it is comes first."""
    notes: list[str]

    @property
    def best(self) -> Alternative | None:
        """Of those that lose little accuracy and do not lower the lowest ratio of all, the least discriminatory."""
        first, *others = self.alternatives
        better = [
            each
            for each in others
            if each.gini >= (1 - _SMALL_LOSS) * first.gini
            and each.lowest_searched >= first.lowest_searched + _LEAST_RISE
            and each.lowest > first.lowest - _LEAST_RISE
        ]
        fairest = max((each.lowest_searched for each in better), default=0.0)
        as_fair = [each for each in better if each.lowest_searched > fairest - _LEAST_RISE]
        return max(as_fair, key=lambda each: each.gini, default=None)

    @property
    def verdict(self) -> str:
        first, best = self.alternatives[0], self.best
        found = (
            f"{self.gap.field.shown_title}: the approval rate of '{self.gap.worst}' is {first.ratio.value:.2f} of "
            f"that of '{first.ratio.favoured}'."
        )
        if self.notes and not self.alternatives[1:]:
            return f"{found} No alternative could be tried."
        if best is None:
            return f"{found} No alternative that was tried narrows the gap and keeps nine tenths of the Gini."
        still = ", still under four fifths" if best.ratio.value < FOUR_FIFTHS else ""
        return (
            f"{found} {best.title} it is {best.ratio.value:.2f}{still}, and the Gini goes from {first.gini:.3f} to "
            f"{best.gini:.3f}."
        )

    def command(self, alternative: Alternative) -> str:
        options = [word for column in alternative.dropped for word in ("--ignore", column)]
        return shlex.join(["tabserve", "train", self.project.name, *options, "--recipe", self.recipe])

    def table(self) -> SummaryTable:
        about = f"On {self.method}. Each approves the same {self.approved:.1%} of the rows."
        ratio = f"Approval ratio of '{self.gap.worst}'"
        header = ["Model", ratio, "Lowest of any group", "Gini", "Log loss", "Bad rate of the approved"]
        table = SummaryTable("Less discriminatory alternatives", about, header)
        for number, each in enumerate(self.alternatives):
            figures = f"{each.lowest:.2f}", f"{each.gini:.3f}", figure(each.log_loss), f"{each.bad_rate:.1%}"
            table.add(f"{number}. {each.title}", each.ratio.cell, *figures)
        return table

    def page(self) -> str:
        image = points(np.array([(each.ratio.value, each.gini) for each in self.alternatives]), FOUR_FIFTHS)
        about = "Each number is a line of the table. Up and to the right is better, and the dashed line is four fifths."
        chart = Chart("Accuracy against the approval ratio", about, image, x="Approval ratio", y="Gini")
        proxies = self.gap.table(self.project.dataset)
        return TEMPLATES.get_template("alternatives.html").render(search=self, chart=chart, proxies=proxies)


def search(
    project: Project,
    recipe: str,
    seed: int,
    without: Callable[[Sequence[str]], Project],
    progress: Announce,
    protected: str | None = None,
) -> Search:
    """`without` gives the project with these columns ignored, and writes nothing. `protected` narrows the search."""
    if not isinstance(project.dataset.family, Binary):
        raise TabserveError("--fairness compares approval rates, so it needs a model of two classes.")
    if not project.dataset.protected:
        raise TabserveError(
            f"The table has no protected column. Name one first: tabserve train {project.name} --protect COLUMN"
        )
    searched = _searched(project, protected)
    evaluated = evaluate_recipe(project, recipe, seed, progress)
    judge = _Judge(evaluated, searched)
    alternatives, notes = [judge.of((), evaluated.held_out.backtest)], []
    for dropped in _candidates(judge.gap, project):
        try:
            other = without(dropped)
        except TabserveError as error:
            notes.append(f"Not tried without {listing(dropped)}, since the spec would then need a change: {error}")
            continue
        chosen = resolve_recipe(recipe, project.spec.recipes, other.dataset.rows)
        folds = evaluated.folds
        dataset = looking_ahead(other.dataset_for(chosen), folds, chosen)
        fits = fit(dataset, chosen, folds.train, seed, partial(progress, f"Without {listing(dropped)}"))
        alternatives.append(judge.of(dropped, Backtest.joined(backtest_folds(folds, fits))))
    return Search(project, recipe, judge.gap, judge.share, evaluated.folds.method, alternatives, notes)


def _searched(project: Project, spelling: str | None) -> list[Field]:
    fields = [field for field in project.dataset.fields if field.name in project.dataset.protected]
    named = [field for field in fields if spelling is None or field.name == project.spec.field_named(spelling)]
    if not named:
        columns = listing([f"'{field.column}'" for field in fields])
        raise TabserveError(f"'{spelling}' is not a protected column. --gap takes one of {columns}.")
    return named


def _candidates(gap: Gap, project: Project) -> list[tuple[str, ...]]:
    """Each of the largest contributors alone, and then the first two and three together."""
    columns = {field.name: field.column for field in (*project.dataset.inputs, *project.dataset.derived)}
    largest = [columns[name] for name, part in gap.parts.items() if name in columns and part > _LEAST_SHARE * gap.size]
    largest = largest[:_MOST_DROPPED]
    together = [tuple(largest[:count]) for count in range(2, len(largest) + 1)]
    return [*((column,) for column in largest), *together]


class _Judge:
    """Measures every alternative on the same held-out rows, at the approval rate of the model as it is."""

    def __init__(self, evaluated: Evaluated, searched: Sequence[Field]) -> None:
        dataset, rows = evaluated.dataset, evaluated.held_out.rows
        assert isinstance(dataset.family, Binary)
        self._family = dataset.family
        self._searched = {field.shown_title for field in searched}
        self._backtest = backtest = evaluated.held_out.backtest
        protected = [field for field in dataset.fields if field.name in dataset.protected]
        self._cohorts = protected_cohorts((field, dataset.protected[field.name][rows]) for field in protected)
        self.share = 1 - Cutoffs(backtest, self._family.adverse).share_declined(dataset.target.threshold)
        found = [gap for gap in gaps(dataset, evaluated.final.model) if self._is_measurable(gap)]
        if not found or not 0 < self.share < 1:
            raise TabserveError(
                "There is no gap to narrow: it takes two groups of held-out rows, and both approvals and declines."
            )
        ratios = self._ratios(self._approved(backtest.expected))
        self.gap = min(found, key=lambda gap: ratios[gap.field.shown_title][gap.worst].value)

    def of(self, dropped: tuple[str, ...], backtest: Backtest) -> Alternative:
        outcomes, approved = backtest.outcomes, self._approved(backtest.expected)
        scores = self._family.measure(outcomes, backtest.expected)
        ratios = self._ratios(approved)
        lowest = {
            field: min(own[name].value for name in sizable(self._cohorts[field]))
            for field, own in ratios.items()
            if own
        }
        searched = min(lowest[field] for field in lowest.keys() & self._searched)
        bad_rate = float(np.average(outcomes.y[approved] == self._family.adverse, weights=outcomes.weight[approved]))
        ratio = ratios[self.gap.field.shown_title][self.gap.worst]
        return Alternative(
            dropped, 2 * scores["auc"] - 1, scores["log_loss"], bad_rate, ratio, min(lowest.values()), searched
        )

    def _is_measurable(self, gap: Gap) -> bool:
        title = gap.field.shown_title
        return title in self._searched and {gap.worst, gap.best} <= self._cohorts[title].keys()

    def _approved(self, probabilities: Floats) -> Mask:
        """The safest. A scorecard has many ties, which are broken at random."""
        risk, weight = probabilities[:, self._family.adverse], self._backtest.outcomes.weight
        order = np.lexsort((np.random.default_rng(0).random(len(risk)), risk))
        approved = np.zeros(len(risk), dtype=bool)
        approved[order] = np.cumsum(weight[order]) - weight[order] / 2 < self.share * weight.sum()
        return approved

    def _ratios(self, approved: Mask) -> dict[str, dict[str, Ratio]]:
        weight, groups = self._backtest.outcomes.weight, self._backtest.groups
        return {field: approval_ratios(approved, weight, own, groups) for field, own in self._cohorts.items()}
