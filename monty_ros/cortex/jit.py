"""How kernels are compiled."""

import re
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
def checksum(module: str) -> bytes:
    """A checksum of a module with kernels, and of each such module that it imports from."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    text = path.read_bytes() if path.is_file() else b""
    if b"cortex.jit" not in text:
        return b""
    imported = re.findall(rb"^from (monty_ros\S+) import", text, re.MULTILINE)
    return b"%x" % zlib.crc32(text + b"".join(checksum(name.decode()) for name in imported))


def _compile(function: Function, **options: Any) -> Function:
    # Numba's cache misses a change to a callee in another file, and stale code can crash. A cache
    # file is named after its function, so a name that follows those sources is never stale.
    function.__qualname__ += f"_{checksum(function.__module__).decode()}"
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))
