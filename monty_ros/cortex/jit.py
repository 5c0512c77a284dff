"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but those that assume no NaN or infinity: NaN marks an absent feature.
_FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"cache": True, "fastmath": _FAST, "error_model": "numpy", "nogil": True}

# Numba compiles a kernel again for each constant integer that it is given, unless that is hidden.
variable = cast(Callable[[int], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, and keep the machine code on disk."""
    return _compile(function)


def lean(function: Function) -> Function:
    """A kernel that allocates and returns no array, so need not count references: twice as fast."""
    return _compile(function, _nrt=False)


def inline(function: Function) -> Function:
    """A lean kernel for the innermost loops, where even a call costs too much."""
    return _compile(function, _nrt=False, forceinline=True)


@cache
def _digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{zlib.crc32(b''.join(text for text in sources if b'cortex.jit' in text)):x}"


def _compile(function: Function, **options: Any) -> Function:
    # Numba's cache misses a change to a callee in another file, and stale code can crash. A cache
    # file is named after its function, so a name that follows every kernel's source is never stale.
    function.__qualname__ += f"_{_digest()}"
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))
