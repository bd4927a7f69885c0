"""A program that decodes the Parquet file on its standard input, and gives up past a limit of bytes.

A few stored bytes can stand for gigabytes, through dictionaries, runs, shared prefixes or compression, and a library
that has begun to decode them cannot be interrupted. A process can.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tabserve.tables.readers.arrow_cells import arrow_cells

TOO_LARGE, DAMAGED = 3, 4

_BATCH_ROWS = 10_000
_CELL_BYTES = 4
_NESTED_CELL_BYTES = 32  # each becomes a Python object on its way to CSV
_WORKING_BYTES = 64 * 2**20
_MEMORY = Path("/proc/self/statm")


def decoded_bytes(values: pl.Series, cell_bytes: int = _CELL_BYTES) -> int:
    """About what the cells take when written out. In memory, repeats of one text share its bytes."""
    dtype = values.dtype
    size = cell_bytes * len(values)
    if isinstance(dtype, pl.BaseExtension):
        return decoded_bytes(values.ext.storage(), cell_bytes)
    if isinstance(dtype, pl.Struct):
        names = sum(len(field.name) for field in dtype.fields) * len(values)
        return size + names + sum(decoded_bytes(part, _NESTED_CELL_BYTES) for part in values.struct.unnest())
    if dtype.is_nested():
        items = values.explode() if isinstance(dtype, pl.List | pl.Array) else values.to_physical()
        return size + decoded_bytes(items, _NESTED_CELL_BYTES)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        counts = values.rename("text").drop_nulls().value_counts()
        return size + sum(len(text.encode()) * count for text, count in counts.iter_rows())
    if dtype in (pl.String, pl.Binary):
        return size + int(values.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return size


def _resident_bytes() -> int:
    """Without the pages of libraries, which come in as their code first runs."""
    _, resident, of_files, *_ = map(int, _MEMORY.read_text().split())
    return (resident - of_files) * os.sysconf("SC_PAGE_SIZE")


def _watch_memory(limit: int) -> None:
    while _resident_bytes() < limit:
        time.sleep(0.002)
    os._exit(TOO_LARGE)


def main(limit: int) -> int:
    content = sys.stdin.buffer.read()
    if _MEMORY.exists():
        most = _resident_bytes() + _WORKING_BYTES + limit
        threading.Thread(target=_watch_memory, args=(most,), daemon=True).start()
    size = 0
    try:
        for stored in pq.ParquetFile(pa.BufferReader(content)).iter_batches(_BATCH_ROWS, use_threads=False):
            size += sum(decoded_bytes(cells.given) for cells in arrow_cells(stored))
            if size > limit:
                return TOO_LARGE
    except (Exception, pl.exceptions.PanicException) as error:
        print(str(error).partition("\n")[0], end="", flush=True)
        return DAMAGED
    return 0


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1])))  # without waiting for Polars' threads to finish decoding
