"""`tabserve monitor`. Only its page needs the training install."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from tabserve.cli.evaluate import AsOf, Output, Report, Window, check_report_path
from tabserve.cli.options import AsJson, DecimalMark, Encoding, Header, HeaderRow, Models, Name, Order, Sheet
from tabserve.cli.output import say, show_json
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions

ACTION_NEEDED = 3  # 1 is an error, and 2 a wrong option


def monitor(
    name: Name,
    log: Annotated[Path, typer.Option(metavar="DIR", help="The folder of 'serve --decision-log', or a file in it.")],
    outcomes: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of ids and what came of each.")] = None,
    on: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Its column of ids.", show_default="the id field's")
    ] = None,
    window: Window = None,
    as_of: AsOf = None,
    outcome_date: Annotated[str | None, typer.Option(metavar="COLUMN", help="When each default or claim came.")] = None,
    time: Annotated[str | None, typer.Option(metavar="FIELD", help="Date a decision by this, not by the log.")] = None,
    output: Output = None,
    report: Report = None,
    as_json: AsJson = False,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Check the logged decisions of a model or a policy, and their outcomes. Exits with 3 if action is needed."""
    from tabserve_training.monitor import verdict
    from tabserve_training.monitor.question import Question
    from tabserve_training.monitor.review import review

    if outcomes is None and (as_of or outcome_date):
        raise TabserveError("--as-of and --outcome-date describe the outcomes: name that file with --outcomes.")
    if report:
        check_report_path(report)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    question = Question(log, outcomes, options, on, window, as_of.date() if as_of else None, outcome_date, time, output)
    found = review(Store.for_reading(models), name, question)
    if report:
        from tabserve_training.monitor.page import render_page

        atomic.replace(report, render_page(found).encode())
    if as_json:
        show_json(verdict.as_json(found))
    else:
        say(verdict.headline(found), style="bold")
        for alarm in found.alarms:
            say(alarm.message, style="yellow")
        for line in verdict.summary(found):
            say(line)
    if report or not as_json:
        say(f"The page is {report}" if report else "For each month, add --report PAGE.html or --json.", stderr=as_json)
    if found.alarms:
        raise typer.Exit(ACTION_NEEDED)
