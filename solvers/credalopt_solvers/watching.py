"""Run a library's solve in another thread, so that the caller stays free for Ctrl-C, `should_stop` and `progress`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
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
    """The link between a running solve and its caller. The solve sets `latest`, and `cancel` while it can be stopped."""

    def __init__(self, options: Options) -> None:
        self.latest: Progress | None = None
        self.cancel: Callable[[], object] = lambda: None
        self.stopping = False
        self._options = options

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
                self.cancel()
                wait([future], _POLL_SECONDS)
        return future.result()
