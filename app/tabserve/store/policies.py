"""A version of a policy: its file as published, and a manifest that pins its models."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tabserve.common.arrays import Floats
from tabserve.common.errors import BundleError, Problem, TabserveError
from tabserve.common.frozen import Frozen
from tabserve.families.shape import Shape
from tabserve.families.tweedie import Gamma, Poisson
from tabserve.model.drift import PREDICTION, Distribution
from tabserve.model.predictions import Predictions
from tabserve.policy.conventions import CURRENT, Conventions
from tabserve.policy.decisions import Decisions
from tabserve.policy.file import FILE_NAME, PolicyError, PolicyFile
from tabserve.policy.policy import Policy
from tabserve.policy.readings import standing_for
from tabserve.policy.spec import is_approval, is_decline
from tabserve.store import bundle, policy_words
from tabserve.store.manifest import FORMAT
from tabserve.store.policy_report import render_report
from tabserve.store.stored import Description, StoredModel, StoredPredictor


class Pin(Frozen):
    model: str
    version: int
    checksum: str


class PolicyManifest(Frozen):
    format: int = FORMAT
    published_at: str
    models: dict[str, Pin]
    conventions: Conventions = Conventions()


@dataclass(frozen=True)
class PolicyBundle:
    manifest: PolicyManifest
    file: PolicyFile
    models: Mapping[str, StoredModel]
    report: str | None = None
    """Of the training by peril that made its models."""

    @classmethod
    def pinning(cls, file: PolicyFile, models: Mapping[str, StoredModel]) -> PolicyBundle:
        pins = {}
        for alias, model in models.items():
            pins[alias] = Pin(model=model.name, version=model.version, checksum=model.bundle.checksum)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(PolicyManifest(published_at=now, models=pins, conventions=CURRENT), file, models)

    def pack(self) -> dict[str, bytes]:
        report = {bundle.REPORT: self.report.encode()} if self.report else {}
        return bundle.with_manifest(self.manifest, {FILE_NAME: self.file.content} | report)


class StoredPolicy(Policy, StoredPredictor):
    bundle: PolicyBundle
    models: Mapping[str, StoredModel]

    def __init__(self, name: str, version: int, bundle: PolicyBundle) -> None:
        identities: dict[str, Shape] = {alias: model.identity for alias, model in bundle.models.items()}
        Policy.__init__(self, bundle.file, bundle.models, identities, bundle.manifest.conventions)
        StoredPredictor.__init__(self, name, version, bundle)
        self.title = self.spec.title or name
        self.description = self.spec.description
        self.created_at = bundle.manifest.published_at
        self.uses = tuple(dict.fromkeys((model.name, model.version) for model in self.models.values()))
        self.headline = "uses " + ", ".join(f"{name}:{version}" for name, version in self.uses)
        self.origin = "policy"
        self.width = self.row_cells()
        self.beats_constant = True  # a weak model is in it only if it was forced live, or named by its version
        self.learned_from_claims = _learned_from_claims(self.models)
        read = [field.name for field, _ in self._read]
        self.distributions, self._watched = _distributions(self.models, read, self.learned_from_claims)
        policy = self.details()["policy"]
        self.report = render_report(
            self.identity, self.title, self.description, self.fields, policy, bundle.report
        ).encode()

    def monitored(self, predictions: Predictions) -> Floats:
        assert isinstance(predictions, Decisions)
        blocks = [self.models[alias].monitored(part) for alias, part in predictions.parts.items()]
        return np.concatenate(blocks, axis=1)[:, self._watched]

    def refusals(self, predictions: Predictions) -> Collection[Collection[Problem]]:
        assert isinstance(predictions, Decisions)
        return [*predictions.refused.values(), *predictions.refused_by_models()]

    def drop_stored_files(self) -> None:
        for model in self.models.values():
            model.drop_stored_files()

    def summary(self) -> Description:
        return {"task": "policy", "score": None}

    def details(self) -> Description:
        spec = self.spec
        models = {}
        for alias, model in self.models.items():
            models[alias] = model.identity | {"column": standing_for(model).column, "score": model.headline}
            models[alias]["meanings"] = policy_words.meanings(self, alias)
        policy = spec.model_dump(include={"otherwise", "unscorable", "constants", "outputs", "rules"}) | {
            "about": policy_words.what_it_is(self),
            "unscorable_rows": policy_words.unscorable_rows(self),
            "undecided": spec.undecided if spec.rules else None,
            "approvals": list(filter(is_approval, spec.decisions)),
            "declines": list(filter(is_decline, spec.decisions)),
            "models": models,
            "published_at": self.created_at,
        }
        return {"policy": policy, "wordings": [text for model in self.models.values() for text in model.wordings]}


def _learned_from_claims(models: Mapping[str, StoredModel]) -> set[str]:
    """The severities beside a frequency that know only the policies with a claim, though they price every one."""

    def known_rows(model: StoredModel) -> int:
        return sum(model.manifest.input_distributions[0].counts)

    policies = max((known_rows(model) for model in models.values() if isinstance(model.family, Poisson)), default=0)
    severities = {alias: model for alias, model in models.items() if isinstance(model.family, Gamma)}
    return {alias for alias, model in severities.items() if known_rows(model) < policies / 2}


def _distributions(
    models: Mapping[str, StoredModel], read: Collection[str], unwatched: Collection[str]
) -> tuple[dict[str, Distribution], list[int]]:
    """What drift is measured against, and the positions of those among all the models' `monitored` columns.

    A field is compared with the table of the model that leans on it most. The first model's prediction comes last.
    `read` names the fields that formulas read, whose every shift may move a decision. The tables of the `unwatched`
    models are no measure of the traffic.
    """
    listed = [
        (alias, name, bins.model_copy(update={"watched": False}) if alias in unwatched else bins)
        for alias, model in models.items()
        for name, bins in model.distributions.items()
    ]
    first = next(alias for alias in models if alias not in unwatched)
    positions: dict[str, int] = {}
    for position, (alias, name, bins) in enumerate(listed):
        label = f"({alias})" if name == PREDICTION and alias != first else name
        rival = listed[positions.setdefault(label, position)][2]
        if (bins.watched, bins.leaning) > (rival.watched, rival.leaning):
            positions[label] = position
    positions[PREDICTION] = positions.pop(PREDICTION)
    distributions = {name: listed[position][2] for name, position in positions.items()}
    for name in distributions.keys() & read:
        distributions[name] = distributions[name].model_copy(update={"effects": None})
    return distributions, list(positions.values())


def holds_policy(folder: Path) -> bool:
    return (folder / FILE_NAME).exists()


def pins(folder: Path) -> list[Pin]:
    """Of the version in this folder. A model has none."""
    return list(_read(folder)[0].models.values()) if holds_policy(folder) else []


def training_report(folder: Path) -> str | None:
    return _report(_read(folder)[1]) if (folder / bundle.REPORT).exists() else None


def _report(files: Mapping[str, bytes]) -> str | None:
    return files[bundle.REPORT].decode() if bundle.REPORT in files else None


def read_policy(name: str, version: int, folder: Path, load: Callable[[str, int], StoredModel]) -> StoredPolicy:
    manifest, files = _read(folder)
    models = {alias: _pinned(pin, load) for alias, pin in manifest.models.items()}
    try:
        return StoredPolicy(name, version, PolicyBundle(manifest, PolicyFile(files[FILE_NAME]), models, _report(files)))
    except PolicyError as error:
        raise BundleError(str(error).removesuffix(".")) from None


def _read(folder: Path) -> tuple[PolicyManifest, dict[str, bytes]]:
    names = [FILE_NAME, *[bundle.REPORT] * (folder / bundle.REPORT).exists()]
    document, files, _ = bundle.read_files(folder, names)
    try:
        return PolicyManifest.model_validate(document), files
    except ValidationError:
        raise BundleError(f"{bundle.MANIFEST} is not a policy's") from None


def _pinned(pin: Pin, load: Callable[[str, int], StoredModel]) -> StoredModel:
    needs = f"it needs version {pin.version} of '{pin.model}'"
    try:
        model = load(pin.model, pin.version)
    except TabserveError as error:
        raise BundleError(f"{needs}. {str(error).removesuffix('.')}") from None
    if model.bundle.checksum != pin.checksum:
        raise BundleError(f"{needs}, which has been replaced since. Publish the policy again")
    return model
