"""`tabserve evaluate`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from tabserve.cli.options import DecimalMark, Encoding, File, Header, HeaderRow, Models, Name, Order, Sheet
from tabserve.cli.output import say, show_table
from tabserve.cli.train import require_training_extra
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions

if TYPE_CHECKING:
    from tabserve_training.assessment.assessment import Assessment

Versions = Annotated[
    list[int] | None,
    typer.Option(help="A stored version; may be repeated, to compare with the first.", show_default="the live one"),
]


def evaluate(
    name: Name,
    file: File,
    version: Versions = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write a page with charts, to this .html file.")] = None,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Score stored versions on a table with outcomes, beside what their training promised."""
    from tabserve.tables.readers.source import Source
    from tabserve_training.assessment.reading import assess

    if report:
        require_training_extra()
        _check_report_path(report)
    store = Store.for_reading(models)
    numbers = dict.fromkeys(version) if version else [None]
    chosen = [store.load(name, number) for number in numbers]
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    assessment = assess(chosen, Source.from_path(file), options)
    if as_json:
        typer.echo(orjson.dumps(assessment.as_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))
    else:
        _show(assessment)
    if report:
        from tabserve_training.assessment.page import render_page

        atomic.replace(report, render_page(assessment).encode())
        say(f"The page is {report}", stderr=True)


def _check_report_path(report: Path) -> None:
    if report.suffix.lower() not in (".html", ".htm"):
        raise TabserveError(f"The report is a web page: give it a name that ends in .html, not '{report}'.")
    if not report.parent.is_dir():
        raise TabserveError(f"The folder '{report.parent}' does not exist.")


def _show(assessment: Assessment) -> None:
    """The summary comes last, where a terminal leaves it in view."""
    for each in assessment.versions:
        _show_summary_tables(each.by_field, f"Version {each.version}: ")
        _show_summary_tables(each.audits, f"Version {each.version}, audit: ")
        _show_summary_tables(each.summary_tables, f"Version {each.version}: ")
    _show_summary_tables([assessment.scores(), *assessment.comparisons()])
    for note in assessment.notes:
        say(note)


def _show_summary_tables(summary_tables: Iterable[SummaryTable], prefix: str = "") -> None:
    for summary_table in summary_tables:
        say(prefix + summary_table.title, style="bold")
        if summary_table.about:
            say(summary_table.about)
        if summary_table.rows:
            show_table(summary_table.header, [list(map(_with_limits, row)) for row in summary_table.rows])


def _with_limits(cell: Cell) -> str:
    return f"{cell.text} ({cell.limits})" if cell.limits else cell.text
