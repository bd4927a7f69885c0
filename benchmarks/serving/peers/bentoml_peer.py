"""A BentoML service with async endpoints, and its logging and metrics off."""

import bentoml
import network
from rows import Row, matrix


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Service:
    @bentoml.api
    async def predict(self, row: Row) -> dict:
        return {"prediction": network.predict(matrix([row])).item()}

    @bentoml.api
    async def batch(self, rows: list[Row]) -> dict:
        return {"predictions": network.predict(matrix(rows)).tolist()}
