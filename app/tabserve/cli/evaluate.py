"""`tabserve evaluate`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tabserve.cli.briefing import EVALUATE_LINES, Briefing
from tabserve.cli.options import AsJson, DecimalMark, Encoding, File, Header, HeaderRow, Models, Name, Order, Sheet
from tabserve.cli.output import say, show_json
from tabserve.cli.train import require_training_extra
from tabserve.common import atomic
from tabserve.common.errors import BundleError, TabserveError
from tabserve.common.notes import Concern, Note, as_notes
from tabserve.common.summary_table import SummaryTable
from tabserve.store.folder import Store
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions

if TYPE_CHECKING:
    from tabserve.tables.readers.source import Source
    from tabserve_training.assessment.policies.assessment import PolicyQuestion

_FIRST_VERDICTS = 4

Versions = Annotated[
    list[int] | None,
    typer.Option(help="A stored version; may be repeated, to compare with the first.", show_default="the live one"),
]
Current = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Today's premium, score or decision, to compare with.")
]
CurrentIs = Annotated[
    Literal["amount", "rate"] | None,
    typer.Option(help="Whether that premium is for the row's exposure, or for one unit.", show_default="inferred"),
]
Group = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Rows that share it are not independent.", show_default="the spec's group"),
]
Audit = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column of groups to compare, besides the protected ones.")
]
Output = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A policy's output that is its price.", show_default="the last number"),
]
Losses = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="Each row's claims, for a policy's loss ratios.", show_default="a model's target"
    ),
]
Solve = Annotated[str | None, typer.Option(metavar="CONSTANT", help="Find this constant of a policy, for --total.")]
Total = Annotated[float | None, typer.Option(metavar="AMOUNT", help="What the price is to add up to, with --solve.")]
Report = Annotated[Path | None, typer.Option(help="Also write a page with every table and chart, to this .html file.")]
Window = Annotated[
    int | None,
    typer.Option(metavar="MONTHS", min=0, max=1200, help="Outcomes take this long, so younger cases are not judged."),
]
DecisionDate = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Dates each row, for --window.", show_default="the model's")
]
AsOf = Annotated[
    datetime | None,
    typer.Option(
        metavar="DATE",
        formats=["%Y-%m-%d"],
        help="The day up to which the outcomes are known.",
        show_default="inferred",
    ),
]


def evaluate(
    name: Name,
    file: File,
    version: Versions = None,
    current: Current = None,
    current_is: CurrentIs = None,
    output: Output = None,
    losses: Losses = None,
    solve: Solve = None,
    total: Total = None,
    group: Group = None,
    audit: Audit = None,
    window: Window = None,
    as_of: AsOf = None,
    time: DecisionDate = None,
    as_json: AsJson = False,
    report: Report = None,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Score stored versions on a table with outcomes, beside what their training found, or try a policy."""
    from tabserve.tables.readers.source import Source
    from tabserve_training.assessment.policies.assessment import PolicyQuestion
    from tabserve_training.assessment.reading import Question, assess
    from tabserve_training.spec.group import spec_group

    if current_is and not current:
        raise TabserveError("--current-is describes a column: name that with --current.")
    if (solve is None) != (total is None) or not math.isfinite(total or 0):
        raise TabserveError("--solve names a constant, and --total the amount that it is to give. Pass both.")
    if (losses and not current) or (output and not (current or solve)):
        raise TabserveError("--losses goes with --current, and --output with --current or --solve.")
    if report:
        check_report_path(report)
    store = Store.for_reading(models)
    numbers = dict.fromkeys(version) if version else [None]
    loaded = [store.load_predictor(name, number) for number in numbers]
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    if policies := [each for each in loaded if isinstance(each, StoredPolicy)]:
        if group or window or as_of or time:
            raise TabserveError(f"'{name}' is a policy, and {'--group' if group else '--window'} is for models.")
        asked = PolicyQuestion(current, current_is, output, losses, solve, total or 0, tuple(audit or ()))
        _evaluate_policies(policies, Source.from_path(file), options, asked, report, as_json)
        return
    if output or losses or solve:
        raise TabserveError(f"'{name}' is a model, and --output, --losses and --solve are for policies.")
    chosen = [each for each in loaded if isinstance(each, StoredModel)]
    question = Question(
        current=current,
        current_is=current_is,
        group=group or spec_group(store.folder(name)),
        needs_group=bool(group),
        audit=audit or (),
        live=_live_version(store, name),
        window=window,
        as_of=as_of.date() if as_of else None,
        time=time,
    )
    assessment = assess(chosen, Source.from_path(file), options, question)
    if report:
        from tabserve_training.assessment.page import render_page

        atomic.replace(report, render_page(assessment).encode())
    if as_json:
        _show_json(assessment.as_json(), report)
    else:
        _show_briefing(assessment.verdicts, [*assessment.warnings, *assessment.notes], assessment.main_tables(), report)


def _evaluate_policies(
    policies: list[StoredPolicy],
    source: Source,
    options: ReadOptions,
    question: PolicyQuestion,
    report: Path | None,
    as_json: bool,
) -> None:
    from tabserve_training.assessment.policies.assessment import PolicyAssessment
    from tabserve_training.assessment.policies.reading import PolicyRun

    assessments = [
        PolicyAssessment(PolicyRun(policy, source, options, question.audit), question) for policy in policies
    ]
    if report:
        from tabserve_training.assessment.page import render_policy_page

        atomic.replace(report, render_policy_page(f"{policies[0].title} on {source.name}", assessments).encode())
    if as_json:
        versions = [assessment.as_json() for assessment in assessments]
        _show_json({"model": policies[0].name, "file": source.name, "versions": versions}, report)
        return
    verdicts, notes, tables = [], [], []
    for each in assessments:
        prefix = f"Version {each.version}: " if len(assessments) > 1 else ""
        verdicts += [prefix + verdict for verdict in each.conclusions]
        notes += [note.after(prefix) for note in as_notes([*each.disparities, *each.notes])]
        tables += [replace(table, title=prefix + table.title) for table in each.tables()]
    _show_briefing(verdicts, notes, tables, report)


def _show_json(figures: object, report: Path | None) -> None:
    show_json(figures)
    if report:
        say(f"The page is {report}", stderr=True)


def _show_briefing(verdicts: list[str], notes: Sequence[str], tables: list[SummaryTable], report: Path | None) -> None:
    """The verdicts on many versions must leave room for the warnings."""
    first, others = verdicts[:_FIRST_VERDICTS], verdicts[_FIRST_VERDICTS:]
    rest = f"The page is {report}" if report else "For every table and note, add --report PAGE.html or --json."
    said = [*as_notes(first, Concern.VERDICT), *as_notes(others, Concern.RESULT), *notes, Note(rest, Concern.NEXT)]
    Briefing(said, tables).show(EVALUATE_LINES)


def _live_version(store: Store, name: str) -> int | None:
    try:
        return store.current(name)
    except BundleError:
        return None


def check_report_path(report: Path) -> None:
    require_training_extra()
    if report.suffix.lower() not in (".html", ".htm"):
        raise TabserveError(f"The report is a web page: give it a name that ends in .html, not '{report}'.")
    if not report.parent.is_dir():
        raise TabserveError(f"The folder '{report.parent}' does not exist.")
