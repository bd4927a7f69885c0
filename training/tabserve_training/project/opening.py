"""Opening a project by a model's name, or by a table from which a spec is inferred."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from tabserve.common.errors import TabserveError, listing
from tabserve.store.folder import Store, examples_folder
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve_training.data.columns import RawTable, load_table
from tabserve_training.data.counts import written_out
from tabserve_training.data.filtering import filtered
from tabserve_training.inference.derived import with_operands_kept
from tabserve_training.inference.protection import suggest_protection, with_default_protection
from tabserve_training.project.drafting import draft_spec, new_categories
from tabserve_training.project.project import Project, make_project
from tabserve_training.project.safeguards import with_statements
from tabserve_training.project.sources import is_own_table, own_table, spec_path, table_location
from tabserve_training.project.writing import amended_spec, new_spec, save_spec, with_field_changes, with_read_options
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, Spec, TableSpec


def model_name(file: Path) -> str:
    stem = re.sub(r"(\.(csv|tsv|tab|txt|dat|data|xlsx|parquet))?(\.gz)?$", "", file.name, flags=re.IGNORECASE)
    return re.sub(r"[^\w-]+", "-", stem.lower()).strip("-")[:80] or "model"


def open_project(
    store: Store, source: str, name: str | None, data: Path | None, options: ReadOptions, overrides: Overrides
) -> Project:
    """`source` is a model's name, or a table's path."""
    file = Path(source)
    has_spec = file.name == source and any(
        (root / source / SPEC_FILE).is_file() for root in (store.root, examples_folder())
    )
    if overrides.target and (file.is_file() or not has_spec):
        if data:
            raise TabserveError("Give the table once: either 'train FILE --target COLUMN' or 'train NAME --data FILE'.")
        return open_file(store, name or model_name(file), file, options, overrides)
    if not has_spec and (file.is_file() or file.suffix or any(file.glob("*.parquet"))):
        names = Table(Source.from_path(file), options).names
        raise TabserveError(f"Say which column to predict with --target. The columns are: {listing(names, 40)}.")
    if name:
        raise TabserveError("--name names a new model, in 'tabserve train FILE --target COLUMN --name NAME'.")
    return open_named(store, source, data, options, overrides, adopt_example=True)


def open_named(
    store: Store,
    name: str,
    data: Path | Source | None = None,
    options: ReadOptions | None = None,
    overrides: Overrides | None = None,
    *,
    adopt_example: bool = False,
) -> Project:
    """Use the model's own spec. `overrides` are written into it, and the user's other edits stay."""
    path = spec_path(store, name, adopt_example)
    text = read_spec_text(path)
    spec = parse_spec(text, path)
    source = _as_source(data) if data else own_table(spec.table, path.parent)
    is_own = data is None or is_own_table(spec.table, path.parent, source)
    stated = spec.table.model_dump(include=set(ReadOptions.model_fields)) if is_own else {}
    reading = ReadOptions.model_validate(stated | (options or ReadOptions()).model_dump(exclude_none=True))
    expected = [spec.target.column, *spec.fields, *map(spec.column_of, spec.fields)]
    table = load_table(source, reading, expected, spec.table.columns)
    table = filtered(table, (overrides and overrides.where) or spec.table.where)
    table = written_out(table, _count_column(spec, table, overrides or Overrides()))
    amended = amended_spec(text, spec, table, with_operands_kept(table, overrides), path) if overrides else text
    if overrides and options and is_own:
        amended = with_read_options(amended, options)
    notes = [f"Using the spec in {path}."]
    if amended != text:
        notes.append("The choices on the command line were added to it.")
    if widened := new_categories(parse_spec(amended, path), table):
        amended = with_field_changes(amended, widened)
        notes.append(f"The table has new categories of {listing([*widened])}, which the spec now takes.")
    reopen = partial(Table, source, reading, expected=expected, columns=spec.table.columns)
    project = make_project(name, amended, path, table, is_own, notes, reopen)
    if overrides and amended != text:
        save_spec(path, amended)
    return project


def open_file(store: Store, name: str, file: Path | Source, options: ReadOptions, overrides: Overrides) -> Project:
    """Infer a spec and write it down, unless the model has one already."""
    path = store.folder(name) / SPEC_FILE
    if path.exists():
        return open_named(store, name, file, options, overrides)
    table = filtered(load_table(_as_source(file), options, overrides.columns), overrides.where)
    table = written_out(table, overrides.count)
    place = table_location(file, store, name) if isinstance(file, Path) else None
    choices, protected = with_default_protection(table, with_operands_kept(table, overrides))
    spec, drafted = draft_spec(table, choices, TableSpec(path=place, **options.model_dump()))
    spec = with_statements(spec, table, choices)
    text = new_spec(spec)
    notes = [*drafted, *protected, *suggest_protection(spec.fields)]
    notes.append(f"The spec is in {path}: edit it, then run 'tabserve train {name}'.")
    reopen = partial(Table, _as_source(file), options, expected=choices.columns)
    project = make_project(name, text, path, table, True, notes, reopen)
    if store.add_file(name, SPEC_FILE, text.encode()):
        return project
    return open_named(store, name, file, options, overrides)  # another training wrote its spec meanwhile


def _count_column(spec: Spec, table: RawTable, overrides: Overrides) -> str | None:
    is_now_the_weight = overrides.weight and table.require("weight column", overrides.weight).name == spec.table.count
    return overrides.count or (None if is_now_the_weight else spec.table.count)


def _as_source(table: Path | Source) -> Source:
    return Source.from_path(table) if isinstance(table, Path) else table
