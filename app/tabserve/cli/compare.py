"""`tabserve compare`. The trainer is imported only when it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabserve.cli.evaluate import check_report_path
from tabserve.cli.options import Data, DecimalMark, Encoding, Header, HeaderRow, Models, Name, Order, Seed, Sheet
from tabserve.cli.output import progress_bar, say, show_summary_tables
from tabserve.cli.train import require_training_extra
from tabserve.cli.trained import scores_table
from tabserve.common import atomic
from tabserve.common.errors import TabserveError, listing
from tabserve.store.folder import DEFAULT_FOLDER, Store
from tabserve.tables.options import ReadOptions

if TYPE_CHECKING:
    from tabserve_training.project.project import Project

Fairness = Annotated[bool, typer.Option("--fairness", help="Look for a less discriminatory model instead.")]
Gap = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="With --fairness, the protected column to search.", show_default="the widest gap"
    ),
]
Report = Annotated[
    Path | None, typer.Option(help="With --fairness, also write a page with a chart, to this .html file.")
]


def compare(
    name: Name,
    data: Data = None,
    recipe: Annotated[list[str] | None, typer.Option(help="Only this recipe, such as wide; may be repeated.")] = None,
    fairness: Fairness = False,
    gap: Gap = None,
    report: Report = None,
    seed: Seed = 0,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Cross-validate the default recipe, the rating table, the spec's recipes and the baselines on the same folds."""
    require_training_extra()
    from tabserve_training.project.opening import open_named, open_without

    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    store = Store(models or DEFAULT_FOLDER)
    if (report or gap) and not fairness:
        raise TabserveError(f"{'--gap steers' if gap else '--report charts'} the search of --fairness: pass that too.")
    project = open_named(store, name, data, options)
    if fairness:
        without = partial(open_without, store, name, data, options)
        _search_for_alternatives(store, project, recipe or [], seed, without, gap, report)
        return
    with progress_bar(f"Comparing the recipes of {name}") as advance:
        from tabserve_training import training

        built_in = ["default"] if project.dataset.family.task == "multiclass" else ["default", "rating"]
        results = training.compare(project, recipe or [*built_in, *project.spec.recipes], seed, advance)
    finished = {label: evaluation for label, evaluation in results.items() if evaluation}
    if not finished:
        raise TabserveError(f"Training diverged for {listing([*results])}. Lower the learning rate or scale the data.")
    show_summary_tables([scores_table(finished, project.dataset.family)])
    for label, evaluation in results.items():
        if evaluation is None or not evaluation.beats_constant:
            say(f"'{label}' " + ("does not clearly beat the constant." if evaluation else "diverged."))
    errors = {label: each.scores[each.metric].mean for label, each in finished.items()}
    label = min(errors, key=errors.__getitem__)
    best = finished[label]
    say(f"The best recipe is '{label}'. {best.verdict}", style="bold")


def _search_for_alternatives(
    store: Store,
    project: Project,
    recipes: list[str],
    seed: int,
    without: Callable[[Sequence[str]], Project],
    gap: str | None,
    report: Path | None,
) -> None:
    from tabserve_training.alternatives import search
    from tabserve_training.project.preparing import with_live_recipe

    if len(recipes) > 1:
        raise TabserveError("--fairness refits one recipe: name only that.")
    if report:
        check_report_path(report)
    project, recipe = (project, recipes[0]) if recipes else with_live_recipe(store, project)
    with progress_bar(f"Looking for alternatives to {project.name}") as advance:
        found = search(project, recipe, seed, without, advance, gap)
    show_summary_tables([found.gap.table(project.dataset), found.table()])
    for note in found.notes:
        say(note)
    say(found.verdict, style="bold")
    say("Nothing was changed. To train one:" if found.alternatives[1:] else "Nothing was changed.")
    for number, alternative in enumerate(found.alternatives[1:], 1):
        say(f"  {number}. {found.command(alternative)}")
    if report:
        atomic.replace(report, found.page().encode())
        say(f"The page is {report}")
