"""The time limit and Ctrl-C, which both mean: stop, and give the best valid answer so far."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from credalopt.support.arguments import explains_types
from credalopt.support.errors import InputError

GRACE_SECONDS = 0.2
_CLOSING_GRACE = 0.5
# A small job is never cut off, so its answer at a limit of 0 does not depend on the machine's speed.
_FREE_CHECKPOINTS = 500


class _CompileTimer:
    """The total time spent loading kernels, or waiting for them to compile, which counts against no time limit."""

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self._state: tuple[float, float | None] = 0.0, None  # the total so far, and when the present pause began

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._state = self.seconds, time.monotonic()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._state = self.seconds, None

    @property
    def seconds(self) -> float:
        total, began = self._state
        return total if began is None else total + time.monotonic() - began


compile_timer = _CompileTimer()


def _now() -> float:
    return time.monotonic() - compile_timer.seconds


class Deadline:
    """A time limit in `seconds`, or None for no limit, shared by all the parts of one job."""

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not seconds >= 0:
            raise InputError(f"The time limit must be 0 or more seconds, not {seconds}.")
        self._start = _now()
        self._seconds = math.inf if seconds is None else seconds
        self._interruptions: list[float] = []  # when; shared with the parts
        self._closing_began: float | None = None  # as an overrun

    @property
    def elapsed(self) -> float:
        return _now() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._seconds - self.elapsed)

    @property
    def expired(self) -> bool:
        return self.remaining == 0.0

    @property
    def interrupted(self) -> bool:
        return bool(self._interruptions)

    @property
    def overrun(self) -> float:
        """The seconds since it expired; below 0 until then."""
        return _now() - min([self._start + self._seconds, *self._interruptions[:1]])

    def interrupt(self) -> None:
        self._interruptions.append(_now())

    def within(self, seconds: float) -> "Deadline":
        """A deadline for one part of the job: at most `seconds` from now, and interrupted with this one."""
        part = Deadline(min(seconds, self.remaining))
        part._interruptions = self._interruptions
        return part

    @contextmanager
    def catching_ctrl_c(self) -> Iterator["Deadline"]:
        """Let the first Ctrl-C expire this deadline. A second one raises KeyboardInterrupt as usual."""
        if threading.current_thread() is not threading.main_thread():
            yield self
            return

        def on_ctrl_c(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupt()

        outer_handler = signal.signal(signal.SIGINT, on_ctrl_c)
        try:
            yield self
        finally:
            signal.signal(signal.SIGINT, outer_handler)


class Overdue(Exception):
    """Raised at a `checkpoint`, and caught by `cut_off`."""


@dataclass
class _Cutoff:
    deadline: Deadline
    grace: float
    checkpoints: int = 0


_cutoff = ContextVar[_Cutoff | None]("cutoff", default=None)


@contextmanager
def cut_off(deadline: Deadline, grace: float = GRACE_SECONDS) -> Iterator[None]:
    """Leave the block at a `checkpoint`, once the deadline is past by more than `grace` seconds.

    This is for work that has nothing to show until it ends, such as setting a search up. What follows the block must
    make do without it.
    """
    outer = _cutoff.set(_Cutoff(deadline, grace))
    try:
        with suppress(Overdue):
            yield
    finally:
        _cutoff.reset(outer)


def closing_time(deadline: Deadline) -> AbstractContextManager[None]:
    """A `cut_off` for gathering what the searches found. If their last step ran long, it is put off, but only once."""
    if deadline.expired and deadline._closing_began is None:
        deadline._closing_began = deadline.overrun
    return cut_off(deadline, max(_CLOSING_GRACE, (deadline._closing_began or 0.0) + GRACE_SECONDS))


def checkpoint(weight: int = 1) -> None:
    """Call this in a long loop that changes nothing outside it. A `weight` of 1 stands for some 50 microseconds."""
    if (cutoff := _cutoff.get()) is not None:
        cutoff.checkpoints += weight
        if cutoff.checkpoints > _FREE_CHECKPOINTS and cutoff.deadline.overrun > cutoff.grace:
            raise Overdue


def seconds_left() -> float:
    """Until the deadline of the present `cut_off`. Ctrl-C does not shorten it."""
    cutoff = _cutoff.get()
    return math.inf if cutoff is None or cutoff.deadline.interrupted else cutoff.deadline.remaining


@explains_types
def as_deadline(time_limit: "float | Deadline | None") -> Deadline:
    """Functions take a running deadline in place of seconds, so that several can share one limit."""
    return time_limit if isinstance(time_limit, Deadline) else Deadline(time_limit)
