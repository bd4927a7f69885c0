"""`POST /predict/{model}` and `POST /predict/{model}/batch`."""

from __future__ import annotations

import io
import re

from starlette.responses import Response

from tabserve.api.errors import json_response
from tabserve.api.query import FileQuery, parse_query
from tabserve.api.scoring.batch_json import answer_batch
from tabserve.api.scoring.bodies import BOM, malformed, uploaded_file
from tabserve.api.scoring.call import Call
from tabserve.fields.rows import Rows

FAILED_HEADER, ROWS_HEADER = "X-Rows-Failed", "X-Rows"
_STARTS_AS_JSON = re.compile(rb'(?:%b)?\s*(?:\{|\[\s*(?:[\[\]{"\d-]|null|true|false|$))' % BOM)


async def predict_row(call: Call) -> Response:
    model = call.served.model
    if call.is_small and call.query.monitor and not call.query.explain:
        return json_response(model.identity | await call.served.gathering.answer(_row(call)))

    def answer() -> Response:
        answers = call.score(_row(call)).answers()
        return json_response(model.identity | answers[0])

    return await call.service.workload.run(call.lane(1) if call.is_small else "batches", answer)


def _row(call: Call) -> Rows:
    model, row = call.served.model, call.parse(call.body())
    if isinstance(row, list):
        raise malformed("object_type", f"Send one row as an object, or this list to /predict/{model.name}/batch.")
    return model.check.row(row)


async def predict_batch(call: Call) -> Response:
    run = call.service.workload.run
    media_type = call.headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if media_type == b"multipart/form-data":
        name, content = await uploaded_file(call.scope, await run(None if call.is_small else "batches", call.body))
        return await run(call.slow_lane, lambda: _score_file(call, name, content))
    if call.is_small and _is_json(media_type, call.raw_body):
        rows = _rows(call, call.raw_body)
        return await run(call.lane(len(rows)), lambda: _answer_rows(call, rows))

    def answer() -> Response:
        body = call.body()
        return _answer_rows(call, _rows(call, body)) if _is_json(media_type, body) else _score_file(call, "body", body)

    return await run(call.slow_lane, answer)


def _is_json(media_type: bytes, body: bytes) -> bool:
    """curl labels every body a form, so an unspecific type is settled by the first characters."""
    if media_type.endswith((b"json", b"csv", b"tab-separated-values")):
        return media_type.endswith(b"json")
    return _STARTS_AS_JSON.match(body[:1000]) is not None


def _rows(call: Call, body: bytes) -> list[object]:
    rows = call.parse(body)
    if not isinstance(rows, list):
        raise malformed("list_type", "A batch must be a JSON array with one object a row, or a table such as CSV.")
    call.check_size(len(rows))
    return rows


def _answer_rows(call: Call, rows: list[object]) -> Response:
    model = call.served.model
    checked = model.check.rows(rows)
    checked.raise_problems()
    rows.clear()
    return Response(answer_batch(call, checked), media_type="application/json")


def _score_file(call: Call, name: str, content: bytes) -> Response:
    # Imported on first use: Polars is a third of the server's memory, and JSON needs none of it.
    from tabserve.tables.scoring import FileScoring
    from tabserve.tables.source import Source

    model, options = call.served.model, parse_query(call.scope["query_string"], FileQuery)
    scoring = FileScoring(
        model,
        Source(name, content, call.service.settings.max_body_bytes),
        options,
        explain=call.query.explain,
        prefix=options.prefix,
        score=call.score,
        check_size=call.check_size,
    )
    out = io.BytesIO()
    tally = scoring.write(out)
    headers = {ROWS_HEADER: str(tally.rows), FAILED_HEADER: str(tally.failed), "X-Model-Version": str(model.version)}
    return Response(out.getvalue(), headers=headers, media_type="text/csv")
