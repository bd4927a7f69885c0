"""The `tabserve` command."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys

_YOUNG_OBJECTS = 100_000


def main() -> None:
    # Before NumPy loads: the matrices are small, and a thread pool sized to the host only gets in the way.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Arrow's own allocator would fault in fresh memory, while the system's holds what NumPy has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Modules and rows hold no garbage, and searching them for it, above all at exit, takes a quarter of a short run.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)

    from tabserve.cli.app import app_for
    from tabserve.cli.output import printable
    from tabserve.common.errors import TabserveError

    try:
        app = app_for(sys.argv[1] if sys.argv[1:] else None)
        gc.freeze()
        app()
    except TabserveError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error)
        sys.exit(f"Error: {printable(cause)}")
