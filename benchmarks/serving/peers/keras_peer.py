"""FastAPI with `keras.predict`, as the tutorials serve their networks."""

import keras
import numpy as np
from fastapi_app import create_app
from network import WEIGHTS

layers = [keras.layers.Dense(64, "relu"), keras.layers.Dense(64, "relu"), keras.layers.Dense(1)]
model = keras.Sequential([keras.Input((8,)), *layers])
model.set_weights([WEIGHTS[f"{part}{layer}"] for layer in range(3) for part in ("kernel", "bias")])


def predict(rows: np.ndarray) -> np.ndarray:
    outputs = model.predict((rows - WEIGHTS["center"]) / WEIGHTS["scale"], batch_size=len(rows), verbose=0)
    return outputs[:, 0] * WEIGHTS["target_scale"] + WEIGHTS["target_center"]


app = create_app(predict)
