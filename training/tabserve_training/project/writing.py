"""Writing a spec for people to read, and amending one without losing their edits."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tomlkit

from tabserve.common import atomic
from tabserve.common.figures import plain
from tabserve.common.frozen import Frozen
from tabserve_training.data.columns import RawTable
from tabserve_training.data.target import infer_target
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

_PREAMBLE = """\
# Inferred from the table. Edit anything and train again: this file is never overwritten.
# type: number, integer, flag, category or date.  role: input, protected or ignored.
# Requests beyond min and max, or outside categories (unless open = true), are refused.
# A field may also have a unit, a description, and monotone = "increasing" or "decreasing".

"""


def new_spec(spec: Spec) -> str:
    fields = {
        name: {"column": field.column, "type": field.type} | _section(field) for name, field in spec.fields.items()
    }
    document = {"title": spec.title, "description": spec.description, "table": _section(spec.table)}
    return _PREAMBLE + tomlkit.dumps(document | {"target": _section(spec.target), "fields": fields})


def amended_spec(text: str, spec: Spec, table: RawTable, overrides: Overrides, path: Path) -> str:
    target = table.find(spec.target.column)
    if overrides.target and table.require("target column", overrides.target) is not target:
        raise SpecError(f"{path} predicts '{spec.target.column}'. For another target, name a new model with --name.")
    document: Any = tomlkit.parse(text)
    if overrides.task and overrides.task != spec.target.task:
        for key in ("min", "max", "positive"):
            document["target"].pop(key, None)
        inferred = _section(infer_target(table, Overrides(spec.target.column, overrides.task)))
        document["target"].update({key: inferred[key] for key in ("task", "min", "positive") if key in inferred})
    fields = {column.name: name for name in spec.fields if (column := table.find(spec.column_of(name), name))}
    changes = (
        ("role", "ignored", overrides.ignore),
        ("role", "protected", overrides.protect),
        ("type", "category", overrides.category),
    )
    for key, value, columns in changes:
        for column_name in columns:
            name = fields.get(table.require("column", column_name).name)
            if name is None and value != "ignored":
                raise SpecError(f"{path} has no field for the column '{column_name}'. Add one there.")
            if name is not None and getattr(spec.fields[name], key) != value:
                document["fields"][name][key] = value
    return tomlkit.dumps(document)


def save_spec(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.replace(path, text.encode())


def _section(record: Frozen) -> dict[str, Any]:
    return {key: _readable(value) for key, value in record.model_dump(exclude_defaults=True).items()}


def _readable(value: Any) -> Any:
    if isinstance(value, tuple):
        array = tomlkit.array()
        array.extend(value)
        return array.multiline(len(str(value)) > 100)
    return plain(value) if isinstance(value, float) else value
