"""Writing a bundle's three files, and checking all of them before anything is built from them."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from pydantic_core import from_json

from tabserve.model.errors import BundleError, echo, listing
from tabserve.model.manifest import FORMAT, Manifest
from tabserve.model.network import Tensors
from tabserve.model.predictor import Predictor

MANIFEST, WEIGHTS, REPORT = "manifest.json", "weights.safetensors", "report.html"


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    predictor: Predictor
    report: bytes


def pack(manifest: Manifest, tensors: Tensors, report: str) -> dict[str, bytes]:
    files = {
        WEIGHTS: safetensors.numpy.save({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}),
        REPORT: report.encode(),
    }
    document = manifest.model_dump(mode="json", exclude_none=True)
    document["checksums"] = _checksums(document, files)
    return files | {MANIFEST: json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"}


def read(folder: Path) -> Bundle:
    document = _parse(_read_file(folder / MANIFEST))
    files = {name: _read_file(folder / name) for name in (WEIGHTS, REPORT)}
    stated = document.pop("checksums", None)
    actual = _checksums(document, files)
    if damaged := [name for name in actual if not isinstance(stated, dict) or stated.get(name) != actual[name]]:
        raise BundleError(f"the checksum does not match for {listing(damaged)}: damaged or incomplete")
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        places = [".".join(map(str, problem["loc"])) for problem in error.errors()]
        raise BundleError(f"{MANIFEST} is invalid at {listing(places)}") from None
    return Bundle(manifest, _replayed_predictor(manifest, files[WEIGHTS]), files[REPORT])


def _replayed_predictor(manifest: Manifest, weights: bytes) -> Predictor:
    replay = manifest.replay
    try:
        predictor = Predictor(manifest.inputs, manifest.target, manifest.pipeline, safetensors.numpy.load(weights))
        answers = predictor.uncalibrated(np.array(replay.rows, dtype=np.float64))
        agrees = np.allclose(answers, replay.answers, rtol=1e-4, atol=replay.tolerance)
    except (KeyError, ValueError, IndexError, safetensors.SafetensorError) as error:
        raise BundleError(f"the weights do not fit the manifest ({error!r})") from None
    if not agrees:
        raise BundleError("the replay check failed: the network does not give the answers that Keras gave")
    return predictor


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"{path.name} cannot be read ({error.strerror})") from None


def _parse(text: bytes) -> dict[str, Any]:
    try:
        document = from_json(text)
    except ValueError as error:
        raise BundleError(f"{MANIFEST} is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise BundleError(f"{MANIFEST} is not a JSON object")
    if document.get("format") != FORMAT:
        raise BundleError(f"unknown bundle format {echo(document.get('format'))}: this tabserve reads format {FORMAT}")
    return document


def _checksums(document: dict[str, Any], files: dict[str, bytes]) -> dict[str, str]:
    contents = files | {MANIFEST: json.dumps(document, sort_keys=True).encode()}
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
