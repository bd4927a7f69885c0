"""`tabserve.train`: the command's steps, called from Python."""

from __future__ import annotations

import dataclasses
import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tabserve.cli.briefing import TRAIN_LINES
from tabserve.cli.going_live import Candidate
from tabserve.cli.train import require_training_extra
from tabserve.cli.trained import Trained
from tabserve.common.errors import TabserveError
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve.library import LoadedModel, load, models_folder
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.scoring.frames import as_polars, is_frame
from tabserve_training.project.opening import Subject, open_project, subject_of
from tabserve_training.project.perils.book import Book
from tabserve_training.project.perils.opening import is_book, open_book
from tabserve_training.project.perils.tables import ClaimsOptions
from tabserve_training.project.preparing import Request, prepared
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
        given = _claims_options(options)
        overrides, reading = _sort_options(options)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "recipe"
        raise TabserveError(f"'{place}' is invalid: {problem['msg']}.") from None
    request = Request(_GIVEN_RECIPE if isinstance(recipe, Mapping) else recipe, seed, start.toward, start.max_change)
    subject = _subject(store, table, name, overrides)
    name = subject.name
    if is_book(store, name, given):
        book = open_book(store, name, subject.table, given, reading, overrides)
        book = dataclasses.replace(book, project=_with_recipes(book.project, recipes))
        trained = _train_premium(store, book, request)
    else:
        project = _with_recipes(open_project(store, subject, reading, overrides), recipes)
        trained = _train_model(store, project, request)

    number, release = trained.candidate.version, trained.judged(promote)
    if not quiet:
        trained.briefing(release).show(TRAIN_LINES)
    if not trained.beats_constant:
        warnings.warn(release.sentence, stacklevel=3)
    elif release.is_refused:
        raise TabserveError(release.sentence)
    return load(name, number, store.root)


def _train_model(store: Store, project: Project, request: Request) -> Trained:
    project, recipe = prepared(store, project, request.recipe, request.toward, request.max_change)
    _warn(project.warnings)
    from tabserve_training import training  # only now, since TensorFlow takes seconds to load

    new = training.train(store, project, recipe, request.seed)
    return Trained.model(_candidate(store, project.name, new.number), new, project.dataset.family)


def _train_premium(store: Store, book: Book, request: Request) -> Trained:
    from tabserve_training.perils.training import PremiumTraining

    training = PremiumTraining(store, book, request)
    _warn(training.warnings)
    new = training.run(lambda stage, share: None)
    return Trained.premium(_candidate(store, book.project.name, new.number), new)


def _candidate(store: Store, name: str, version: int) -> Candidate:
    return Candidate(store, name, version, None if store.root == Path(DEFAULT_FOLDER) else store.root)


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=5)  # the caller of tabserve.train


def _with_recipes(project: Project, recipes: dict[str, Recipe]) -> Project:
    spec = project.spec.model_copy(update={"recipes": project.spec.recipes | recipes})
    return dataclasses.replace(project, spec=spec)


def _claims_options(options: dict[str, Any]) -> ClaimsOptions:
    """Takes them out of `options`."""
    claims = options.pop("claims", None)
    keys = {field.name: options.pop(field.name) for field in dataclasses.fields(ClaimsOptions) if field.name in options}
    on = keys.pop("on", None) or ()
    table = None if claims is None else _as_table(claims, "the claims")
    return ClaimsOptions(table, (on,) if isinstance(on, str) else tuple(on), **keys)


def _sort_options(options: dict[str, Any]) -> tuple[Overrides, ReadOptions]:
    defaults = dataclasses.asdict(Overrides())
    known = [*defaults, *ReadOptions.model_fields, *dataclasses.asdict(ClaimsOptions())]
    overrides, reading = {}, {}
    for key, value in options.items():
        if key in ReadOptions.model_fields:
            reading[key] = value
        elif key not in defaults:
            raise TypeError(f"train() has no option '{key}'.{did_you_mean(key, known)}")
        elif value is not None:
            is_one_of_many = defaults[key] == () and isinstance(value, str)
            overrides[key] = [value] if is_one_of_many else value
    return TypeAdapter(Overrides).validate_python(overrides), ReadOptions.model_validate(reading)


def _subject(store: Store, table: Any, name: str | None, overrides: Overrides) -> Subject:
    given = _as_table(table, "the frame")
    if isinstance(given, Path) and (overrides.target or not name):
        return subject_of(store, os.fspath(table), name, None, overrides)
    if not name:
        raise TabserveError("A frame has no file to name its model after: pass name='...'.")
    return Subject(name, given, is_by_name=not overrides.target)


def _as_table(table: Any, title: str) -> Path | Source:
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if not is_frame(table):
        raise TypeError(f"train() takes a data frame or a path, not a {type(table).__name__}.")
    # In memory: no row is left in the models folder.
    parquet = io.BytesIO()
    as_polars(table).write_parquet(parquet)
    return Source(title, parquet.getvalue())
