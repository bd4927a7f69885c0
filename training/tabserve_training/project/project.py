"""A spec applied to its table, ready to train."""

from __future__ import annotations

from dataclasses import dataclass

from tabserve.store.manifest import TableInfo
from tabserve_training.data.building import build_dataset, describe_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.leaks import leak_notes
from tabserve_training.spec.spec import Spec


@dataclass(frozen=True)
class Project:
    name: str
    spec: Spec
    dataset: Dataset
    table: TableInfo
    notes: list[str]


def make_project(name: str, spec: Spec, table: RawTable, is_own: bool, notes: list[str]) -> Project:
    dataset = build_dataset(spec, table)
    claims = spec.table.model_dump(include={"credit", "description"}) if is_own else {}
    info = TableInfo(rows=dataset.rows, sha256=table.sha256, columns=spec.table.columns, **claims)
    return Project(name, spec, dataset, info, [*table.notes, *describe_dataset(dataset), *leak_notes(dataset), *notes])
