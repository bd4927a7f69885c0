"""`tabserve import`: edited rating tables, and Keras networks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tabserve.cli.going_live import Candidate, show_release
from tabserve.cli.options import (
    AsJson,
    DecimalMark,
    Encoding,
    Header,
    HeaderRow,
    Ignore,
    Models,
    Name,
    Order,
    Protect,
    Sheet,
    TaskChoice,
    option,
)
from tabserve.cli.output import say, show_table
from tabserve.cli.train import go_live, require_training_extra, train_model
from tabserve.cli.trained import Trained
from tabserve.common.errors import TabserveError
from tabserve.common.notes import Concern, Note, as_notes
from tabserve.store.bundle import REPORT
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.versions import rate_book, rating_version

_FORMATS = (".xlsx", ".csv", ".sql")
_NETWORKS = (".keras", ".h5", ".hdf5")
_MOST_CHANGES_SHOWN = 200

Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        help="The network's inputs in order, each a column or COLUMN_CATEGORY; may be repeated.",
        show_default="the scaler's names, else the table's columns",
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", help="The classes in the network's order; may be repeated.", show_default="sorted"),
]


def import_model(
    name: Name,
    file: Annotated[Path, typer.Argument(help="An edited rating table (.xlsx, .csv), or a network (.keras, .h5).")],
    data: Annotated[
        Path | None,
        option("data", "The table to score or refit on; a network's, unscaled.", show_default="the spec's"),
    ] = None,
    version: Annotated[
        int | None,
        typer.Option(
            help="The version that was exported.",
            show_default="the live or newest rating table; for --refit, that most like the file",
        ),
    ] = None,
    refit: Annotated[bool, option("refit", "Write the edits into the spec, and fit the rest around them.")] = False,
    note: Annotated[str | None, option("note", "With --refit: why the edits were made.", metavar="TEXT")] = None,
    target: Annotated[str | None, option("target", "The column that a network predicts.")] = None,
    input_scaler: Annotated[Path | None, typer.Option(help="The inputs' scaler, in a joblib file.")] = None,
    target_scaler: Annotated[Path | None, typer.Option(help="The target's scaler, in a joblib file.")] = None,
    inputs: Inputs = None,
    classes: Classes = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    protect: Protect = None,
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
    """Store an edited rating table, or a Keras network and its scalers, as a version.

    A rating table is used exactly as edited, unless it is refitted. A network is loaded in safe mode, and checked
    against Keras's own answers. Loading a joblib file runs code: give only scalers that you trust.
    """
    require_training_extra()
    from tabserve.tables.readers.source import Source
    from tabserve_training.data.columns import load_table
    from tabserve_training.spec.overrides import Overrides

    if note and not refit:
        raise TabserveError("--note goes into the spec beside the edits, so it needs --refit.")
    if as_json and not refit:
        raise TabserveError("--json describes a training, so it needs --refit.")
    store = Store(models or DEFAULT_FOLDER)
    store.check_writable(name)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    if file.suffix.lower() in _FORMATS or (file.suffix.lower() not in _NETWORKS and not target):
        if any([input_scaler, target_scaler, inputs, classes, task, ignore, protect]):
            raise TabserveError("Scalers, inputs, classes and roles describe a network. A rating table takes none.")
        base, edited, notes = _read_tariff(store, name, file, version, options, refit=refit)
        if refit:
            trained = _refit(store, base, edited, data, note, notes, models)
            trained.tell(trained.candidate.offered(promote), as_json=as_json)
        else:
            number = _store_exactly(store, base, edited, file, data, notes)
            say(f"Stored version {number} of {name}. Its report is {store.version_folder(name, number) / REPORT}")
            show_release(number, Candidate(store, name, number, models).offered(promote))
        return
    if refit:
        raise TabserveError("--refit is for an edited rating table. A network is stored as it is.")
    if data is None or target is None:
        raise TabserveError("A network needs its table and the column that it predicts: pass --data and --target.")
    overrides = Overrides(target, task, ignore=ignore or (), protect=protect or ())
    table = load_table(Source.from_path(data), options, overrides.columns)
    table.require("target column", target)

    # Only now, since Keras takes seconds to load.
    from tabserve_training.importing.bundling import bundle_import
    from tabserve_training.importing.conversion import Saved, convert

    converted = convert(Saved(file, input_scaler, target_scaler, inputs or (), classes or ()), table, overrides)
    for note in (*table.notes, *converted.dataset.notes, *converted.explanation):
        say(note)
    manifest, files = bundle_import(name, converted, table, file)
    say(manifest.evaluation.verdict, style="bold")
    go_live(store, name, store.add_version(name, files), manifest.evaluation, promote, models)


def _read_tariff(
    store: Store, name: str, file: Path, version: int | None, options: ReadOptions, *, refit: bool
) -> tuple[StoredModel, RateBook, list[str]]:
    """The version that was exported, what was made of it, and notes."""
    from tabserve.tables.readers.source import Source
    from tabserve.tariffs.edits.assembling import assemble
    from tabserve.tariffs.edits.matching import nearest_trained, version_on_scale
    from tabserve.tariffs.edits.reading import read_lines, stated_scale

    base = store.load(name, version or rating_version(store, name))
    old = rate_book(store, base)
    source = Source.from_path(file)
    lines, notes = read_lines(source, options, old)
    if old.tariff.points:
        scaled = version_on_scale(store, name, version, file.name, stated_scale(source, lines))
        if scaled != base.version:
            notes.append(f"The file is on the points scale of version {scaled}, so the import starts from that.")
            base = store.load(name, scaled)
            old = rate_book(store, base)
    if refit and version is None:
        base = store.load(name, nearest_trained(store, name, old, lines) or base.version)
        old = rate_book(store, base)
        notes.append(f"The file is taken as an edit of version {base.version}; --version names another.")
    return base, assemble(old, lines), notes


def _refit(
    store: Store,
    base: StoredModel,
    edited: RateBook,
    data: Path | None,
    note: str | None,
    notes: list[str],
    models: Path | None,
) -> Trained:
    from tabserve_training.importing.refit import refit_of

    refit = refit_of(store, base, edited, data, note)
    project = replace(refit.project, notes=[*as_notes(notes, Concern.CHANGE), *refit.project.notes])
    trained = train_model(store, project, refit.recipe, refit.seed, models)
    if not refit.save():
        return trained
    saved = Note(f"The edits are now stated in {refit.path}, so every training keeps them.", Concern.NEXT)
    return replace(trained, notes=[*trained.notes, saved])


def _store_exactly(
    store: Store, base: StoredModel, new: RateBook, file: Path, data: Path | None, notes: list[str]
) -> int:
    from tabserve_training.importing.tariff import bundle_edit
    from tabserve_training.project.scoring import scoring_table

    for note in notes:
        say(note)
    edited = bundle_edit(base, rate_book(store, base), new, file.name, *scoring_table(store.folder(base.name), data))
    say(new.summary())
    changes = [[cell.text for cell in row] for row in edited.changed_cells.rows]
    say(f"Cells that differ from version {base.version}: {len(changes):,}.")
    if changes:
        show_table(edited.changed_cells.header, changes[:_MOST_CHANGES_SHOWN])
        if len(changes) > _MOST_CHANGES_SHOWN:
            say("The report lists the rest.")
        for effect in edited.effects:
            say(f"{effect.title}. {effect.about}")
            if effect.rows:
                show_table(effect.header, [[cell.text for cell in row] for row in effect.rows])
    for note in edited.notes:
        say(note)
    say(edited.evaluation.verdict, style="bold")
    return store.add_version(base.name, edited.files)
