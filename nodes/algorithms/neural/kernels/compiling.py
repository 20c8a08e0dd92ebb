"""How kernels are compiled and cached."""

import contextlib
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import event

from ponkan.streams.language import _

# Without numba's runtime, passing an array to a helper costs no reference counting.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_LAYOUT = "layout.py"  # its constants are compiled into the kernels
_CACHE_FILES = "*.nb[ci]"
_SEAL = "kernels.digest"


def _digest(cache: Path) -> bytes:
    """Of a folder of machine code, and of the sources. numba checks neither the code that it
    loads nor a helper or constant in another file than the kernel's own."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / _LAYOUT]
    files = [*sources, *sorted(cache.glob(_CACHE_FILES))]
    return xxhash.xxh3_128_digest(b"".join(path.read_bytes() for path in files))


@functools.cache
def _clear_unless_sealed(cache: Path) -> None:
    with contextlib.suppress(OSError):
        if (cache / _SEAL).read_bytes() == _digest(cache):
            return
    for path in cache.glob(_CACHE_FILES):
        path.unlink(missing_ok=True)


class _Kernel:
    """A function that Python calls, whose machine code is kept on disk if the disk allows."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._uncached: Any = numba.njit(**_OPTIONS)(function)
        self._sealed = 0
        try:
            self._cached: Any = numba.njit(cache=True, **_OPTIONS)(function)
            _clear_unless_sealed(Path(self._cached.stats.cache_path))
        except (RuntimeError, OSError):  # There is no folder that can be written.
            self._cached = None

    def __call__(self, *arguments: Any) -> Any:
        if (cached := self._cached) is None:
            return self._uncached(*arguments)
        try:
            result = cached(*arguments)
        except Exception:  # Kernels raise nothing, so it has not run. A fault of ours comes again.
            self._cached = None
            return self._uncached(*arguments)
        stats = cached.stats
        if (compiled := len(stats.cache_misses)) > self._sealed:
            self._sealed, cache = compiled, Path(stats.cache_path)
            with contextlib.suppress(OSError):
                (cache / _SEAL).write_bytes(_digest(cache))
        return result


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("ponkan."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@functools.cache
def _announce_compiling() -> None:
    text = _("Compiling for this computer. It takes some seconds, the first time only.")
    logging.getLogger("ponkan.waiting").info(text)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, and keep its machine code on disk."""
    return _Kernel(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a long helper by itself, rather than into each of its callers."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)
