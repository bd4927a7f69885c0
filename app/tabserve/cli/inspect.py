"""`tabserve inspect`."""

from __future__ import annotations

import math

from tabserve.cli.options import (
    Adverse,
    Blank,
    Category,
    Control,
    Count,
    Date,
    DecimalMark,
    Encoding,
    Exposure,
    Family,
    File,
    Group,
    Header,
    HeaderRow,
    Ignore,
    Missing,
    Models,
    Number,
    Offset,
    Order,
    Protect,
    Sheet,
    Shuffle,
    Special,
    TargetColumn,
    TaskChoice,
    Text,
    Time,
    Unit,
    Use,
    Weight,
)
from tabserve.cli.output import say, show_table
from tabserve.common.errors import shorten
from tabserve.fields.field import Field
from tabserve.tables.options import ReadOptions

_BLOCKS = " ▁▂▃▄▅▆▇█"
_STATISTICS = ("min", "median", "mean", "max", "sd")


def inspect(
    file: File,
    target: TargetColumn = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    protect: Protect = None,
    use: Use = None,
    category: Category = None,
    number: Number = None,
    date: Date = None,
    text: Text = None,
    special: Special = None,
    missing: Missing = None,
    family: Family = None,
    exposure: Exposure = None,
    exposure_unit: Unit = None,
    offset: Offset = None,
    control: Control = None,
    blank: Blank = None,
    adverse: Adverse = None,
    weight: Weight = None,
    count: Count = None,
    group: Group = None,
    time: Time = None,
    shuffle: Shuffle = False,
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
        target=target,
        task=task,
        ignore=ignore or (),
        protect=protect or (),
        use=use or (),
        category=category or (),
        number=number or (),
        date=date or (),
        text=text or (),
        special=special or (),
        missing=missing or (),
        family=family,
        exposure=exposure,
        exposure_unit=exposure_unit,
        offset=offset,
        control=control or (),
        blank=blank,
        adverse=adverse,
        weight=weight,
        count=count,
        group=group,
        time=time,
        shuffle=shuffle,
    )
    found = inspect_table(file, options, overrides)
    fields, pictures = [], []
    for summary in found.summaries:
        field = summary.field
        gaps = f"{summary.missing:,}"
        fields.append([field.column, field.name, _kind(field), gaps, shorten(field.accepts)])
        statistics = [summary.statistics.get(name, "") for name in _STATISTICS]
        histogram = _histogram([count for _, count in summary.bars])
        if summary.is_categorical:
            commonest = [f"{shorten(name)} {count:,}" for name, count in summary.bars[:3]]
            histogram += "  " + ", ".join(commonest)
        pictures.append([field.name, *statistics, histogram])
    show_table(["Column", "Field", "Type", "Missing", "Accepts"], fields, f"{file.name}: {found.rows:,} rows")
    show_table(["Field", *_STATISTICS, "Histogram"], pictures)
    for note in found.notes:
        say(note)


def _kind(field: Field) -> str:
    kind = f"optional {field.type}" if field.optional else field.type
    return kind if field.role == "input" else f"{kind}, {field.role}"


def _histogram(counts: list[int]) -> str:
    tallest = len(_BLOCKS) - 1
    heights = [math.ceil(tallest * count / max(counts)) for count in counts]
    return "".join(_BLOCKS[height] for height in heights)
