"""`tabserve inspect`."""

from __future__ import annotations

from tabserve.cli.options import (
    Category,
    Date,
    DecimalMark,
    Encoding,
    File,
    Header,
    HeaderRow,
    Ignore,
    Missing,
    Models,
    Number,
    Order,
    Protect,
    Sheet,
    TargetColumn,
    TaskChoice,
)
from tabserve.cli.output import say, show_table
from tabserve.common.errors import shorten
from tabserve.tables.options import ReadOptions

_BLOCKS = " ▁▂▃▄▅▆▇█"
_STATISTICS = ("min", "median", "mean", "max", "sd")


def inspect(
    file: File,
    target: TargetColumn = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    protect: Protect = None,
    category: Category = None,
    number: Number = None,
    date: Date = None,
    missing: Missing = None,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Show a table's statistics, histograms and inferred fields, without training or writing anything."""
    from tabserve_training.project.inspection import inspect_table
    from tabserve_training.spec.overrides import Overrides

    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    overrides = Overrides(
        target, task, ignore or (), protect or (), category or (), number or (), date or (), missing or ()
    )
    found = inspect_table(file, options, overrides)
    fields, pictures = [], []
    for summary in found.summaries:
        field = summary.field
        kind = (
            ("optional " if field.optional else "") + field.type + ("" if field.role == "input" else f", {field.role}")
        )
        fields.append([field.column, field.name, kind, f"{summary.missing:,}", shorten(field.accepts)])
        counts = [count for _, count in summary.bars]
        bars = "".join(_BLOCKS[-(-8 * count // max(counts))] for count in counts)
        if summary.is_categorical:
            bars += "  " + ", ".join(f"{shorten(name)} {count:,}" for name, count in summary.bars[:3])
        pictures.append([field.name, *(summary.statistics.get(name, "") for name in _STATISTICS), bars])
    show_table(["Column", "Field", "Type", "Missing", "Accepts"], fields, f"{file.name}: {found.rows:,} rows")
    show_table(["Field", *_STATISTICS, "Histogram"], pictures)
    for note in found.notes:
        say(note)
