"""The decorator for hot loops. Importing this module imports numba, so import its users when first needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.types import unliteral
from numba.extending import register_jitable

from credalopt.support.clock import compile_timer
from credalopt.support.notices import notices

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CompileListener(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced:
            self.announced = True
            notices.warning("Compiling for this machine. Later runs reuse the result.")
        compile_timer.enter()

    def on_end(self, _: object) -> None:
        compile_timer.leave()


event.register("numba:compile", _CompileListener())


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and release the GIL. Division by zero gives inf or NaN, as in numpy."""
    try:
        compiled = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # numba found no folder that it can write its cache to
        compiled = numba.njit(function, **_OPTIONS)
    if numba.config.DISABLE_JIT:
        return function
    # numba would compile a kernel once more for each integer constant that another kernel passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: template(tuple(map(unliteral, arguments)), keywords)
    return cast(_Function, compiled)


def subroutine(function: _Function) -> _Function:
    """For a function that only kernels call. It compiles faster than a kernel, since Python needs no way into it."""
    return cast(_Function, register_jitable(**_OPTIONS)(function))
