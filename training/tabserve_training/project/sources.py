"""Finding a model's spec and table: beside it, among the examples, or by download."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tabserve.common.errors import NotFound, TabserveError, listing
from tabserve.common.names import did_you_mean
from tabserve.store.folder import Store, examples_folder
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.source import Source
from tabserve_training.data.columns import checksum
from tabserve_training.spec.reading import load_spec
from tabserve_training.spec.spec import SPEC_FILE, SpecError, TableSpec


def spec_path(store: Store, name: str, adopt_example: bool) -> Path:
    path, example = store.folder(name) / SPEC_FILE, examples_folder() / name / SPEC_FILE
    if path.exists():
        return path
    if not example.exists():
        specs = [*store.root.glob(f"*/{SPEC_FILE}"), *examples_folder().glob(f"*/{SPEC_FILE}")]
        known = sorted({spec.parent.name for spec in specs})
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


def own_table(table: TableSpec, folder: Path) -> Source:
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


def is_own_table(table: TableSpec, folder: Path, source: Source) -> bool:
    if table.sha256:
        return checksum(source) == table.sha256.lower()
    own = folder / Path(table.path or "").expanduser()
    return bool(table.path) and own.exists() and checksum(Source.from_path(own)) == checksum(source)


def scoring_table(folder: Path, data: Path | None) -> tuple[Source, ReadOptions]:
    """`data`, or else the table of the spec in a model's folder, with the way to read it."""
    path = folder / SPEC_FILE
    if not path.exists():
        if data is None:
            raise TabserveError(f"There is no spec in {folder}, so name a table with --data.")
        return Source.from_path(data), ReadOptions()
    stated = load_spec(path).table
    source = Source.from_path(data) if data else own_table(stated, folder)
    is_own = data is None or is_own_table(stated, folder, source)
    return source, ReadOptions.model_validate(
        stated.model_dump(include=set(ReadOptions.model_fields)) if is_own else {}
    )


def table_location(file: Path, store: Store, name: str) -> str:
    """Relative where the table sits beside the models folder, so that the two can move together."""
    file = file.absolute()
    nearby = file.resolve().is_relative_to(store.root.resolve().parent) and not store.root.is_symlink()
    return Path(os.path.relpath(file, store.folder(name))).as_posix() if nearby else str(file)
