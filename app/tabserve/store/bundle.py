"""Writing a bundle's three files, and checking all of them before anything is served from them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError

from tabserve.common.arrays import Tensors
from tabserve.common.errors import BundleError, echo, listing
from tabserve.common.frozen import Frozen
from tabserve.model.model import Model
from tabserve.store.manifest import FORMAT, Manifest
from tabserve.store.upgrades import UPGRADES, Document, upgrade

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
REPORT = "report.html"


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    tensors: Tensors
    report: bytes
    checksum: str
    """Of all its files together."""


def pack(manifest: Manifest, tensors: Tensors, report: str) -> dict[str, bytes]:
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    files = {WEIGHTS: safetensors.numpy.save(contiguous), REPORT: report.encode()}
    return with_manifest(manifest, files)


def with_manifest(manifest: Frozen, files: dict[str, bytes]) -> dict[str, bytes]:
    """The files, and the manifest with the checksums of all."""
    document = manifest.model_dump(mode="json", exclude_none=True)
    document["checksums"] = _checksums(document, files)
    text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
    return files | {MANIFEST: text.encode()}


def read_files(folder: Path, names: Sequence[str]) -> tuple[Document, dict[str, bytes], str]:
    """The manifest and the other files, once their checksums match, and one checksum for them all."""
    document = _parse(_read_file(folder / MANIFEST))
    files = {name: _read_file(folder / name) for name in names}
    checksums = _verify_checksums(document, files)
    return document, files, hashlib.sha256("".join(checksums.values()).encode()).hexdigest()


def read(folder: Path) -> Bundle:
    document, files, checksum = read_files(folder, (WEIGHTS, REPORT))
    try:
        tensors = upgrade(document, safetensors.numpy.load(files[WEIGHTS]))
        manifest = Manifest.model_validate(document)
        _run_self_check(manifest, tensors)
    except ValidationError as error:
        places = [".".join(map(str, problem["loc"])) for problem in error.errors()]
        raise BundleError(f"{MANIFEST} is invalid at {listing(places)}") from None
    except (LookupError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise BundleError(f"the weights do not fit the manifest ({error!r})") from None
    return Bundle(manifest, tensors, files[REPORT], checksum)


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"{path.name} cannot be read ({error.strerror})") from None


def _parse(text: bytes) -> Document:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BundleError(f"{MANIFEST} is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise BundleError(f"{MANIFEST} is not a JSON object")
    stated = document.get("format")
    if stated not in (*UPGRADES, FORMAT):
        raise BundleError(f"unknown bundle format {echo(stated)}: this tabserve reads formats up to {FORMAT}")
    return document


def _checksums(document: Document, files: dict[str, bytes]) -> dict[str, str]:
    contents = files | {MANIFEST: json.dumps(document, sort_keys=True).encode()}
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _verify_checksums(document: Document, files: dict[str, bytes]) -> dict[str, str]:
    """Takes them out of the document."""
    stated = document.pop("checksums", None)
    if not isinstance(stated, dict):
        stated = {}
    actual = _checksums(document, files)
    damaged = [name for name in actual if stated.get(name) != actual[name]]
    if damaged:
        raise BundleError(f"the checksum does not match for {listing(damaged)}: damaged or incomplete")
    return actual


def _run_self_check(manifest: Manifest, tensors: Tensors) -> None:
    check = manifest.self_check
    expected = np.array(check.answers)
    scores = Model(manifest, tensors).raw_scores(np.array(check.rows, dtype=np.float64))
    answers = manifest.pipeline.target_scale.invert(scores[:, : expected.shape[1]])
    if not np.allclose(answers, expected, rtol=1e-4, atol=check.tolerance):
        raise BundleError("the self-check failed: the model does not give the answers that it gave in training")
