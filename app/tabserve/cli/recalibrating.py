"""`tabserve recalibrate`."""

from __future__ import annotations

from tabserve.cli.evaluate import AsOf, DecisionDate, Window
from tabserve.cli.options import DecimalMark, Encoding, File, Header, HeaderRow, Models, Name, Order, Sheet
from tabserve.cli.output import say
from tabserve.cli.revising import Promote, Version
from tabserve.cli.train import go_live, require_training_extra
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.tables.options import ReadOptions


def recalibrate(
    name: Name,
    file: File,
    window: Window = None,
    as_of: AsOf = None,
    time: DecisionDate = None,
    version: Version = None,
    promote: Promote = False,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Store a version with the same ranking, whose level, and slope if the rows support it, fit new outcomes."""
    require_training_extra()
    from tabserve.tables.readers.source import Source
    from tabserve_training.assessment.reading import Question
    from tabserve_training.recalibration import version as recalibration

    store = Store(models or DEFAULT_FOLDER)
    base = store.load(name, version)
    store.check_writable(name)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    question = Question(window=window, as_of=as_of.date() if as_of else None, time=time)
    new = recalibration.recalibrate(base, Source.from_path(file), options, question)
    for note in new.notes:
        say(note)
    go_live(store, name, store.add_version(name, new.files), new.evaluation, promote, models)
