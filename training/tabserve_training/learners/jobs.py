"""Running a learner's fits on every core, with progress, and so that Ctrl-C stops them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

import joblib
import numpy as np

from tabserve.common.blas import one_blas_thread
from tabserve_training.learners.base import Advance

Result = TypeVar("Result")


def side_by_side(
    jobs: Sequence[Callable[[Advance], Result]], advance: Advance, sizes: Sequence[float] | None = None
) -> list[Result]:
    """Each job often tells what share of it is done. Once the work is given up, that call raises."""
    done = np.zeros(len(jobs))
    stop = threading.Event()

    def run(position: int) -> Result:
        def advance_own(share: float) -> None:
            if stop.is_set():
                raise CancelledError
            done[position] = share

        advance_own(0.0)
        result = jobs[position](advance_own)
        advance_own(1.0)
        return result

    with one_blas_thread(), ThreadPoolExecutor(joblib.cpu_count()) as pool:
        try:
            futures = [pool.submit(run, position) for position in range(len(jobs))]
            pending = set(futures)
            while pending:
                # Polars installs a signal handler under which Ctrl-C cannot end a wait that has no timeout.
                finished, pending = wait(pending, timeout=0.1)
                for future in finished:
                    future.result()
                advance(float(np.average(done, weights=sizes)))
        finally:
            stop.set()
    return [future.result() for future in futures]
