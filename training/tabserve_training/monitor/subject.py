"""What is monitored: a model or a policy, and the scores in its answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tabserve.common.errors import TabserveError, listing
from tabserve.common.names import HeaderIndex
from tabserve.families.amounts import Amounts
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.tweedie import Gamma, Poisson, Tweedie
from tabserve.fields.field import Field
from tabserve.model.drift import Distribution
from tabserve.policy.spec import is_approval
from tabserve.replay.answering import Versions
from tabserve.store.folder import Store
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve_training.assessment.maturity import waits_for_outcomes
from tabserve_training.assessment.policies.results import price_output
from tabserve_training.monitor.question import Question
from tabserve_training.spec.claims import RISK_PREMIUM


@dataclass(frozen=True, eq=False)
class Score:
    """A model's number for a case: the probability of the adverse class, a rate, or the position of a class."""

    alias: str
    """Its name in a policy, and empty for a model on its own."""
    model: StoredModel
    """The one in the live version."""
    total: Family | None = None
    """That of the claims, if the score is a policy's sum of its perils. `model` is then one of their frequencies."""

    @property
    def name(self) -> str:
        return self.alias or self.model.name

    @property
    def family(self) -> Family:
        return self.total or self.model.family

    @property
    def waits(self) -> bool:
        return waits_for_outcomes(self.family)

    @property
    def exposure(self) -> Field | None:
        return next((field for field in self.model.fields if field.role == "exposure"), None)

    def column(self, kind: str) -> str:
        return f"{kind} {self.alias}"

    def model_in(self, version: StoredPredictor | None) -> StoredModel | None:
        """None unless it predicts the same thing there."""
        model = version.models.get(self.alias) if isinstance(version, StoredPolicy) else version
        if not isinstance(model, StoredModel):
            return None
        theirs, ours = model.family.target, self.family.target
        return model if (theirs.column, sorted(theirs.labels)) == (ours.column, sorted(ours.labels)) else None

    def exposure_in(self, version: StoredPredictor) -> Field | None:
        """The field of that version's requests that its prediction is proportional to."""
        fields: Sequence[Field] = version.fields
        if isinstance(version, StoredPolicy) and not self.total:
            fields = version.field_sets.by_model.get(self.alias, [])
        return next((field for field in fields if field.role == "exposure"), None)


class Subject:
    def __init__(self, store: Store, name: str, question: Question) -> None:
        self.name = name
        self.store = store
        self.live = live = store.load_predictor(name)
        self.canary = store.canary(name)
        self.versions = Versions(store)
        self._trained: dict[tuple[Score, int], tuple[Family, Distribution]] = {}
        self.id_field = _id_field(live, question.on)
        self.time_field = _time_field(live, question.time)
        self.price: str | None = None
        """What is averaged as the price: a policy's output, or a model's prediction."""
        self.premium: Score | None = None
        if isinstance(live, StoredPolicy):
            self.scores = [Score(alias, model) for alias, model in live.models.items()]
            self.premium = _premium(live)
            self.approves = any(map(is_approval, live.spec.decisions))
            if question.output or any(formula.type == "number" for formula in live.formulas.outputs.values()):
                self.price = price_output(live, question.output)
            return
        assert isinstance(live, StoredModel)
        if question.output:
            raise TabserveError(f"'{name}' is a model, and --output is for policies.")
        self.scores = [Score("", live)]
        self.approves = isinstance(live.family, Binary)
        self.price = "prediction" if isinstance(live.family, Amounts) else None

    @property
    def all_scores(self) -> list[Score]:
        return [self.premium, *self.scores] if self.premium else self.scores

    @property
    def judgeable(self) -> list[Score]:
        """The perils of a premium name their targets alike, so a column of outcomes is of all of them together."""
        columns = Counter(score.family.target.column for score in self.scores)
        scores = [score for score in self.all_scores if score.family.has_direction]
        return [each for each in scores if each.total or not self.premium or columns[each.family.target.column] == 1]

    def learned_from_claims(self, score: Score) -> bool:
        return isinstance(self.live, StoredPolicy) and score.alias in self.live.learned_from_claims

    def version(self, number: int) -> StoredPredictor | None:
        return self.live if number == self.live.version else self.versions.get(self.name, number)

    def model(self, score: Score, version: int) -> StoredModel:
        """That of a version which is known to have the score."""
        model = score.model_in(self.version(version))
        assert model is not None
        return model

    def trained(self, score: Score, version: int) -> tuple[Family, Distribution]:
        """Its family and its answers in training. These are kept, since a log may have more versions than fit."""
        if (score, version) not in self._trained:
            model = self.model(score, version)
            self._trained[score, version] = model.family, model.manifest.prediction_distribution
        return self._trained[score, version]

    def is_in_service(self, number: int) -> bool:
        return number in (self.live.version, self.canary and self.canary.version)


def _premium(policy: StoredPolicy) -> Score | None:
    """That of `train --claims`."""
    parts = [model for model in policy.models.values() if model.name.startswith(f"{policy.name}-")]
    frequency = next((model for model in parts if isinstance(model.family, Poisson)), None)
    severity = next((model for model in parts if isinstance(model.family, Gamma)), None)
    if not (frequency and severity and RISK_PREMIUM in policy.formulas.outputs):
        return None
    changes = {"family": "tweedie", "exposure": frequency.family.target.exposure}
    return Score(RISK_PREMIUM, frequency, Tweedie(severity.family.target.model_copy(update=changes)))


def _named(fields: Sequence[Field], spelling: str) -> Field | None:
    for spellings in ([field.name for field in fields], [field.column for field in fields]):
        if found := HeaderIndex(spellings).find(spelling):
            return fields[found[0]]
    return None


def _id_field(live: StoredPredictor, on: str | None) -> Field | None:
    """A version from before ids had a role keeps one as an ignored field."""
    ignored = [field for field in live.fields if field.is_ignored]
    found = (on and _named(ignored, on)) or next((field for field in ignored if field.role == "id"), None)
    if on and not found:
        raise TabserveError(f"'{on}' is no id of '{live.name}'. {id_advice(live)}")
    return found or None


def id_advice(live: StoredPredictor) -> str:
    if ignored := [field.name for field in live.fields if field.is_ignored]:
        return f"If requests carry the id in one of its ignored fields, name that with --on: {listing(ignored)}."
    how = 'Give it a field with role = "id"' if isinstance(live, StoredPolicy) else "Train it with --id COLUMN"
    return f"{how}, and send that with each request."


def _time_field(live: StoredPredictor, spelling: str | None) -> Field | None:
    if spelling is None:
        return None
    dates = [field for field in live.inputs if field.type == "date"]
    if found := _named(dates, spelling):
        return found
    known = f"Its dates are {listing([field.name for field in dates])}." if dates else "It has none."
    raise TabserveError(f"--time names a date among the inputs of '{live.name}', which '{spelling}' is not. {known}")
