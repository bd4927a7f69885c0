"""The slower half of a change: the folds' fits, and the search for what the model misses."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from tabserve.common.errors import TabserveError
from tabserve_training.review.columns import Columns
from tabserve_training.review.missing import misses
from tabserve_training.review.overview import proxy_questions
from tabserve_training.review.previews import Refitter
from tabserve_training.review.states import State

_PAUSE_SECONDS = 0.2  # for the page to fetch the field that it shows


class Background:
    def __init__(self, refitter: Refitter, columns: Columns) -> None:
        self._refitter, self._columns = refitter, columns
        self._pool = ThreadPoolExecutor(1)
        self._stop = Event()
        self._work = self._pool.submit(lambda: None)

    @property
    def is_busy(self) -> bool:
        return not self._work.done()

    def start(self, now: State, earlier: Sequence[State]) -> None:
        self.stop()
        self._stop = Event()
        self._work = self._pool.submit(self._complete, now, earlier, self._stop)
        self._work.add_done_callback(_report)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        """Waits, since a fit that goes on while the interpreter ends cannot start its threads."""
        self.stop()
        self._pool.shutdown()

    def wait(self) -> None:
        self._work.result()

    def _complete(self, now: State, earlier: Sequence[State], stop: Event) -> None:
        def check(share: float = 0.0) -> None:
            if stop.is_set():
                raise CancelledError

        def measure(state: State) -> None:
            if state.preview.judgement is None:
                self._refitter.measure(state.project, state.recipe, state.preview, check)

        stop.wait(_PAUSE_SECONDS)
        with suppress(CancelledError):
            try:
                if now.findings.misses is None:
                    found = misses(now.project.spec, now.preview, self._columns, check)
                    now.findings.proxies = proxy_questions(now.preview, check)
                    now.findings.misses = found
                for state in (now, *earlier):
                    measure(state)
            except TabserveError as error:  # a statement can hold on all rows, and fail on a fold's
                now.findings.failure = str(error)


def _report(work: Future[None]) -> None:
    """The pool prints what this raises. Otherwise nobody would hear of a fault."""
    work.result()
