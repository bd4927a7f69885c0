"""A touch of every library that serving depends on. It is run with their lowest declared versions too."""

import io

import openpyxl
import polars as pl

from tests.helpers import from_csv, serving


def test_every_kind_of_request_is_answered():
    book, workbook, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["claims"])
    book.active.append([13])
    book.save(workbook)
    pl.DataFrame({"claims": [13]}).write_parquet(parquet)
    tensor = {"name": "claims", "shape": [1], "datatype": "INT64", "data": [13]}

    with serving("--examples") as server:
        expected = server.predict("auto-insurance", {"claims": 13}, explain=True)["prediction"]
        for file in ("Straße;claims\nGrün;13\n".encode("cp1252"), workbook.getvalue(), parquet.getvalue()):
            (row,) = from_csv(server.post("/predict/auto-insurance/batch", files={"file": file}).text)
            assert float(row["prediction"]) == expected
        inferred = server.post("/v2/models/auto-insurance/infer", json={"inputs": [tensor]}).json()
        assert inferred["outputs"][0]["data"] == [expected]
        assert server.post("/predict/auto-insurance", json={"claims": -1}).status_code == 422
        assert "tabserve_requests_total" in server.get("/metrics").text
        for path in ("/", "/docs", "/openapi.json", "/models/auto-mpg", "/models/auto-mpg/drift"):
            assert server.get(path).status_code == 200
