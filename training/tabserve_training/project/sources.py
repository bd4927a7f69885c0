"""Finding a model's spec and table: beside it, among the examples, or by download."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from tabserve.common.errors import NotFound, listing
from tabserve.common.names import did_you_mean
from tabserve.store.folder import Store, examples_folder
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve_training.data.columns import RawTable, checksum, load_table
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.reading import load_spec
from tabserve_training.spec.spec import SPEC_FILE, Spec, SpecError, TableSpec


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


def own_table(table: TableSpec, folder: Path, option: str = "--data") -> Source:
    if table.url:
        return Source.from_path(_download(table.url, table.sha256))
    if table.path is None:
        raise SpecError("The spec names no table: give [table] a path, or pass --data FILE.")
    file = Path(os.path.normpath(folder / Path(table.path).expanduser()))
    if not file.exists():
        raise TableError(f"The spec's table '{file}' does not exist. Correct its path, or pass {option} FILE.")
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


@dataclass(frozen=True)
class SpecTable:
    """The table that a spec is to be applied to."""

    spec: Spec
    source: Source
    reading: ReadOptions
    is_own: bool
    """Whether it is the one that the spec describes."""

    @property
    def _expected(self) -> list[str]:
        return [self.spec.target.column, *self.spec.fields, *map(self.spec.column_of, self.spec.fields)]

    def load(self) -> RawTable:
        return load_table(self.source, self.reading, self._expected, self.spec.table.columns)

    def reopen(self) -> Table:
        return Table(self.source, self.reading, expected=self._expected, columns=self.spec.table.columns)


def spec_table(spec: Spec, folder: Path, data: Path | Source | None, options: ReadOptions | None) -> SpecTable:
    """`data`, or else the spec's own. The way to read that one says nothing of another."""
    source = as_source(data) if data else own_table(spec.table, folder)
    is_own = data is None or is_own_table(spec.table, folder, source)
    stated = spec.table.model_dump(include=set(ReadOptions.model_fields)) if is_own else {}
    reading = ReadOptions.model_validate(stated | (options or ReadOptions()).model_dump(exclude_none=True))
    return SpecTable(spec, source, reading, is_own)


def claims_table(claims: ClaimsSpec, folder: Path, given: Path | Source | None) -> tuple[Source, ReadOptions]:
    """Likewise."""
    own = TableSpec(path=claims.path)
    if given is None and claims.path is None:
        raise SpecError("The spec names no table of claims: give [claims] a path, or pass --claims FILE.")
    source = as_source(given) if given else own_table(own, folder, "--claims")
    is_own = given is None or is_own_table(own, folder, source)
    return source, ReadOptions.model_validate(
        claims.model_dump(include=set(ReadOptions.model_fields)) if is_own else {}
    )


def as_source(table: Path | Source) -> Source:
    return Source.from_path(table) if isinstance(table, Path) else table


def table_location(file: Path, store: Store, name: str) -> str:
    """Relative where the table sits beside the models folder, so that the two can move together."""
    file = file.absolute()
    nearby = file.resolve().is_relative_to(store.root.resolve().parent) and not store.root.is_symlink()
    return Path(os.path.relpath(file, store.folder(name))).as_posix() if nearby else str(file)
