"""What the document says of a policy that it does not say of a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tabserve.api.schemas import markdown_text
from tabserve.common.figures import plain
from tabserve.store.policies import StoredPolicy
from tabserve.store.policy_words import reasons_of
from tabserve.store.stored import StoredPredictor


def description(model: StoredPredictor) -> str:
    if not isinstance(model, StoredPolicy):
        return markdown_text(model.description)
    policy = model.details()["policy"]
    names = [
        (name, f"{meaning} From {used['model']}, version {used['version']}.")
        for used in policy["models"].values()
        for name, meaning in used["meanings"].items()
    ]
    names += [(name, f"The constant {plain(number)}.") for name, number in policy["constants"].items()]
    rules = [
        (number, rule["when"], rule["decision"], reasons_of(rule)) for number, rule in enumerate(policy["rules"], 1)
    ]
    otherwise = [("", "Otherwise", policy["otherwise"], "")] if policy["otherwise"] else []
    parts = [
        markdown_text(model.description),
        policy["about"],
        _table(["Name", "Stands for"], names),
        _table(["Output", "Formula"], policy["outputs"].items()),
        _table(["Rule", "When", "Decision", "Reason"], [*rules, *otherwise]),
        markdown_text(policy["unscorable_rows"]),
    ]
    return "\n\n".join(filter(None, parts))


def batch_rules(model: StoredPredictor) -> str:
    if isinstance(model, StoredPolicy) and model.spec.unscorable:
        return (
            "A row that a model refuses is answered, with the warning `unscorable`. Only a malformed row refuses them "
            "all, and `loc` counts the rows from 0."
        )
    return "One bad row refuses them all, and `loc` counts the rows from 0."


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[markdown_text(" ".join(str(cell).split())) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines]) if lines else ""
