"""`tabserve import`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from tabserve.cli.options import (
    DecimalMark,
    Encoding,
    Header,
    HeaderRow,
    Ignore,
    Models,
    Name,
    Protect,
    Sheet,
    TaskChoice,
    option,
)
from tabserve.cli.output import say
from tabserve.cli.train import go_live, require_training_extra
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.tables.options import ReadOptions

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


def import_network(
    name: Name,
    network: Annotated[Path, typer.Argument(metavar="MODEL.keras", help="A network saved as .keras or .h5.")],
    data: Annotated[Path, option("data", "Its table, before any scaling.")],
    target: Annotated[str, option("target", "The column that it predicts.")],
    input_scaler: Annotated[Path | None, typer.Option(help="The inputs' scaler, in a joblib file.")] = None,
    target_scaler: Annotated[Path | None, typer.Option(help="The target's scaler, in a joblib file.")] = None,
    inputs: Inputs = None,
    classes: Classes = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    protect: Protect = None,
    promote: Annotated[bool, option("promote", "Make the new version live even if another is.")] = False,
    models: Models = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Store a Keras network and its scalers as a version, checked against Keras's own answers.

    The network is loaded in safe mode. Loading a joblib file runs code: give only scalers that you trust.
    """
    require_training_extra()
    from tabserve.tables.readers.source import Source
    from tabserve_training.data.columns import load_table
    from tabserve_training.spec.overrides import Overrides

    store = Store(models or DEFAULT_FOLDER)
    store.check_writable(name)
    options = ReadOptions(decimal=decimal, encoding=encoding, sheet=sheet, header=header, header_row=header_row)
    overrides = Overrides(target, task, ignore=ignore or (), protect=protect or ())
    table = load_table(Source.from_path(data), options, overrides.columns)
    table.require("target column", target)

    # Only now, since Keras takes seconds to load.
    from tabserve_training.importing.bundling import bundle_import
    from tabserve_training.importing.conversion import Saved, convert

    converted = convert(Saved(network, input_scaler, target_scaler, inputs or (), classes or ()), table, overrides)
    for note in (*table.notes, *converted.dataset.notes, *converted.explanation):
        say(note)
    manifest, files = bundle_import(name, converted, table, network)
    say(manifest.evaluation.verdict, style="bold")
    go_live(store, name, store.add_version(name, files), manifest.evaluation, promote, models)
