"""Holding BLAS to one thread in a process that the `tabserve` command did not start."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The matrices are small. On a busy machine, threads that wait for each other make a batch ten times slower.

    Only a count above one is put back, so calls that overlap cannot leave the limit behind, as threadpoolctl's can.
    """
    counts = {library: count for library in _libraries() if (count := library.num_threads or 1) > 1}
    for library in counts:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in counts.items():
            library.set_num_threads(count)


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
