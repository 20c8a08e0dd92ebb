"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

from ponkan.streams.language import _

# Without numba's runtime, passing an array to a helper costs no reference counting.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_LAYOUTS = ("workspace.py", "batch_layout.py")  # their constants are compiled into the kernels


@functools.cache
def _sources_digest() -> str:
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), *(folder.parent / name for name in _LAYOUTS)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _KernelCache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba watches only a kernel's own file, and would miss an edit to a helper or constant.
        return (*super()._index_key(sig, codegen), _sources_digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler and scipy.linalg, which takes longer than
        # training on a small table. Machine code that uses no runtime needs neither.
        found = None
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
        if found is None:
            _announce_compiling()
        return found


@functools.cache
def _announce_compiling() -> None:
    text = _("Compiling for this computer. It takes some seconds, the first time only.")
    logging.getLogger("ponkan.waiting").info(text)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function that Python calls, and keep its machine code on disk."""
    compiled: Any = numba.njit(**_OPTIONS | options)(function)
    # numba falls back on the user's cache folder, and raises if it cannot write there either.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return compiled


def exact_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose arithmetic is rounded exactly as written."""
    return kernel(function, fastmath=False)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a long helper by itself, rather than into each of its callers."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)
