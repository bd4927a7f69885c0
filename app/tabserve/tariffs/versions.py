"""Finding the rating tables among a model's versions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from tabserve.common.errors import BundleError, TabserveError
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import RateBook


def rating_version(store: Store, name: str) -> int | None:
    return next((version for version, _ in rate_books(store, name)), None)


def rate_books(store: Store, name: str) -> Iterator[tuple[int, RateBook]]:
    """The versions that are rating tables: the live one first, and then from the newest."""
    for version in filter(None, [store.current(name), *sorted(store.versions(name), reverse=True)]):
        with suppress(BundleError):
            model = store.load(name, version)
            if book := RateBook.of(model.manifest, model.bundle.tensors):
                yield version, book


def rate_book(store: Store, model: StoredModel) -> RateBook:
    if book := RateBook.of(model.manifest, model.bundle.tensors):
        return book
    advice = f"Train one with: tabserve train {model.name} --recipe rating"
    if other := rating_version(store, model.name):
        advice = f"Version {other} is one: add --version {other}. {advice.replace('Train one', 'Or train another')}"
    raise TabserveError(f"Version {model.version} of {model.name} is not a rating table, so it has no cells. {advice}")
