"""Keep a harmless remark of SCIP's LP solver off the terminal. No setting silences it."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from tempfile import TemporaryFile

# SCIP retries a doubtful LP at a thousandth of its tolerance, and SoPlex then says that it goes no lower than 1e-10.
_REMARK = re.compile(r"Cannot set \w+ tolerance to small value")
_STDERR = 2


@contextmanager
def without_solver_noise(solver: str) -> Iterator[None]:
    """Under SCIP, what libraries write to standard error is held until the block ends. Progress shows at once."""
    if "scip" not in solver.casefold():
        yield
        return
    sys.stderr.flush()
    with (
        open(os.dup(_STDERR), "w", buffering=1, errors="backslashreplace") as direct,
        TemporaryFile("w+", errors="backslashreplace") as held,
        redirect_stderr(direct),
    ):
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(direct.fileno(), _STDERR)
            held.seek(0)
            direct.writelines(line for line in held if not _REMARK.match(line))
