"""What training would make of a table."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import load_table
from tabserve_training.data.counts import written_out
from tabserve_training.data.describing import describe_dataset
from tabserve_training.data.fields import read_field
from tabserve_training.data.summaries import Summary, summarise
from tabserve_training.inference.fields import infer_fields
from tabserve_training.inference.leaks import leak_notes
from tabserve_training.inference.protection import suggest_protection, with_default_protection
from tabserve_training.project.drafting import draft_spec
from tabserve_training.spec.overrides import Overrides


@dataclass(frozen=True)
class Inspection:
    rows: int
    summaries: list[Summary]
    notes: list[str]


def inspect_table(file: Path, options: ReadOptions, overrides: Overrides) -> Inspection:
    table = written_out(load_table(Source.from_path(file), options, overrides.columns), overrides.count)
    overrides, protected = with_default_protection(table, overrides)
    spec = None
    if overrides.target:
        spec, notes = draft_spec(table, overrides)
        fields = spec.fields
    else:
        fields, notes = infer_fields(table, overrides)
    summaries = []
    for name, field in fields.items():
        if not field.is_ignored:
            column = table.require("column", field.column or name)
            summaries.append(summarise(*read_field(name, field, column)))
        elif spec is None:
            notes.append(f"Ignored '{field.column}': {field.description}.")
    if spec is not None:
        dataset = build_dataset(spec, table)
        summaries.insert(0, summarise(dataset.family.field, dataset.y))
        notes += [*describe_dataset(dataset), *leak_notes(dataset)]
    return Inspection(table.rows, summaries, [*table.notes, *notes, *protected, *suggest_protection(fields)])
