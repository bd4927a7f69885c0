"""Which inputs stand in for a protected field."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import amount
from tabserve.common.summary_table import SummaryTable
from tabserve.families import metrics
from tabserve.families.binary import Binary
from tabserve.families.wording import probability_of
from tabserve.fields.field import Field
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.audit import protected_cohorts
from tabserve_training.evaluation.disparities import sizable

_MOST_ROWS = 4000  # of each group
_MOST_LEVELS = 250
_MOST_LISTED = 8
_LEAST_SHARE = 0.02
_MOST_SHARE = 2.0


@dataclass(frozen=True)
class Gap:
    """Between the two groups of a protected field whose mean answers are furthest apart."""

    field: Field
    worst: str
    best: str
    rows: tuple[Indices, Indices]
    """Of those two."""
    size: float
    """In the probability of the adverse class, or in the answer for one unit of exposure."""
    parts: dict[str, float]
    """What each input adds to it, the largest first."""

    def table(self, dataset: Dataset) -> SummaryTable:
        is_share = isinstance(dataset.family, Binary)
        show = "{:+.1%}".format if is_share else lambda part: "+" * (part > 0) + amount(part)
        answer = (
            probability_of(dataset.target, dataset.family.adverse) if isinstance(dataset.family, Binary) else "answer"
        )
        size = f"{100 * self.size:.1f} percentage points" if is_share else amount(self.size)
        about = (
            f"The mean {answer} of '{self.worst}' is {size} above that of '{self.best}'. On held-out rows, "
            f"the inputs tell the two apart with an AUC of {self.separation(dataset):.2f}, where 0.5 is no better "
            "than chance."
        )
        has_shares = max(map(abs, self.parts.values())) <= _MOST_SHARE * self.size
        about += "" if has_shares else " The gap is what is left of larger ones that cancel."
        header = ["Input", "Adds to the gap", *["Share of it"] * has_shares]
        table = SummaryTable(f"What stands in for {self.field.shown_title}", about, header, subject=self.field.name)
        scale = max(sum(map(abs, self.parts.values())), 1e-300)
        largest = sorted(self.parts, key=lambda name: -abs(self.parts[name]))[:_MOST_LISTED]
        for name, part in self.parts.items():
            if name in largest and abs(part) > _LEAST_SHARE * scale:
                table.add(name, show(part), *[f"{part / self.size:.0%}"] * has_shares)
        return table

    def separation(self, dataset: Dataset) -> float:
        """Of small trees, fitted to every other row of each group."""
        inputs = dataset.inputs
        is_category = [field.type == "category" and len(field.categories) < _MOST_LEVELS for field in inputs]
        readable = [position for position, field in enumerate(inputs) if field.type != "text" and not field.flat]
        rows = np.concatenate(self.rows)
        is_worst = np.arange(len(rows)) < len(self.rows[0])
        values = dataset.values[rows][:, readable]
        varied = [np.isfinite(column[::2]).any() for column in values.T]
        if not any(varied):
            return 0.5
        categories = np.array(is_category)[readable][varied]
        trees = HistGradientBoostingClassifier(
            max_iter=40, max_depth=3, categorical_features=categories, random_state=0
        )
        trees.fit(values[::2, varied], is_worst[::2])
        scores = trees.decision_function(values[1::2, varied])
        return metrics.area_under_roc(is_worst[1::2], scores, np.ones(len(scores)))


def gaps(dataset: Dataset, model: Model) -> list[Gap]:
    """For each protected field that has two groups, the widest first. Several classes have no worse answer."""
    if not dataset.family.has_direction:
        return []
    protected = [(field, dataset.protected.get(field.name)) for field in dataset.fields if field.role == "protected"]
    generator = np.random.default_rng(0)
    found = []
    for field, values in protected:
        (cohorts,) = protected_cohorts([(field, values)]).values() or [{}]
        sampled = {name: generator.permutation(cohorts[name])[:_MOST_ROWS] for name in sizable(cohorts)}
        effects = {name: _mean_effects(dataset, model, rows) for name, rows in sampled.items()}
        totals = {name: sum(own.values()) for name, own in effects.items()}
        if len(set(totals.values())) < 2:
            continue
        worst, best = max(totals, key=totals.__getitem__), min(totals, key=totals.__getitem__)
        parts = {name: effects[worst][name] - effects[best][name] for name in effects[worst]}
        ranked = dict(sorted(parts.items(), key=lambda part: -part[1]))
        found.append(Gap(field, worst, best, (sampled[worst], sampled[best]), totals[worst] - totals[best], ranked))
    return sorted(found, key=lambda gap: -gap.size)


def _mean_effects(dataset: Dataset, model: Model, rows: Indices) -> dict[str, float]:
    """Toward the worse answer, for one unit of exposure. A two-way table's is shared between its fields."""
    request = dataset.request(rows)
    request.exposure = None
    reasons = model.score(request, explain=True).reasons
    assert reasons is not None
    family = dataset.family
    sign = -1 if isinstance(family, Binary) and not family.adverse else 1
    means: Floats = sign * np.average(
        reasons.effects, axis=0, weights=dataset.years[rows] * dataset.outcomes.weight[rows]
    )
    own = means[: len(reasons.fields)].copy()
    for crossing, mean in zip(reasons.crossings, means[len(own) :], strict=True):
        own[list(crossing.sides)] += mean / len(crossing.sides)
    return {field.name: float(mean) for field, mean in zip(reasons.fields, own, strict=True)}
