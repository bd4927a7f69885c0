"""What a request's path names."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

ROW = "/predict/{model}"
BATCH = "/predict/{model}/batch"
INFER = "/v2/models/{model}/infer"
OTHER = "other"

_PREDICT = re.compile(r"/predict/([^/]+)(/batch|/file)?/?")
_INFER = re.compile(r"/v2/models/([^/]+)(?:/versions/([^/]+))?/infer")


class Address(NamedTuple):
    path: str
    """Without a proxy's prefix."""
    route: str
    """One of the prediction routes, or `OTHER` until FastAPI has found its own."""
    model: str = ""
    version: str | None = None


@lru_cache(64)
def address_of(path: str) -> Address:
    if match := _PREDICT.fullmatch(path):
        model, many = match.groups()
        return Address(path, BATCH if many else ROW, model)
    if match := _INFER.fullmatch(path):
        return Address(path, INFER, *match.groups())
    return Address(path, OTHER)
