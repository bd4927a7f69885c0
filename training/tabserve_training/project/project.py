"""A spec applied to its table, ready to train."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tabserve.common.notes import Concern, Note, as_notes
from tabserve.store.manifest import TableInfo
from tabserve.tables.readers.table import Table
from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.derived import refuse_broken_directions
from tabserve_training.data.describing import describe_dataset, describe_fields
from tabserve_training.data.statements import Statements
from tabserve_training.families import objective_of
from tabserve_training.inference.leaks import leak_notes
from tabserve_training.project.safeguards import open_to_guess
from tabserve_training.project.stated.inputs import Inputs
from tabserve_training.project.stated.reading import has_statements
from tabserve_training.project.stated.resolving import stated_in
from tabserve_training.recipes import is_rating_table
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.recipes import Recipe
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
    text: str = ""
    """Of the spec."""
    statements: Statements = field(default_factory=Statements)
    left_out: list[str] = field(default_factory=list)
    """How the table was read, and which of its rows were not used."""
    options: tuple[str, ...] = ()
    """Those of the command that the spec does not keep."""
    warnings: list[str] = field(default_factory=list)
    """What the user must hear before training starts, however quiet it is."""
    is_on_own_table: bool = True
    """Whether the table is the one that the spec names."""

    def dataset_for(self, recipe: Recipe) -> Dataset:
        """Only a rating table follows the statements. Nothing is guessed of a gap whose cell is fixed."""
        if not is_rating_table(recipe):
            return self.dataset
        open_to_guess = {
            name: {"monotone"} & set(keys) if name in self.statements.with_stated_gaps else keys
            for name, keys in self.dataset.open_to_guess.items()
        }
        return replace(self.dataset, statements=self.statements, open_to_guess=open_to_guess)

    @property
    def all_notes(self) -> list[Note]:
        return as_notes([*as_notes([*self.cautions, *self.warnings], Concern.CAUTION), *self.notes])

    @property
    def description(self) -> str:
        parts = [self.spec.description, self.table.description or ""]
        return " ".join(map(str.strip, parts)).strip()


def make_project(
    name: str, text: str, path: Path, table: RawTable, is_own: bool, notes: list[str], reopen: Callable[[], Table]
) -> Project:
    """`is_own` says whether the table is the one that the spec describes and credits."""
    spec = parse_spec(text, path)
    dataset = checked_dataset(spec, table)
    stated = {"columns", "weight", "count", "time", "where"} | ({"credit", "description"} if is_own else set())
    info = TableInfo(rows=dataset.rows, sha256=table.sha256, **spec.table.model_dump(include=stated))
    leaks = leak_notes(dataset)
    described = describe_fields(dataset) if spec.claims else describe_dataset(dataset)
    all_notes = [*as_notes(table.notes, Concern.LEFT_OUT), *described, *leaks, *notes]
    left_out = [*table.notes, *dataset.left_out]
    project = Project(name, spec, dataset, info, all_notes, leaks, reopen, left_out=left_out, is_on_own_table=is_own)
    return with_spec(project, spec, text, SpecLines(read_spec_text(path) if path.exists() else text))


def checked_dataset(spec: Spec, table: RawTable) -> Dataset:
    dataset = build_dataset(spec, table)
    if spec.guess and objective_of(dataset.family).worse_way:
        dataset = replace(dataset, open_to_guess=open_to_guess(spec))
    refuse_broken_directions(dataset)
    return dataset


def with_spec(project: Project, spec: Spec, text: str, lines: SpecLines) -> Project:
    """`spec` may differ from the project's only in what it states of a rating table."""
    statements = Statements()
    if has_statements(spec):
        statements = stated_in(spec, project.dataset, Inputs(spec, project.dataset), lines)
    return replace(project, spec=spec, text=text, statements=statements)
