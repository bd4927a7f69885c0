"""`POST /predict/{model}` and `POST /predict/{model}/batch`."""

from __future__ import annotations

import re
from urllib.parse import quote

import orjson
from starlette.datastructures import Headers

from tabserve.api.errors import malformed
from tabserve.api.observers.observer import row_bodies
from tabserve.api.prediction.bodies import BOM, Upload, uploaded_file
from tabserve.api.prediction.call import AS_JSON, Call, Reply
from tabserve.api.query import FileQuery, parse_query
from tabserve.api.routes.batch_json import answers_json
from tabserve.api.routes.endpoint import PredictionEndpoint, PredictionRoute
from tabserve.api.scopes import header
from tabserve.api.service import Service

FAILED_HEADER, ROWS_HEADER = "X-Rows-Failed", "X-Rows"
UNSCORABLE_HEADER = "X-Rows-Unscorable"
NOTES_HEADER = "X-Notes"
_LONGEST_NOTES = 300  # characters: percent-encoded, they still fit a proxy's buffer for headers
_PLAIN_IN_HEADER = " ',.:;=?"
_STARTS_AS_JSON = re.compile(rb'(?:%b)?\s*(?:\{|\[\s*(?:[\[\]{"\d-]|null|true|false|$))' % BOM)


def predict_routes(service: Service) -> list[PredictionRoute]:
    row = PredictionEndpoint(service, _predict_row, "/predict/{model}")
    batch = PredictionEndpoint(service, _predict_batch, "/predict/{model}/batch", FileQuery)
    return [
        *row.routes("/predict/{model}/"),
        *batch.routes("/predict/{model}/batch/", "/predict/{model}/file", "/predict/{model}/file/"),
    ]


async def _predict_row(call: Call) -> Reply:
    if not call.is_small:
        return await call.run(lambda: _answer_row(call, _row(call, call.body())))
    row = _row(call, call.raw_body)
    if call.query.explain or not call.query.monitor:
        return await call.run(lambda: _answer_row(call, row), decoded_rows=1)
    return await call.served.answer_row(row, call.request_id), AS_JSON


def _row(call: Call, body: bytes) -> object:
    row = call.parse(body)
    if isinstance(row, list):
        name = call.served.model.name
        raise malformed("object_type", f"Send one row as an object, or this list to /predict/{name}/batch.")
    return row


def _answer_row(call: Call, row: object) -> Reply:
    model = call.served.model
    predictions = call.predict(model.check.row(row), call.given_in([row]))
    return row_bodies(model, predictions)[0], AS_JSON


async def _predict_batch(call: Call) -> Reply:
    content_type = header(call.scope, b"content-type") or b""
    media_type = content_type.partition(b";")[0].strip().lower()
    if media_type == b"multipart/form-data":
        return await call.run(lambda: _answer_file(call, uploaded_file(content_type, call.body())))
    if call.is_small and _is_json(media_type, call.raw_body):
        rows = _rows(call, call.raw_body)
        return await call.run(lambda: _answer_rows(call, rows), len(rows))

    def answer() -> Reply:
        body = call.body()
        if _is_json(media_type, body):
            return _answer_rows(call, _rows(call, body))
        return _answer_file(call, Upload("body", body, content_type.decode("latin-1")))

    return await call.run(answer)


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


def _answer_rows(call: Call, rows: list[object]) -> Reply:
    model = call.served.model
    checked = model.check.rows(rows)
    checked.raise_problems()
    given = call.given_in(rows)
    rows.clear()

    out = call.buffer()
    out.write(orjson.dumps(model.identity)[:-1] + b',"predictions":[')
    for number, predictions in enumerate(call.predict_in_blocks(checked, given)):
        if number:
            out.write(b",")
        out.write(answers_json(predictions))
    out.write(b"]}")
    return out.getvalue(), AS_JSON


def _answer_file(call: Call, upload: Upload) -> Reply:
    # Imported on first use: Polars is a third of the server's memory, and JSON needs none of it.
    from tabserve.tables.readers.source import Source
    from tabserve.tables.scoring.files import FileScoring

    model = call.served.model
    options = parse_query(call.scope["query_string"], FileQuery)
    if not options.encoding:
        options = options.model_copy(update={"encoding": upload.charset})
    scoring = FileScoring(
        model,
        Source(upload.name, upload.content, call.settings.max_body_bytes),
        options,
        explain=call.query.explain,
        prefix=options.prefix,
        score=call.predict,
        check_size=call.check_size,
    )
    out = call.buffer()
    written = scoring.write(out)
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        ROWS_HEADER: str(written.rows),
        FAILED_HEADER: str(written.failed),
        "X-Model": quote(model.name),
        "X-Model-Version": str(model.version),
    }
    notes = list(scoring.table.notes)
    if written.unscorable:
        headers[UNSCORABLE_HEADER] = str(written.unscorable)
        notes.insert(0, f"Unscorable rows: {written.unscorable:,}. {written.commonest_cause}")
    if notes:
        headers[NOTES_HEADER] = quote(" ".join(notes)[:_LONGEST_NOTES], safe=_PLAIN_IN_HEADER)
    return out.getvalue(), Headers(headers).raw
