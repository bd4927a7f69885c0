"""A model's spec and table, found from what the user typed."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tabserve.model.errors import NotFound, TabserveError, listing
from tabserve.model.manifest import TableInfo
from tabserve.model.names import did_you_mean
from tabserve.model.store import Store, examples_folder
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.source import Source
from tabserve.tables.table import Table
from tabserve_training.data.columns import RawTable, checksum, load_table
from tabserve_training.data.dataset import Dataset, build_dataset, describe_dataset
from tabserve_training.data.inference import Choices, infer_fields, infer_group, infer_target, suggest_protection
from tabserve_training.data.leaks import leak_notes
from tabserve_training.spec import SPEC_FILE, Spec, SpecError, TableSpec, load_spec, parse_spec, read_spec_text
from tabserve_training.spec_writing import amended_spec, new_spec, save_spec


@dataclass(frozen=True)
class Project:
    name: str
    spec: Spec
    dataset: Dataset
    table: TableInfo
    notes: list[str]


def model_name(file: Path) -> str:
    stem = re.sub(r"(\.(csv|tsv|tab|txt|dat|data|xlsx|parquet))?(\.gz)?$", "", file.name, flags=re.IGNORECASE)
    return re.sub(r"[^\w-]+", "-", stem.lower()).strip("-")[:80] or "model"


def open_project(
    store: Store, source: str, name: str | None, data: Path | None, options: ReadOptions, choices: Choices
) -> Project:
    """`source` is a model's name, or a table's path."""
    file = Path(source)
    has_spec = file.name == source and any(
        (root / source / SPEC_FILE).is_file() for root in (store.root, examples_folder())
    )
    if choices.target and (file.is_file() or not has_spec):
        if data:
            raise TabserveError("Give the table once: either 'train FILE --target COLUMN' or 'train NAME --data FILE'.")
        return open_file(store, name or model_name(file), file, options, choices)
    if not has_spec and (file.is_file() or file.suffix):
        names = Table(Source.from_path(file), options).names
        raise TabserveError(f"Say which column to predict with --target. The columns are: {listing(names, 40)}.")
    if name:
        raise TabserveError("--name names a new model, in 'tabserve train FILE --target COLUMN --name NAME'.")
    return open_named(store, source, data, options, choices, adopt_example=True)


def open_named(
    store: Store,
    name: str,
    data: Path | None = None,
    options: ReadOptions | None = None,
    choices: Choices | None = None,
    *,
    adopt_example: bool = False,
) -> Project:
    """Use the model's own spec. `choices` are written into it, and the user's other edits stay."""
    path = _spec_path(store, name, adopt_example)
    text = read_spec_text(path)
    spec = parse_spec(text, path)
    source = Source.from_path(data) if data else _own_table(spec.table, path.parent)
    is_own = data is None or _is_own_table(spec.table, path.parent, source)
    stated = spec.table.model_dump(include=set(ReadOptions.model_fields)) if is_own else {}
    reading = ReadOptions.model_validate(stated | (options or ReadOptions()).model_dump(exclude_none=True))
    expected = [spec.target.column, *spec.fields, *map(spec.column_of, spec.fields)]
    table = load_table(source, reading, expected, spec.table.columns)
    amended = amended_spec(text, spec, table, choices, path) if choices else text
    project = _project(name, parse_spec(amended, path), table, is_own, [f"Using the spec in {path}."])
    if amended != text:
        save_spec(path, amended)
        project.notes.append("The choices on the command line were added to it.")
    return project


def open_file(store: Store, name: str, file: Path, options: ReadOptions, choices: Choices) -> Project:
    """Infer a spec and write it down, unless the model has one already."""
    path = store.folder(name) / SPEC_FILE
    if path.exists():
        return open_named(store, name, file, options, choices)
    table = load_table(Source.from_path(file), options, choices.columns)
    target = infer_target(table, choices)
    fields, notes = infer_fields(table, choices)
    location = TableSpec(path=_location(file, store, name), group=infer_group(table, fields), **options.model_dump())
    title = f"{target.column} from {file.name}"
    text = new_spec(Spec(title=title, table=location, target=target, fields=fields))
    notes += [*suggest_protection(fields), f"The spec is in {path}: edit it, then run 'tabserve train {name}'."]
    project = _project(name, parse_spec(text, path), table, True, notes)
    save_spec(path, text)
    return project


def _project(name: str, spec: Spec, table: RawTable, is_own: bool, notes: list[str]) -> Project:
    dataset = build_dataset(spec, table)
    claims = spec.table.model_dump(include={"credit", "description"}) if is_own else {}
    info = TableInfo(rows=dataset.rows, sha256=table.sha256, columns=spec.table.columns, **claims)
    return Project(name, spec, dataset, info, [*table.notes, *describe_dataset(dataset), *leak_notes(dataset), *notes])


def _spec_path(store: Store, name: str, adopt_example: bool) -> Path:
    path, example = store.folder(name) / SPEC_FILE, examples_folder() / name / SPEC_FILE
    if path.exists():
        return path
    if not example.exists():
        known = sorted({p.parent.name for root in (store.root, examples_folder()) for p in root.glob(f"*/{SPEC_FILE}")})
        raise NotFound(
            f"There is no spec {path}.{did_you_mean(name, known)} The models are: {listing(known)}. "
            "To train on your own table, run 'tabserve train FILE --target COLUMN'."
        )
    if not adopt_example:
        return example
    path.parent.mkdir(parents=True, exist_ok=True)
    table = load_spec(example).table.path
    if table and not (path.parent / table).exists() and (example.parent / table).parent == example.parent:
        shutil.copyfile(example.parent / table, path.parent / table)
    shutil.copyfile(example, path)
    return path


def _own_table(table: TableSpec, folder: Path) -> Source:
    if table.url:
        return Source.from_path(_download(table.url, table.sha256))
    if table.path is None:
        raise SpecError("The spec names no table: give [table] a path, or pass --data FILE.")
    file = Path(os.path.normpath(folder / Path(table.path).expanduser()))
    if not file.exists():
        raise TableError(f"The spec's table '{file}' does not exist. Correct its path, or pass --data FILE.")
    source = Source.from_path(file)
    if table.sha256 and checksum(source) != table.sha256.lower():
        raise TableError(f"'{file}' does not have the sha256 that the spec states.")
    return source


def _download(url: str, sha256: str | None) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path=pooch.os_cache("tabserve")))
    except OSError as error:
        raise TableError(
            f"{url} could not be downloaded ({type(error).__name__}). Pass a copy with --data FILE."
        ) from None
    except ValueError:
        raise TableError(f"The download of {url} does not have the sha256 that the spec states.") from None


def _is_own_table(table: TableSpec, folder: Path, source: Source) -> bool:
    if table.sha256:
        return checksum(source) == table.sha256.lower()
    own = folder / Path(table.path or "").expanduser()
    return own.is_file() and checksum(Source.from_path(own)) == checksum(source)


def _location(file: Path, store: Store, name: str) -> str:
    """Relative where the table sits beside the models folder, so that the two can move together."""
    file = file.absolute()
    nearby = file.resolve().is_relative_to(store.root.resolve().parent) and not store.root.is_symlink()
    return Path(os.path.relpath(file, store.folder(name))).as_posix() if nearby else str(file)
