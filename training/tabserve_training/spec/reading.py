"""Reading `model.toml`, and saying what is wrong with one."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tabserve.common.errors import listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import Spec, SpecError, TableSpec, TargetSpec


def load_spec(path: Path) -> Spec:
    return parse_spec(read_spec_text(path), path)


def read_spec_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise SpecError(f"{path} must be saved as UTF-8.") from None


def parse_spec(text: str, path: Path) -> Spec:
    try:
        return Spec.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SpecError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise SpecError(f"{path} is nested too deeply to be a spec.") from None
    except ValidationError as error:
        raise SpecError("\n  ".join([f"{path} is invalid:", *map(explain_problem, error.errors())])) from None


def explain_problem(problem: Any, section: type[Frozen] | None = None) -> str:
    """`section` is what was being validated, if not a whole spec."""
    place = ".".join(map(str, problem["loc"])) or "the spec"
    if problem["type"] != "extra_forbidden":
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
    sections: dict[str, type[Frozen]] = {
        "table": TableSpec,
        "target": TargetSpec,
        "fields": FieldSpec,
        "recipes": Recipe,
    }
    section = section or sections.get(problem["loc"][0], Spec)
    keys = list(section.model_fields)
    unknown = str(problem["loc"][-1])
    hint = did_you_mean(unknown, keys) or f" The keys are {listing(keys, 40)}."
    return f"{place}: unknown key.{hint}"
