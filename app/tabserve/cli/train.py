"""`tabserve train`. The trainer is imported only when it runs."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabserve.cli.going_live import Candidate, show_release
from tabserve.cli.options import (
    Adverse,
    AsJson,
    AsOf,
    Blank,
    Cap,
    Category,
    ClaimDate,
    Claims,
    ClaimsSheet,
    Control,
    Count,
    Data,
    Date,
    DecimalMark,
    Decreasing,
    Derive,
    Develop,
    Encoding,
    End,
    Exposure,
    Family,
    Free,
    Group,
    Header,
    HeaderRow,
    Id,
    Ignore,
    Increasing,
    Missing,
    Models,
    Number,
    Offset,
    On,
    Order,
    Outside,
    PerilColumn,
    Protect,
    Require,
    Seed,
    Sheet,
    Shuffle,
    Special,
    Start,
    TargetColumn,
    TaskChoice,
    Text,
    Threshold,
    Time,
    Trend,
    Unit,
    Unmatched,
    Use,
    Weight,
    Where,
    option,
)
from tabserve.cli.output import progress_bar, say
from tabserve.cli.trained import Trained
from tabserve.common.errors import TabserveError
from tabserve.store.bundle import REPORT
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.store.manifest import Evaluation
from tabserve.tables.options import ReadOptions

if TYPE_CHECKING:
    from tabserve_training.project.perils.book import Book
    from tabserve_training.project.preparing import Request
    from tabserve_training.project.project import Project

_TRAINING_MODULES = ("tensorflow", "catboost", "keras", "sklearn", "matplotlib", "pooch")


def train(
    source: Annotated[str, typer.Argument(metavar="NAME|FILE", help="A model with a spec, or a table with --target.")],
    target: TargetColumn = None,
    name: Annotated[str | None, option("name", "The new model's name.", show_default="the file's")] = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    id_column: Id = None,
    protect: Protect = None,
    use: Use = None,
    increasing: Increasing = None,
    decreasing: Decreasing = None,
    free: Free = None,
    require: Require = None,
    category: Category = None,
    number: Number = None,
    date: Date = None,
    text: Text = None,
    derive: Derive = None,
    special: Special = None,
    missing: Missing = None,
    family: Family = None,
    exposure: Exposure = None,
    exposure_unit: Unit = None,
    offset: Offset = None,
    control: Control = None,
    blank: Blank = None,
    cap: Cap = None,
    develop: Develop = None,
    trend: Trend = None,
    as_of: AsOf = None,
    adverse: Adverse = None,
    threshold: Threshold = None,
    weight: Weight = None,
    count: Count = None,
    group: Group = None,
    time: Time = None,
    shuffle: Shuffle = False,
    where: Where = None,
    claims: Claims = None,
    on: On = None,
    peril: PerilColumn = None,
    start: Start = None,
    end: End = None,
    claim_date: ClaimDate = None,
    unmatched: Unmatched = None,
    outside: Outside = None,
    claims_sheet: ClaimsSheet = None,
    data: Data = None,
    recipe: Annotated[
        str | None,
        option("recipe", "default, a learner's name, or one of the spec's.", show_default="rating if stated"),
    ] = None,
    toward: Annotated[
        int | None, option("toward", "Start from this version's rating table, and keep its bands.", metavar="VERSION")
    ] = None,
    max_change: Annotated[
        float | None, option("max-change", "With --toward, the most that a factor may move.", metavar="PERCENT")
    ] = None,
    seed: Seed = 0,
    promote: Annotated[bool, option("promote", "Make the new version live even if another is.")] = False,
    as_json: AsJson = False,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Evaluate a model, fit it on all rows and store it as a new version."""
    require_training_extra()
    from tabserve_training.project.opening import open_project, subject_of
    from tabserve_training.project.perils.opening import is_book, open_book
    from tabserve_training.project.perils.tables import ClaimsOptions
    from tabserve_training.project.preparing import Request, prepared
    from tabserve_training.spec.overrides import Overrides

    store = Store(models or DEFAULT_FOLDER)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    overrides = Overrides(
        target=target,
        task=task,
        ignore=ignore or (),
        id=id_column,
        protect=protect or (),
        use=use or (),
        increasing=increasing or (),
        decreasing=decreasing or (),
        free=free or (),
        require=require or (),
        category=category or (),
        number=number or (),
        date=date or (),
        text=text or (),
        derive=derive or (),
        special=special or (),
        missing=missing or (),
        family=family,
        exposure=exposure,
        exposure_unit=exposure_unit,
        offset=offset,
        control=control or (),
        blank=blank,
        cap=cap,
        develop=develop or (),
        trend=trend,
        as_of=as_of,
        adverse=adverse,
        threshold=threshold,
        weight=weight,
        count=count,
        group=group,
        time=time,
        shuffle=shuffle,
        where=where,
    )
    given = ClaimsOptions(claims, tuple(on or ()), peril, start, end, claim_date, unmatched, outside, claims_sheet)
    subject = subject_of(store, source, name, data, overrides)
    if is_book(store, subject.name, given):
        book = open_book(store, subject.name, subject.table, given, options, overrides)
        trained = _train_premium(store, book, Request(recipe, seed, toward, max_change), models)
    else:
        project = open_project(store, subject, options, overrides)
        trained = train_model(store, *prepared(store, project, recipe, toward, max_change), seed, models)
    trained.tell(trained.judged(promote), as_json=as_json)


def train_model(store: Store, project: Project, recipe: str, seed: int, models: Path | None) -> Trained:
    with progress_bar(f"Training {project.name}", [*project.cautions, *project.warnings]) as advance:
        from tabserve_training import training

        new = training.train(store, project, recipe, seed, advance)
    return Trained.model(Candidate(store, project.name, new.number, models), new, project.dataset.family)


def _train_premium(store: Store, book: Book, request: Request, models: Path | None) -> Trained:
    from tabserve_training.perils.training import PremiumTraining

    name = book.project.name
    training = PremiumTraining(store, book, request)
    with progress_bar(f"Training {name}", [*book.project.cautions, *training.warnings]) as advance:
        new = training.run(advance)
    return Trained.premium(Candidate(store, name, new.number, models), new)


def require_training_extra() -> None:
    if not all(map(find_spec, _TRAINING_MODULES)):
        raise TabserveError(
            "Training needs the 'train' extra, tabserve[train]. In a clone of the project, run: pip install '.[train]'"
        )


def go_live(store: Store, name: str, version: int, evaluation: Evaluation, promote: bool, models: Path | None) -> None:
    say(f"Stored version {version} of {name}. Its report is {store.version_folder(name, version) / REPORT}")
    candidate = Candidate(store, name, version, models)
    release = candidate.judged(
        beats_constant=evaluation.beats_constant, has_cautions=bool(evaluation.cautions), promote=promote
    )
    show_release(version, release)
