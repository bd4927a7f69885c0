"""Reading `model.toml`, and saying what is wrong with one."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tabserve.common.errors import listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve_training.spec.claims import ClaimsSpec, Document, PartSpec, inherited
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.rating import FixedSpec, PairSpec, RatingSpec
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import SPEC_FILE, Spec, SpecError, TableSpec, TargetSpec


def load_spec(path: Path) -> Spec:
    return parse_spec(read_spec_text(path), path)


def read_spec_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise SpecError(f"{path} must be saved as UTF-8.") from None


def parse_spec(text: str, path: Path) -> Spec:
    try:
        return Spec.model_validate(_in_full(tomllib.loads(text), path))
    except tomllib.TOMLDecodeError as error:
        raise SpecError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise SpecError(f"{path} is nested too deeply to be a spec.") from None
    except ValidationError as error:
        lines = SpecLines(text)
        problems = [_with_line(explain_problem(problem), lines.line(*problem["loc"])) for problem in error.errors()]
        raise SpecError("\n  ".join([f"{path} is invalid:", *problems])) from None


def _in_full(document: Document, path: Path) -> Document:
    """A part's spec holds only what differs from that of its whole."""
    if "part" not in document:
        return document
    part = PartSpec.model_validate(document["part"])
    whole_path = path.parent.parent / part.of / SPEC_FILE
    text = read_spec_text(whole_path) if whole_path.is_file() and whole_path != path else None
    if text is None or "part" in (whole := tomllib.loads(text)) or not parse_spec(text, whole_path).claims:
        raise SpecError(f"{path} is a part of '{part.of}', but there is no spec with [claims] in {whole_path.parent}.")
    try:
        return inherited(whole, document, part.measure)
    except ValueError as error:
        raise SpecError(f"{path} is invalid: {error}, {whole_path}.") from None


def _with_line(problem: str, line: int | None) -> str:
    return f"line {line}, {problem}" if line else problem


def explain_problem(problem: Any, section: type[Frozen] | None = None) -> str:
    """`section` is what was being validated, if not a whole spec."""
    place = ".".join(map(str, problem["loc"])) or "the spec"
    if problem["type"] != "extra_forbidden":
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
    sections: dict[str, type[Frozen]] = {
        "table": TableSpec,
        "claims": ClaimsSpec,
        "target": TargetSpec,
        "fields": FieldSpec,
        "recipes": Recipe,
        "rating": RatingSpec,
    }
    if problem["loc"][0] == "rating" and len(problem["loc"]) > 2:
        section = FixedSpec if problem["loc"][1] == "fixed" else PairSpec
    section = section or sections.get(problem["loc"][0], Spec)
    keys = [field.alias or key for key, field in section.model_fields.items()]
    unknown = str(problem["loc"][-1])
    hint = did_you_mean(unknown, keys) or f" The keys are {listing(keys, 40)}."
    return f"{place}: unknown key.{hint}"
