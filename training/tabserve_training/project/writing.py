"""Writing a spec for people to read, and amending one without losing their edits."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from tabserve.common import atomic
from tabserve.common.figures import plain
from tabserve.common.frozen import Frozen
from tabserve_training.data.columns import RawTable
from tabserve_training.inference.changes import field_changes
from tabserve_training.inference.constraints import stated_constraints
from tabserve_training.inference.derived import stated_formulas
from tabserve_training.project.drafting import Keys, table_changes, target_changes
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.spec import AUTO, Spec, SpecError

_PREAMBLE = """\
# Inferred from the table. Edit anything and train again: your edits are never overwritten.
# type: number, integer, flag, category, date or text.  role: input, control, protected, ignored or id.
# Requests beyond min and max, or outside categories (unless open = true), are refused.
# A field may also have a unit, a description, and monotone = "increasing" or "decreasing".
# With guess = true, each training guesses the directions that you leave open. free = true keeps a field from that.

"""


def new_spec(spec: Spec) -> str:
    fields = {}
    for name, field in spec.fields.items():
        fields[name] = _field_section(field)
    document: Keys = {"title": spec.title, "description": spec.description}
    document |= ({"guess": True} if spec.guess else {}) | {"table": _section(spec.table)}
    document |= {"claims": _section(spec.claims)} if spec.claims else {}
    return _PREAMBLE + tomlkit.dumps(document | {"target": _section(spec.target), "fields": fields})


def _field_section(field: FieldSpec) -> Keys:
    if field.formula:
        return {key: value for key, value in _section(field).items() if key != "role"}
    return {"column": field.column, "type": field.type} | _section(field)


def amended_spec(text: str, spec: Spec, table: RawTable, overrides: Overrides, path: Path) -> str:
    target = table.find(spec.target.column)
    if overrides.target and table.require("target column", overrides.target) is not target:
        raise SpecError(f"{path} predicts '{spec.target.column}'. For another target, name a new model with --name.")
    document: Any = tomlkit.parse(text)
    _change(document.setdefault("target", {}), target_changes(spec, table, overrides))
    if stated := table_changes(table, overrides):
        for old, new in (("weight", "count"), ("count", "weight")):  # a column changes from the one to the other
            if new in stated and stated[new] == getattr(spec.table, old):
                stated.setdefault(old, None)
        _change(document.setdefault("table", {}), stated)
    exposure = overrides.exposure and spec.field_named(overrides.exposure)
    for column in filter(None, [overrides.weight, overrides.count]):
        if (name := spec.field_named(column)) and name != exposure:
            _change(document["fields"][name], {"role": "ignored"})
    text = with_field_changes(tomlkit.dumps(document), field_changes(spec, table, overrides))
    text = with_field_changes(text, stated_formulas(parse_spec(text, path), overrides))
    return with_field_changes(text, stated_constraints(parse_spec(text, path), table, overrides))


def with_field_changes(text: str, changes: dict[str, Keys]) -> str:
    document: Any = tomlkit.parse(text)
    for name, keys in changes.items():
        if keys:  # a part's spec lists only the fields that it says something of
            _change(document.setdefault("fields", {}).setdefault(name, {}), keys)
    return tomlkit.dumps(document)


def write_threshold(path: Path, threshold: float, *, only_if_auto: bool = False) -> bool:
    """Writes a threshold down, so that later versions keep it. Returns whether it did."""
    with suppress(OSError, SpecError, TOMLKitError):  # the spec is the user's, who may be editing it
        document: Any = tomlkit.parse(read_spec_text(path))
        if not only_if_auto or document["target"].get("threshold") == AUTO:
            document["target"]["threshold"] = threshold
            save_spec(path, tomlkit.dumps(document))
            return True
    return False


def with_section_changes(text: str, section: str, keys: Keys) -> str:
    if not keys:
        return text
    document: Any = tomlkit.parse(text)
    _change(document.setdefault(section, {}), keys)
    return tomlkit.dumps(document)


def _change(section: Any, keys: dict[str, Any]) -> None:
    for key, value in keys.items():
        if value is None:
            section.pop(key, None)
        elif section.get(key) != value:
            section[key] = readable(value) if value and isinstance(value, dict) else value


def save_spec(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.replace(path, text.encode())


def _section(record: Frozen) -> dict[str, Any]:
    return {key: readable(value) for key, value in record.model_dump(exclude_defaults=True).items() if value != {}}


def readable(value: Any) -> Any:
    if isinstance(value, tuple):
        array = tomlkit.array()
        array.extend(value)
        return array.multiline(len(str(value)) > 100)
    if isinstance(value, dict) and all(isinstance(each, float) for each in value.values()):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    return plain(value) if isinstance(value, float) else value
