"""`tabserve.train`: the command's steps, called from Python."""

from __future__ import annotations

import dataclasses
import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tabserve.cli.output import printable, show_summary_tables
from tabserve.cli.train import require_training_extra
from tabserve.common.errors import TabserveError
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve.library import LoadedModel, load, models_folder
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.scoring.frames import as_polars, is_frame
from tabserve_training.project.opening import open_file, open_named, open_project
from tabserve_training.project.preparing import prepared
from tabserve_training.project.project import Project
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.recipes import Recipe

_GIVEN_RECIPE = "given"


class _Start(Frozen):
    toward: int | None = None
    max_change: float | None = None


def train(
    table: Any,
    name: str | None,
    recipe: str | Mapping[str, Any] | None,
    seed: int,
    promote: bool,
    models: str | os.PathLike[str] | None,
    quiet: bool,
    options: dict[str, Any],
) -> LoadedModel:
    require_training_extra()
    store = Store(models_folder(models) or DEFAULT_FOLDER)
    try:
        recipes = {_GIVEN_RECIPE: Recipe.model_validate(recipe)} if isinstance(recipe, Mapping) else {}
        start = _Start.model_validate({key: options.pop(key) for key in _Start.model_fields if key in options})
        overrides, reading = _sort_options(options)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "recipe"
        raise TabserveError(f"'{place}' is invalid: {problem['msg']}.") from None
    project = _open(store, table, name, reading, overrides)
    spec = project.spec.model_copy(update={"recipes": project.spec.recipes | recipes})
    named = _GIVEN_RECIPE if isinstance(recipe, Mapping) else recipe
    project, named = prepared(store, dataclasses.replace(project, spec=spec), named, start.toward, start.max_change)

    def tell(*notes: str) -> None:
        if not quiet:
            print(*map(printable, notes), sep="\n")

    tell(*project.notes)
    for warning in project.warnings:
        warnings.warn(warning, stacklevel=3)
    from tabserve_training import training  # only now, since TensorFlow takes seconds to load

    new = training.train(store, project, named, seed)
    evaluation = new.manifest.evaluation
    tell(*new.notes, *evaluation.cautions, evaluation.verdict)
    if not quiet:
        show_summary_tables(new.movement)
    stored = f"Version {new.number} of {project.name} is stored"
    if not evaluation.beats_constant:
        warnings.warn(f"{stored}, but did not go live: it does not beat a constant answer.", stacklevel=3)
    elif evaluation.cautions and not promote and store.current(project.name) is None:
        tell(f"{stored}. If the possible leak is none, make it live: tabserve promote {project.name} {new.number}")
    elif store.promote(project.name, new.number, only_if_first=not promote):
        tell(f"{stored}, and live.")
    else:
        tell(f"{stored}. To make it live: tabserve promote {project.name} {new.number}")
    return load(project.name, new.number, store.root)


def _sort_options(options: dict[str, Any]) -> tuple[Overrides, ReadOptions]:
    defaults = dataclasses.asdict(Overrides())
    overrides, reading = {}, {}
    for key, value in options.items():
        if key in ReadOptions.model_fields:
            reading[key] = value
        elif key not in defaults:
            raise TypeError(
                f"train() has no option '{key}'.{did_you_mean(key, [*defaults, *ReadOptions.model_fields])}"
            )
        elif value is not None:
            is_one_of_many = defaults[key] == () and isinstance(value, str)
            overrides[key] = [value] if is_one_of_many else value
    return TypeAdapter(Overrides).validate_python(overrides), ReadOptions.model_validate(reading)


def _open(store: Store, table: Any, name: str | None, reading: ReadOptions, overrides: Overrides) -> Project:
    if isinstance(table, str | os.PathLike):
        if name and not overrides.target:
            return open_named(store, name, Path(table), reading, overrides, adopt_example=True)
        return open_project(store, os.fspath(table), name, None, reading, overrides)
    if not is_frame(table):
        raise TypeError(f"train() takes a data frame or a path, not a {type(table).__name__}.")
    if not name:
        raise TabserveError("A frame has no file to name its model after: pass name='...'.")
    # In memory: no row is left in the models folder.
    parquet = io.BytesIO()
    as_polars(table).write_parquet(parquet)
    source = Source("the frame", parquet.getvalue())
    if overrides.target:
        return open_file(store, name, source, reading, overrides)
    return open_named(store, name, source, reading, overrides, adopt_example=True)
