"""What a bundle records of how it was made."""

from __future__ import annotations

import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import import_module, metadata
from typing import Any

from tabserve.store.manifest import Provenance


def provenance(recipe: str, settings: dict[str, Any], seed: int, modules: Iterable[str]) -> Provenance:
    """`modules` are those that the learners were fitted with."""
    libraries = {name: metadata.version(name) for name in ("tabserve", "numpy", "scikit-learn")}
    libraries |= {name: import_module(name).__version__ for name in modules}
    return Provenance(
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        recipe=recipe,
        settings=settings,
        seed=seed,
        libraries=libraries | {"python": platform.python_version()},
    )
