"""Each server: its environment, its command and its requests."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.common import ROOT
from benchmarks.serving.workloads import BATCH_ROWS, TABSERVE, Request, Workloads, as_json

PORT = 18431
CONNECTIONS = 16
PEERS = Path(__file__).parent / "peers"
TITLES = {
    "small": "tabserve",
    "logged": "tabserve, with the decision log",
    "examples": "tabserve, the four examples",
    "mlserver": "MLServer",
    "mlserver-batching": "MLServer, adaptive batching",
    "onnx": "FastAPI + ONNX Runtime",
    "bentoml": "BentoML",
    "keras": "FastAPI + keras.predict",
    "bare": "bare ASGI constant",
}
_SERVE = [TABSERVE, "serve", "--port", str(PORT), "--no-access-log"]
_INFER = "/v2/models/small/infer"
_FASTAPI = ["fastapi", "orjson", "uvicorn[standard]"]


@dataclass(frozen=True)
class Server:
    command: list[str]
    requests: dict[str, Request]
    env: dict[str, str] = field(default_factory=dict)
    leavings: Path | None = None
    """A folder to delete after each run."""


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


def _small(work: Workloads) -> Server:
    requests = {
        "single": as_json("/predict/small", work.rows[0]),
        "named": as_json("/predict/small/batch", work.rows),
        "tensor": work.binary_tensor(_INFER),
    }
    return Server([*_SERVE, "--models", str(work.models)], requests)


def _logged(work: Workloads) -> Server:
    plain, folder = _small(work), work.folder / "decisions"
    return Server([*plain.command, "--decision-log", str(folder)], plain.requests, leavings=folder)


def _examples(work: Workloads) -> Server:
    path = "/predict/california-housing"
    requests = {
        "single": as_json(path, work.rows[0], checked=False),
        "explained": as_json(f"{path}?explain=true", work.rows[0], checked=False),
        "256 rows": as_json(f"{path}/batch", work.rows[:256], checked=False),
    }
    return Server([*_SERVE, "--examples"], requests)


def _mlserver(work: Workloads, name: str, **model_settings: float) -> Server:
    settings = {
        "host": "127.0.0.1",
        "http_port": PORT,
        "grpc_port": PORT + 1,
        "metrics_endpoint": None,
        "parallel_workers": 0,
        "debug": False,
        "gzip_enabled": False,
    }
    repository = work.folder / name
    repository.mkdir(exist_ok=True)
    (repository / "settings.json").write_text(json.dumps(settings))
    model = {"name": "small", "implementation": "mlserver_peer.Runtime", **model_settings}
    (repository / "model-settings.json").write_text(json.dumps(model))
    program = environment("mlserver", "mlserver==1.7.1", "httptools", "uvloop<0.22") / "mlserver"
    requests = {"single": work.flat_tensor(_INFER, 1), "tensor": work.flat_tensor(_INFER, BATCH_ROWS)}
    return Server([str(program), "start", str(repository)], requests, {"PYTHONPATH": os.fspath(PEERS)})


def _batching_mlserver(work: Workloads) -> Server:
    """A batch is as large as the load's connections, so it leaves once it is full. Only single rows gain by it."""
    server = _mlserver(work, "mlserver-batching", max_batch_size=CONNECTIONS, max_batch_time=0.005)
    return replace(server, requests={"single": server.requests["single"]})


def _fastapi(work: Workloads, module: str, *requirements: str) -> Server:
    requests = {"single": as_json("/predict", work.rows[0]), "named": as_json("/batch", work.rows)}
    return Server(uvicorn(module, *_FASTAPI, *requirements), requests, {"ORT_DISABLE_TELEMETRY": "1"})


def _bentoml(work: Workloads) -> Server:
    program = environment("bentoml", "bentoml==1.4.40", "uvicorn[standard]") / "bentoml"
    arguments = f"serve bentoml_peer:Service --host 127.0.0.1 --port {PORT}".split()
    requests = {"single": as_json("/predict", {"row": work.rows[0]}), "named": as_json("/batch", {"rows": work.rows})}
    env = {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(work.folder / "bentoml")}
    return Server([str(program), *arguments], requests, env)


def _bare(work: Workloads) -> Server:
    return Server(uvicorn("bare_peer", "uvicorn[standard]"), {"single": as_json("/", work.rows[0], checked=False)})


def server_named(name: str, work: Workloads) -> Server:
    makers: dict[str, Callable[[], Server]] = {
        "small": lambda: _small(work),
        "logged": lambda: _logged(work),
        "examples": lambda: _examples(work),
        "mlserver": lambda: _mlserver(work, "mlserver"),
        "mlserver-batching": lambda: _batching_mlserver(work),
        "onnx": lambda: _fastapi(work, "onnx_peer", "onnx", "onnxruntime"),
        "bentoml": lambda: _bentoml(work),
        "keras": lambda: _fastapi(work, "keras_peer", "tensorflow-cpu"),
        "bare": lambda: _bare(work),
    }
    return makers[name]()
