"""One prediction request, and the parts of the service that answer it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from starlette.types import Scope

from tabserve.api.catalog import Catalog, Served
from tabserve.api.observers.metrics import Metrics
from tabserve.api.query import Query
from tabserve.api.scoring.bodies import decompress, parse_json
from tabserve.api.scoring.workload import INLINE_BYTES, Lane, Workload, lane_for
from tabserve.api.settings import MAX_BATCH_CELLS, MAX_WARNINGS, Settings
from tabserve.common.errors import TooLarge
from tabserve.fields.rows import Rows
from tabserve.model.predictions import Predictions


@dataclass(frozen=True, slots=True)
class Service:
    settings: Settings
    catalog: Catalog
    metrics: Metrics
    workload: Workload


@dataclass(slots=True)
class Call:
    service: Service
    served: Served
    scope: Scope
    headers: dict[bytes, bytes]
    query: Query
    raw_body: bytes
    warnings: int = 0

    def __post_init__(self) -> None:
        """A compressed body that proves to be small is treated as any small body."""
        if b"content-encoding" in self.headers and len(self.raw_body) <= INLINE_BYTES:
            with suppress(TooLarge):
                limit = min(INLINE_BYTES, self.service.settings.max_body_bytes)
                self.raw_body = decompress(self.raw_body, self.headers[b"content-encoding"], limit)
                del self.headers[b"content-encoding"]

    @property
    def is_small(self) -> bool:
        """Whether the body can be decoded on the event loop."""
        return len(self.raw_body) <= INLINE_BYTES and b"content-encoding" not in self.headers

    @property
    def slow_lane(self) -> Lane:
        return "reasons" if self.query.explain else "batches"

    def lane(self, rows: int) -> Lane | None:
        model = self.served.model
        return lane_for(rows, model.cost, len(model.inputs), self.query.explain)

    def body(self) -> bytes:
        return decompress(self.raw_body, self.headers.get(b"content-encoding"), self.service.settings.max_body_bytes)

    def parse(self, text: bytes) -> object:
        return parse_json(text, self.service.settings.max_rows + 10_000)

    def check_size(self, rows: int, columns: int = 0) -> None:
        settings = self.service.settings
        limit = min(settings.max_rows, MAX_BATCH_CELLS // max(columns, len(self.served.model.inputs)))
        if self.query.explain and rows > settings.max_explain_rows:
            raise TooLarge(
                f"At most {settings.max_explain_rows:,} rows can be explained in one request. Send fewer, or use "
                "'tabserve predict --explain'."
            )
        if rows > limit:
            raise TooLarge(
                f"A batch this wide may hold at most {limit:,} rows. Send it in parts, or use 'tabserve predict'."
            )

    def score(self, rows: Rows) -> Predictions:
        self.warnings += sum(map(len, rows.warnings.values()))
        if self.warnings > MAX_WARNINGS:
            raise TooLarge(f"The answer would hold over {MAX_WARNINGS:,} warnings. Send the batch in parts.")
        return self.served.meter.score(rows, explain=self.query.explain, monitor=self.query.monitor)
