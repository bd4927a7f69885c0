"""The request model of the peers that validate named rows."""

from operator import attrgetter

import numpy as np
from network import FIELDS
from pydantic import create_model

Row = create_model("Row", **dict.fromkeys(FIELDS, (float, ...)))
_values = attrgetter(*FIELDS)


def matrix(rows: list[Row]) -> np.ndarray:
    return np.array([_values(row) for row in rows], dtype=np.float32)
