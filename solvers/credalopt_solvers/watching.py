"""Run a library's solve in another thread, so that the caller stays free for Ctrl-C, `should_stop` and `progress`."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from credalopt_solvers.options import Options, Progress

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.02
# SCIP's automatic differentiation has room for a fixed number of threads in the life of a process, so they are reused.
_MOST_THREADS = 32


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="credalopt-solver")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class Watch:
    """The link between a running solve and its caller. The solve reports by setting `latest`."""

    def __init__(self, options: Options) -> None:
        self.latest: Progress | None = None
        self.stopping = False
        self._options = options
        self._cancel: Callable[[], object] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def cancelled_by(self, cancel: Callable[[], object]) -> Iterator[None]:
        """Within this block, and never after it, the caller's thread may call `cancel` to stop the solver."""
        self._cancel = cancel
        try:
            yield
        finally:
            with self._lock:
                self._cancel = None

    def run(self, work: Callable[[], Answer]) -> Answer:
        """Do the work. An exception here, such as KeyboardInterrupt, stops the solver and is then raised."""
        progress, should_stop = self._options.progress, self._options.should_stop
        reported = None
        future = _pool().submit(work)
        try:
            while not wait([future], _POLL_SECONDS).done:
                latest = self.latest
                if progress and latest and latest is not reported:
                    progress(reported := latest)
                if should_stop and should_stop():
                    break
        finally:
            # The request is repeated, since a solver that is only just starting may miss it.
            while not future.done():
                self.stopping = True
                with self._lock:
                    if self._cancel:
                        self._cancel()
                wait([future], _POLL_SECONDS)
        return future.result()
