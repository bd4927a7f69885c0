"""What `--derive` adds to a spec."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any

from tabserve.common.names import snake_case
from tabserve.formulas.source import Source
from tabserve_training.data.columns import RawTable
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

Keys = dict[str, Any]


def stated_formulas(spec: Spec, overrides: Overrides) -> dict[str, Keys]:
    """The keys of each derived field, and of each column that is only to feed one."""
    changes: dict[str, Keys] = {}
    for name, text in _formulas(overrides).items():
        taken = spec.field_named(name)
        if taken and not spec.fields[taken].formula:
            raise SpecError(f"'{name}' is already a column of the table. Give the formula another name.")
        changes[name] = {"formula": text, "role": None}
    for spelling in overrides.formula_only:
        if operand := spec.field_named(spelling):
            changes[operand] = {"flat": True, "monotone": None, "free": None}
    return changes


def ignored_formulas(spec: Spec, overrides: Overrides) -> tuple[dict[str, Keys], Overrides]:
    """The keys of each derived field that `--ignore` names, and the overrides that are left for the table's columns."""
    names = {spelling: spec.field_named(spelling) for spelling in overrides.ignore}
    derived = {spelling: name for spelling, name in names.items() if name and spec.fields[name].formula}
    columns = [spelling for spelling in overrides.ignore if spelling not in derived]
    return {name: {"role": "ignored"} for name in derived.values()}, replace(overrides, ignore=columns)


def with_operands_kept(table: RawTable, overrides: Overrides) -> Overrides:
    """A column that is ignored, and that a formula reads, is still asked for. It moves the answer only through that."""
    read = set()
    for text in _formulas(overrides).values():
        read |= {node.id for node in ast.walk(Source(text).parse()) if isinstance(node, ast.Name)}
    operands = []
    for spelling in overrides.ignore:
        column = table.require("column", spelling).name
        if read & {column, snake_case(column)}:
            operands.append(spelling)
    ignored = [spelling for spelling in overrides.ignore if spelling not in operands]
    return replace(overrides, ignore=ignored, formula_only=operands)


def _formulas(overrides: Overrides) -> dict[str, str]:
    formulas = {}
    for stated in overrides.derive:
        name, equals, text = stated.partition("=")
        if not equals or not name.strip().isidentifier() or text.startswith("="):
            raise SpecError("--derive takes a name and a formula, such as --derive 'ratio=amount / income'.")
        formulas[snake_case(name)] = text.strip()
    return formulas
