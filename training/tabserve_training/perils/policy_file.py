"""The lines of `policy.toml` that add the perils up. Any other line, or an edited one, is the user's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tomlkit

from tabserve.common.errors import TabserveError, listing
from tabserve.common.names import letters
from tabserve.common.notes import Concern, Topic
from tabserve.fields.field import Field
from tabserve.policy.file import FILE_NAME
from tabserve_training.data.claims.perils import Peril
from tabserve_training.data.filtering import names_read
from tabserve_training.project.perils.parts import MEASURES, part_name
from tabserve_training.spec.claims import RISK_PREMIUM

_FIRST = """\
# Training writes the perils' models and outputs, and risk_premium. It keeps every line that you add or change.
# Add your loadings under [outputs], such as gross_premium = "round(risk_premium / 0.65, 2)", and publish.

"""


def policy_text(text: str | None, name: str, title: str, perils: Sequence[Peril]) -> tuple[str, list[str]]:
    """From the file as it is, if there is one. Also gives notes."""
    document: Any = tomlkit.parse(text or _FIRST + tomlkit.dumps({"title": title}))
    models, outputs = (document.setdefault(section, tomlkit.table()) for section in ("models", "outputs"))
    earlier = _perils_in(models, name)
    names = [peril.name for peril in perils]
    is_usual = _usual_lines(outputs, earlier)
    for gone in set(earlier) - set(names):
        for measure in MEASURES:
            models.pop(_alias(gone, measure), None)
        outputs.pop(_output(gone), None)
    for peril in perils:
        for measure in MEASURES:
            models[_alias(peril.name, measure)] = part_name(name, peril.name, measure)

    written = {_output(peril.name): _product(peril.name, peril.cover) for peril in perils}
    written.setdefault(RISK_PREMIUM, _sum(names))
    kept = [key for key, formula in written.items() if outputs.get(key, formula) != formula and key not in is_usual]
    changed = {key: formula for key, formula in written.items() if key not in kept}
    document["outputs"] = _with_lines(outputs, changed)
    _refuse_a_broken_sum(document, names, earlier)
    told = {key: f"Kept as you wrote it in {FILE_NAME}: {key}. Training would write: {written[key]}" for key in kept}
    topic = Topic(Concern.CHANGE, f"Kept as you wrote them in {FILE_NAME}:", ". Training would write them otherwise.")
    notes: list[str] = [topic.note(text, key) for key, text in told.items()]
    return tomlkit.dumps(document), notes


def refuse_taken_names(fields: Sequence[Field], perils: Sequence[Peril]) -> None:
    names = [RISK_PREMIUM, *(_output(peril.name) for peril in perils)]
    names += [_alias(peril.name, measure) for peril in perils for measure in MEASURES]
    for field in fields:
        if field.role != "ignored" and {letters(field.name), letters(field.column)} & set(map(letters, names)):
            raise TabserveError(
                f"The premium has an output named as the column '{field.column}'. Leave that out with "
                f"--ignore '{field.column}', or rename it."
            )


def _alias(peril: str, measure: str) -> str:
    return f"{peril or 'claim'}_{measure}"


def _output(peril: str) -> str:
    return f"{peril}_premium" if peril and peril != "risk" else RISK_PREMIUM if not peril else "risk_peril_premium"


def _product(peril: str, cover: str | None) -> str:
    product = " * ".join(_alias(peril, measure) for measure in MEASURES)
    return f"{product} if ({cover}) else 0" if cover else product


def _sum(perils: Sequence[str]) -> str:
    return " + ".join(sorted(map(_output, perils)))


def _perils_in(models: Any, name: str) -> list[str]:
    """Those of the last training."""
    perils = [alias.removesuffix("_frequency") for alias in models if alias.endswith("_frequency")]
    return [own for own in ("", *perils) if models.get(_alias(own, "frequency")) == part_name(name, own, "frequency")]


def _usual_lines(outputs: Any, perils: Sequence[str]) -> set[str]:
    """The outputs that stand as training wrote them. A cover is the spec's to state, whatever it was then."""
    usual = {RISK_PREMIUM} if outputs.get(RISK_PREMIUM) == _sum(perils) else set()
    for peril in perils:
        formula, product = str(outputs.get(_output(peril))), _product(peril, None)
        if formula == product or (formula.startswith(f"{product} if (") and formula.endswith(") else 0")):
            usual.add(_output(peril))
    return usual


def _with_lines(outputs: Any, lines: dict[str, str]) -> Any:
    """A new one goes first, since a formula reads only those above it."""
    table = tomlkit.table()
    lines = {key: tomlkit.string(text, literal='"' in text and "'" not in text) for key, text in lines.items()}
    new = [key for key in lines if key not in outputs]
    for key in new:
        if key != RISK_PREMIUM:
            table[key] = lines[key]
    pending = RISK_PREMIUM in new
    for key, item in outputs.value.body:
        if pending and key is not None and key.key not in lines:
            table[RISK_PREMIUM], pending = lines[RISK_PREMIUM], False
        table.raw_append(key, item)
    table.update({key: formula for key, formula in lines.items() if table.get(key) != formula})
    return table


def _refuse_a_broken_sum(document: Any, perils: Sequence[str], earlier: Sequence[str]) -> None:
    """Now, rather than after training, or in silence."""
    formulas = [*document["outputs"].values(), *(rule["when"] for rule in document.get("rules", ()))]
    read = {name for formula in formulas for name in names_read(str(formula))}
    unread = [_output(peril) for peril in perils if peril and peril not in earlier and _output(peril) not in read]
    gone = [peril for peril in earlier if peril not in perils]
    lost = read & {name for peril in gone for name in (_output(peril), *(_alias(peril, each) for each in MEASURES))}
    if unread:
        raise TabserveError(
            f"You changed {RISK_PREMIUM} in {FILE_NAME}, and it lacks the new {listing(unread)}. Add it."
        )
    if lost := lost - {RISK_PREMIUM}:
        raise TabserveError(
            f"{FILE_NAME} reads {listing(sorted(lost))}, but that peril is no longer priced alone. Take it out. "
            f"The perils are now: {listing(perils)}."
        )
