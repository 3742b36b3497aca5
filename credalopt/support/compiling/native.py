"""Compiled kernels, and their store. This, `shortcuts` and `borrowing` hold all that we use of numba's internals."""

import hashlib
import os
import pickle
import platform
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from credalopt.support.clock import compile_timer
from credalopt.support.compiling import background, vectors
from credalopt.support.compiling.interpreter import interpret
from credalopt.support.compiling.shortcuts import OPTIONS, shortcuts
from credalopt.support.notices import notices

Signature = tuple[Any, ...]

_SECONDS_BETWEEN_LOOKS = 0.25


class _NowCompiled(Exception):
    """Ends an interpreted call that is better made anew."""


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """numba calls `_compile_for_args` when it has no code for the types of the arguments."""

    def __init__(self, kernel: Any, waits_for_compiler: Callable[[], bool], unregistered: list[Any]) -> None:
        super().__init__(kernel.function, targetoptions={"nopython": True, **OPTIONS})
        self._kernel, self._waits, self._unregistered = kernel, waits_for_compiler, unregistered
        self.store = self._cache = Store(kernel.function)
        self._missing: dict[bytes, tuple[Signature, float]] = {}  # with the time to look again

    def signature_of(self, arguments: tuple[Any, ...]) -> Signature:
        key = compute_fingerprint(arguments)
        if key not in self._missing:
            self._missing[key] = tuple(map(self.typeof_pyval, arguments)), 0.0
        return self._missing[key][0]

    def compile(self, signature: Signature) -> Any:
        """Of the processes that want the same code, one compiles it, and the others wait and load it."""
        with compile_timer, global_compiler_lock, ExitStack() as held:
            if not self._load(signature):
                from filelock import FileLock

                if self._waits():
                    _announce_once("Compiling for this machine. Later runs reuse the result.")
                with suppress(OSError):
                    held.enter_context(FileLock(self.store.path(signature).with_suffix(".lock")))
                held.enter_context(shortcuts(self.targetctx, self._unregistered))
            return super().compile(signature)

    def _load(self, signature: Signature) -> bool:
        with compile_timer, global_compiler_lock:
            if signature not in self.overloads and self.store.has(signature):
                super().compile(signature)
        return signature in self.overloads

    def _compile_for_args(self, *arguments: Any) -> Any:
        if self._waits() or background.has_failed() or self._is_ready(arguments):
            return self.compile(self.signature_of(arguments))
        return self._interpret

    def _is_ready(self, arguments: tuple[Any, ...]) -> bool:
        signature, key = self.signature_of(arguments), compute_fingerprint(arguments)
        if time.monotonic() < self._missing[key][1]:
            return False
        if self._load(signature):
            return True
        self._missing[key] = signature, time.monotonic() + _SECONDS_BETWEEN_LOOKS
        background.want(self._kernel, signature)
        return False

    def _interpret(self, *arguments: Any) -> Any:
        def on_tick() -> None:
            background.tick(_common_folder)
            if self._kernel.is_restartable and self._is_ready(arguments):
                raise _NowCompiled

        with suppress(_NowCompiled):
            return interpret(self.py_func, arguments, on_tick)
        return self(*arguments)


class Store(NullCache):  # type: ignore[misc]
    """A file for each signature, with a checksum. numba's own cache has an index, on which processes would race."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def folder(self) -> Path | None:
        try:
            return Path(FunctionCache(self._function).cache_path)
        except RuntimeError:  # numba found none that it can write to
            return None

    def path(self, signature: Signature) -> Path:
        if self.folder is None:
            raise OSError("No folder can hold compiled code.")
        digest = hashlib.sha256(f"{signature} {_machine()}".encode()).hexdigest()[:16]
        return self.folder / f"{self._function.__qualname__}.{digest}.nbc"

    def has(self, signature: Signature) -> bool:
        return self._read(signature) is not None

    def load_overload(self, signature: Signature, context: Any) -> Any:
        """numba would first import all of its compiler, which takes half a second."""
        if (content := self._read(signature)) is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Signature, result: Any) -> None:
        assert not result.library.has_dynamic_globals  # which would hold addresses of this process
        content = dumps(result._reduce())
        try:
            (draft := self.path(signature).with_suffix(".part")).write_bytes(_checksum(content) + content)
            os.replace(draft, self.path(signature))
        except OSError:
            _announce_once("Compiled code cannot be kept. Set NUMBA_CACHE_DIR to a folder that has room for it.")

    def _read(self, signature: Signature) -> bytes | None:
        with suppress(OSError):
            stored = self.path(signature).read_bytes()
            if stored[:4] == _checksum(stored[4:]) and stored[4:]:
                return stored[4:]
            _announce_once("Some of the compiled code was damaged. It is made anew when needed.")
            self.path(signature).unlink()
        return None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def _machine() -> str:
    processor = CPUDispatcher.targetdescr.target_context.codegen().magic_tuple()
    versions = numba.__version__, sys.implementation.cache_tag, zlib.crc32(Path(vectors.__file__).read_bytes())
    return f"{processor} {versions} {numba.config.BOUNDSCHECK}"


@cache
def _announce_once(notice: str) -> None:
    notices.warning(notice)


def _common_folder() -> Path | None:
    return (folder := Store(_checksum).folder) and folder / f"wanted-{platform.node()}"
