"""Which stored version an edited file was exported from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tabserve.common.errors import TabserveError
from tabserve.common.names import fold, tidy
from tabserve.store.folder import Store
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.edits.origin import edited_file
from tabserve.tariffs.edits.reading import FileLine
from tabserve.tariffs.lines import ROW_COLUMNS
from tabserve.tariffs.versions import rate_books


def version_on_scale(store: Store, name: str, version: int | None, file_name: str, stated: str | None) -> int:
    """The scorecard to start from. On another scale, the same points would mean other odds."""
    scales = {number: tidy(book.rule()) for number, book in rate_books(store, name) if book.tariff.points}
    if stated is None:
        if version is None and len(set(scales.values())) > 1:
            raise TabserveError(
                f"'{file_name}' does not state its points scale, and the versions of {name} have different ones. "
                "Name the version that it was exported from with --version."
            )
        return version or next(iter(scales))
    alike = [number for number, scale in scales.items() if scale == stated]
    if alike and version in (None, *alike):
        return version or alike[0]
    advice = (
        f"Use --version {alike[0]}." if alike else "No stored version is on it: train one that is, or export again."
    )
    other = f"version {version} of {name}" if version else name
    raise TabserveError(f"'{file_name}' is on another points scale than {other}. It says: {stated} {advice}")


def nearest_trained(store: Store, name: str, like: RateBook, lines: Sequence[FileLine]) -> int | None:
    """Of those with the unit and scale of `like`, the one that shares most cells with the file.

    Beside any other version, cells that were only fitted differently would pass for edits.
    """
    unit = like.tariff.unit
    in_file = Counter(_cell([line[side[0]].text for side in ROW_COLUMNS], line[unit].number) for line in lines)
    shared = {
        version: (_cells(book) & in_file).total()
        for version, book in rate_books(store, name)
        if _scale(book) == _scale(like) and not edited_file(store.load(name, version).manifest)
    }
    return max(shared, key=shared.__getitem__, default=None)


def _scale(book: RateBook) -> str:
    return book.rule() if book.tariff.points else book.tariff.unit


def _cells(book: RateBook) -> Counter[tuple[str, ...]]:
    cells = Counter([_cell([], book.tariff.base)])
    for page in book.pages:
        cells.update(_cell([each.name for each in page.inputs], value) for value in page.table.cells)
    return cells


def _cell(fields: Sequence[str], value: float) -> tuple[str, ...]:
    """Without its band or levels, so that a file with a fault is matched too."""
    return *sorted(fold(field) for field in fields if field), f"{value + 0.0:.12g}"
