"""A spec applied to its table, ready to train."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from tabserve.store.manifest import TableInfo
from tabserve.tables.readers.table import Table
from tabserve_training.data.building import build_dataset, describe_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.derived import refuse_broken_directions
from tabserve_training.families import objective_of
from tabserve_training.inference.leaks import leak_notes
from tabserve_training.project.safeguards import open_to_guess
from tabserve_training.spec.spec import Spec


@dataclass(frozen=True)
class Project:
    name: str
    spec: Spec
    dataset: Dataset
    table: TableInfo
    notes: list[str]
    cautions: list[str]
    """Those of the notes that bear on how far the scores can be trusted."""
    reopen: Callable[[], Table]
    """The table again, for a model with other fields to read."""

    @property
    def description(self) -> str:
        parts = [self.spec.description, self.table.description or ""]
        return " ".join(map(str.strip, parts)).strip()


def make_project(
    name: str, spec: Spec, table: RawTable, is_own: bool, notes: list[str], reopen: Callable[[], Table]
) -> Project:
    """`is_own` says whether the table is the one that the spec describes and credits."""
    dataset = build_dataset(spec, table)
    if spec.guess and objective_of(dataset.family).worse_way:
        dataset = replace(dataset, open_to_guess=open_to_guess(spec))
    refuse_broken_directions(dataset)
    stated = {"columns", "weight", "count", "time"} | ({"credit", "description"} if is_own else set())
    info = TableInfo(rows=dataset.rows, sha256=table.sha256, **spec.table.model_dump(include=stated))
    leaks = leak_notes(dataset)
    all_notes = [*table.notes, *describe_dataset(dataset), *leaks, *notes]
    return Project(name, spec, dataset, info, all_notes, leaks, reopen)
