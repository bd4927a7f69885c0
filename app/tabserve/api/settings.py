"""How a server is set up."""

from __future__ import annotations

from pathlib import Path

from tabserve.common.frozen import Frozen

MEGABYTE = 2**20
MAX_BATCH_CELLS = 10_000_000
MAX_WARNINGS = 1_000_000  # each is over ten times the size of the value that caused it


class Settings(Frozen):
    models: Path
    root_path: str = ""
    api_keys: tuple[str, ...] = ()
    access_log: bool = True
    max_body_mb: float = 32
    max_rows: int = 500_000
    max_explain_rows: int = 1000
    max_queue_mb: float = 128
    max_queue_jobs: int = 32
    poll_seconds: float = 0.5

    @property
    def max_body_bytes(self) -> int:
        return int(self.max_body_mb * MEGABYTE)
