"""A hand-written FastAPI service at its best: async routes, and orjson in place of a response model."""

from collections.abc import Callable

import numpy as np
import orjson
from fastapi import FastAPI, Response
from rows import Row, matrix


def create_app(predict: Callable[[np.ndarray], np.ndarray]) -> FastAPI:
    app = FastAPI()

    @app.post("/predict")
    async def one(row: Row) -> Response:
        return Response(orjson.dumps({"prediction": predict(matrix([row])).item()}), media_type="application/json")

    @app.post("/batch")
    async def many(rows: list[Row]) -> Response:
        return Response(orjson.dumps({"predictions": predict(matrix(rows)).tolist()}), media_type="application/json")

    return app
