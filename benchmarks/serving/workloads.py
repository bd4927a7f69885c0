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
import safetensors.numpy

import tabserve
from benchmarks.common import MODELS

BATCH_ROWS = 1000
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
        self.models, self.weights = folder / "models", folder / "weights.npz"
        shutil.copytree(MODELS / "california-housing", self.models / "california-housing")
        self._train_small_network()
        model = tabserve.load("small", models=self.models)
        self._export(model.manifest.pipeline.encoding)
        table = pl.read_csv(MODELS / "california-housing" / "data.csv.gz").sample(BATCH_ROWS, seed=0)
        self.rows = table.select(pl.col(f.column).round(4).alias(f.name) for f in model.inputs).to_dicts()
        self.matrix = np.array([list(row.values()) for row in self.rows])
        self.expected = np.array([answer["prediction"] for answer in model.predict(self.rows)["predictions"]])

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
        spec = (MODELS / "california-housing" / "model.toml").read_text()
        spec = spec.replace("min = 0\n", "").replace("data.csv.gz", "../california-housing/data.csv.gz")
        (self.models / "small").mkdir()
        (self.models / "small" / "model.toml").write_text(spec + "\n[recipes.small]\nhidden = [64, 64]\nepochs = 5\n")
        command = [TABSERVE, "train", "small", "--recipe", "small", "--models", self.models]
        subprocess.run(command, check=True, capture_output=True)

    def _export(self, encoding: Any) -> None:
        tensors = safetensors.numpy.load_file(self.models / "small" / "versions" / "1" / "weights.safetensors")
        arrays = {
            "center": [scale.center for scale in encoding.inputs],
            "scale": [scale.scale for scale in encoding.inputs],
            "target_center": [encoding.target.center],
            "target_scale": [encoding.target.scale],
        }
        for layer, units in enumerate((64, 64, 1)):  # tabserve's second output sizes its interval
            arrays[f"kernel{layer}"] = tensors[f"network.dense{layer}.kernel"][0, :, :units]
            arrays[f"bias{layer}"] = tensors[f"network.dense{layer}.bias"][0, 0, :units]
        np.savez(self.weights, **{name: np.array(array, dtype=np.float32) for name, array in arrays.items()})
