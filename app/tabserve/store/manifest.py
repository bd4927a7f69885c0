"""The contents of `manifest.json`."""

from __future__ import annotations

from typing import Any

from tabserve.common.frozen import Frozen
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.model.definition import Definition
from tabserve.model.drift import Distribution
from tabserve.store.approvals import Approvals
from tabserve.store.plan import Plan

FORMAT = 4


class Measurement(Frozen):
    """A metric's value, and how much it varies between folds."""

    mean: float
    sd: float


class Evaluation(Frozen):
    """Held-out figures of this model and of the baselines, on the same folds."""

    method: str
    metric: str
    """The one that decides which is best."""
    scores: dict[str, Measurement]
    baselines: dict[str, dict[str, Measurement]]
    coverage: float | None = None
    beats_constant: bool
    verdict: str
    held_out: bool = True
    """False for a model that was trained elsewhere, which may have seen the rows."""
    cautions: tuple[str, ...] = ()
    """Why the figures may flatter, such as a column that gives the target away."""
    rows_digest: str | None = None
    """Equal for two versions whose figures come from the same held-out rows."""
    without_statements: Measurement | None = None
    """The deciding metric on the same folds, for a rating table fitted without what the spec states of it."""
    is_one_holdout: bool = False
    has_telling_intervals: bool = True
    """False where most outcomes are zero, so that an interval only runs from there to about the price."""

    @property
    def spread(self) -> str:
        """What each `sd` is."""
        return "standard deviation between " + ("fifths of the holdout" if self.is_one_holdout else "folds")

    @property
    def headline(self) -> str:
        remark = "" if self.held_out else " (not known to be held out)"
        return f"{METRIC_NAMES[self.metric]} {shown_score(self.metric, self.scores[self.metric].mean)}{remark}"


class Fingerprint(Frozen):
    """Lets `tabserve evaluate` recognise training rows. It holds none of them."""

    digest: str
    """Of all the rows, in any order."""
    sketch: str
    """A count sketch of the rows that occur once, as 16-bit counters in base 64."""
    single: float
    """Their share of the table."""
    chance: float
    """That of a new row being equal to one of them."""


class TableInfo(Frozen):
    rows: int
    sha256: str
    credit: str | None = None
    description: str | None = None
    columns: tuple[str, ...] = ()
    """Names for a file without a header."""
    weight: str | None = None
    """The column that weighs each row, in fitting and in every metric."""
    count: str | None = None
    """The column that says how many identical cases a row stands for. `rows` counts the cases."""
    time: str | None = None
    """The column that orders the rows, where the model was evaluated on later ones."""
    where: str | None = None
    """The condition that the rows meet, if the file has others too."""


class Provenance(Frozen):
    trained_at: str
    recipe: str
    settings: dict[str, Any]
    seed: int
    libraries: dict[str, str]
    based_on: int | None = None
    """The version that this one repeats with another threshold, other wording or edited cells."""


class SelfCheck(Frozen):
    """Made-up rows as inner values, with the uncalibrated answers of the training libraries."""

    rows: tuple[tuple[float | None, ...], ...]
    answers: tuple[tuple[float, ...], ...]
    tolerance: float


class Manifest(Definition):
    format: int = FORMAT
    title: str
    description: str = ""
    table: TableInfo
    fingerprint: Fingerprint | None = None
    input_distributions: tuple[Distribution, ...]
    prediction_distribution: Distribution
    mean_effects: dict[str, float] | None = None
    """Each field's over the training rows, on the log odds, the log of a rate, or an amount. From format 4."""
    evaluation: Evaluation
    training: Provenance
    plan: Plan | None = None
    """None for a network that was imported, and for a bundle from before format 4."""
    approvals: Approvals | None = None
    """Of a binary model that was trained or edited here, from format 4."""
    self_check: SelfCheck
