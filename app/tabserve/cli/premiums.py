"""`tabserve train --claims`: what it prints."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from tabserve.cli.output import progress_bar, say, show_summary_tables
from tabserve.cli.versions import make_live
from tabserve.common.errors import TabserveError
from tabserve.policy.file import FILE_NAME
from tabserve.store.bundle import REPORT
from tabserve.store.folder import Store

if TYPE_CHECKING:
    from tabserve_training.project.perils.book import Book
    from tabserve_training.project.preparing import Request


def train_premium(store: Store, book: Book, request: Request, promote: bool, models: Path | None) -> None:
    from tabserve_training.perils.training import PremiumTraining

    name = book.project.name
    for note in book.project.notes:
        say(note)
    show_summary_tables([book.ledger.reconciliation()])
    training = PremiumTraining(store, book, request)
    for warning in training.warnings:
        say(warning, style="bold")
    with progress_bar(f"Training {name}") as advance:
        new = training.run(advance)
    premium = new.premium
    show_summary_tables([premium.perils(), premium.walk()])
    for note in [*new.notes, *premium.questions, *book.project.cautions]:
        say(note)
    say(premium.verdict, style="bold")
    show_summary_tables(new.movement)
    say(f"Stored version {new.number} of {name}. Its report is {store.version_folder(name, new.number) / REPORT}")
    say(f"Add your loadings to {store.folder(name) / FILE_NAME}, and run 'tabserve publish {name}'.")

    by_hand = f"tabserve promote {name} {new.number}" + (f" --models {models}" if models else "")
    if not premium.beats_constant:
        raise TabserveError(
            f"Version {new.number} did not go live, because it does not beat a constant on held-out rows. "
            f"To serve it anyway: {by_hand}"
        )
    if book.project.cautions and not promote and store.current(name) is None:
        say(f"It is not live, because of the possible leak. If that is none: {by_hand}")
    else:
        make_live(store, name, new.number, promote, models)
