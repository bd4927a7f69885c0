"""Each server: its environment, its command and its requests."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.common import ROOT
from benchmarks.serving.workloads import BATCH_ROWS, TABSERVE, Request, Workloads, as_json

PORT = 18431
PEERS = Path(__file__).parent / "peers"
OURS, EXAMPLES, MLSERVER, BENTOML = "tabserve", "tabserve, the four examples", "MLServer", "BentoML"
ONNX, KERAS, BARE = "FastAPI + ONNX Runtime", "FastAPI + keras.predict", "bare ASGI constant"
_FASTAPI = ["fastapi", "orjson", "uvicorn[standard]"]


@dataclass(frozen=True)
class Server:
    name: str
    command: list[str]
    requests: dict[str, Request]
    env: dict[str, str] = field(default_factory=dict)


def environment(name: str, *requirements: str) -> Path:
    """A peer's own virtual environment, made on first use."""
    folder = ROOT / "benchmarks" / ".envs" / name
    if not (done := folder / "installed").exists():
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, *requirements], check=True)
        done.touch()
    return folder / "bin"


def uvicorn(module: str, *requirements: str) -> list[str]:
    options = f"{module}:app --host 127.0.0.1 --port {PORT} --no-access-log --no-proxy-headers --no-server-header"
    return [str(environment(module, *requirements) / "uvicorn"), *options.split(), "--lifespan", "off"]


def servers(work: Workloads) -> list[Server]:
    row, rows = work.rows[0], work.rows
    serve = [TABSERVE, "serve", "--port", str(PORT), "--no-access-log"]
    named = {"single": as_json("/predict", row), "named": as_json("/batch", rows)}
    infer, housing = "/v2/models/small/infer", "/predict/california-housing"
    mlserver = {
        "host": "127.0.0.1",
        "http_port": PORT,
        "grpc_port": PORT + 1,
        "metrics_endpoint": None,
        "parallel_workers": 0,
        "debug": False,
        "gzip_enabled": False,
    }
    repository = work.models.parent / "mlserver"
    repository.mkdir()
    (repository / "settings.json").write_text(json.dumps(mlserver))
    (repository / "model-settings.json").write_text('{"name": "small", "implementation": "mlserver_peer.Runtime"}')
    bentoml = f"serve bentoml_peer:Service --host 127.0.0.1 --port {PORT}".split()
    return [
        Server(
            OURS,
            [*serve, "--models", str(work.models)],
            {
                "single": as_json("/predict/small", row),
                "named": as_json("/predict/small/batch", rows),
                "tensor": work.binary_tensor(infer),
            },
        ),
        Server(
            MLSERVER,
            [
                str(environment("mlserver", "mlserver==1.7.1", "httptools", "uvloop<0.22") / "mlserver"),
                "start",
                str(repository),
            ],
            {"single": work.flat_tensor(infer, 1), "tensor": work.flat_tensor(infer, BATCH_ROWS)},
            {"PYTHONPATH": os.fspath(PEERS)},
        ),
        Server(ONNX, uvicorn("onnx_peer", *_FASTAPI, "onnx", "onnxruntime"), named, {"ORT_DISABLE_TELEMETRY": "1"}),
        Server(
            EXAMPLES,
            [*serve, "--examples"],
            {
                "single": as_json(housing, row, checked=False),
                "explained": as_json(f"{housing}?explain=true", row, checked=False),
                "256 rows": as_json(f"{housing}/batch", rows[:256], checked=False),
            },
        ),
        Server(
            BENTOML,
            [str(environment("bentoml", "bentoml==1.4.40", "uvicorn[standard]") / "bentoml"), *bentoml],
            {"single": as_json("/predict", {"row": row}), "named": as_json("/batch", {"rows": rows})},
            {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(work.models.parent / "bentoml")},
        ),
        Server(KERAS, uvicorn("keras_peer", *_FASTAPI, "tensorflow-cpu"), named),
        Server(BARE, uvicorn("bare_peer", "uvicorn[standard]"), {"single": as_json("/", row, checked=False)}),
    ]
