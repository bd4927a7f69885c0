"""The benchmark's network with both scalers, in NumPy, for the peers to serve."""

import os

import numpy as np

FIELDS = ("med_inc", "house_age", "ave_rooms", "ave_bedrms", "population", "ave_occup", "latitude", "longitude")
WEIGHTS = dict(np.load(os.environ["BENCHMARK_WEIGHTS"]))


def predict(rows: np.ndarray) -> np.ndarray:
    w = WEIGHTS
    hidden = (rows - w["center"]) / w["scale"]
    hidden = np.maximum(hidden @ w["kernel0"] + w["bias0"], 0)
    hidden = np.maximum(hidden @ w["kernel1"] + w["bias1"], 0)
    return ((hidden @ w["kernel2"] + w["bias2"]) * w["target_scale"] + w["target_center"])[:, 0]
