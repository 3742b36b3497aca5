"""The decorator for hot loops. Importing this module imports numba, so import its users when first needed."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.types import unliteral

from credalopt.support.clock import compile_timer

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _CompileListener(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("credalopt").warning("Compiling for this machine. Later runs reuse the result.")
        compile_timer.enter()

    def on_end(self, _: object) -> None:
        compile_timer.leave()


event.register("numba:compile", _CompileListener())


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL. Division by zero gives inf or NaN, as in numpy."""
    try:
        compiled = numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # numba found no folder that it can write its cache to
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    if numba.config.DISABLE_JIT:
        return function
    # numba would compile a kernel once more for each integer constant that another kernel passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: template(tuple(map(unliteral, arguments)), keywords)
    return cast(_Function, compiled)
