"""The `tabserve` command."""

from __future__ import annotations

import io
import os
import sys


def main() -> None:
    # Before NumPy loads: the matrices are small, and a thread pool sized to the host only gets in the way.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")

    from tabserve.cli.app import app
    from tabserve.cli.output import printable
    from tabserve.common.errors import TabserveError

    try:
        app()
    except TabserveError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error)
        sys.exit(f"Error: {printable(cause)}")
