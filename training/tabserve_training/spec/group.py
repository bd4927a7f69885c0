"""The one key of a spec that `tabserve evaluate` needs, read without the training install."""

from __future__ import annotations

import tomllib
from pathlib import Path

from tabserve.common.errors import TabserveError


def spec_group(folder: Path) -> str | None:
    """None also for a model that was deployed without its spec."""
    path = folder / "model.toml"
    if not path.exists():
        return None
    try:
        group = tomllib.loads(path.read_text("utf-8-sig")).get("table", {}).get("group")
    except (OSError, ValueError, AttributeError) as error:
        raise TabserveError(f"{path} cannot be read for its group ({error}). Mend it, or pass --group.") from None
    return None if group is None else str(group)
