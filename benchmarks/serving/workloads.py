"""The shared network, and the requests sent to each server."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tabserve
from benchmarks.common import MODELS

BATCH_ROWS = 1000
HOUSING = MODELS / "california-housing"
TABSERVE = str(Path(sys.executable).with_name("tabserve"))


@dataclass(frozen=True)
class Request:
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    checked: bool = True
    """Whether the answer must be the shared network's."""


def as_json(path: str, content: Any, checked: bool = True) -> Request:
    return Request(path, json.dumps(content, separators=(",", ":")).encode(), checked=checked)


class Workloads:
    """Trains the 8-64-64-1 network on the housing table, as a tabserve bundle and as plain weights for the peers."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.models = folder / "models"
        self.weights = folder / "weights.npz"
        if not (self.models / "small" / "current").exists():
            self._train_small_network()
        model = tabserve.load("small", models=self.models)
        self._export(model)
        table = pl.read_csv(HOUSING / "data.csv.gz").sample(BATCH_ROWS, seed=0)
        columns = [pl.col(field.column).round(4).alias(field.name) for field in model.inputs]
        self.rows = table.select(columns).to_dicts()
        self.matrix = np.array([list(row.values()) for row in self.rows])
        answers = model.predict(self.rows)["predictions"]
        self.expected = np.array([answer["prediction"] for answer in answers])

    def flat_tensor(self, path: str, rows: int) -> Request:
        tensor = {"name": "rows", "datatype": "FP32", "shape": [rows, 8], "data": self.matrix[:rows].ravel().tolist()}
        return as_json(path, {"inputs": [tensor]})

    def binary_tensor(self, path: str) -> Request:
        """As tritonclient sends it, asking for every output."""
        raw = self.matrix.astype("<f4").tobytes()
        tensor = {"name": "rows", "datatype": "FP32", "shape": self.matrix.shape}
        tensor["parameters"] = {"binary_data_size": len(raw)}
        head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
        return Request(path, head + raw, {"Inference-Header-Content-Length": str(len(head))})

    def _train_small_network(self) -> None:
        project = self.models / "small"
        project.mkdir(parents=True, exist_ok=True)
        shutil.copy(HOUSING / "data.csv.gz", project)
        spec = (HOUSING / "model.toml").read_text().replace("min = 0\n", "")
        (project / "model.toml").write_text(spec + "\n[recipes.small]\nhidden = [64, 64]\nepochs = 5\n")
        command = [TABSERVE, "train", "small", "--recipe", "small", "--models", self.models]
        subprocess.run(command, check=True, capture_output=True)

    def _export(self, model: Any) -> None:
        pipeline, tensors = model.manifest.pipeline, model.bundle.tensors
        (scaling,) = [step for step in pipeline.features if step.feature == "scaling"]
        scales = scaling.settings["scales"].values()
        arrays = {
            "center": [scale["center"] for scale in scales],
            "scale": [scale["scale"] for scale in scales],
            "target_center": [pipeline.target_scale.center],
            "target_scale": [pipeline.target_scale.scale],
        }
        for layer, units in enumerate((64, 64, 1)):  # tabserve's second output sizes its interval
            arrays[f"kernel{layer}"] = tensors[f"network.dense{layer}.kernel"][0, :, :units]
            arrays[f"bias{layer}"] = tensors[f"network.dense{layer}.bias"][0, 0, :units]
        np.savez(self.weights, **{name: np.array(array, dtype=np.float32) for name, array in arrays.items()})
