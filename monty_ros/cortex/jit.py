"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but those that assume no NaN or infinity: NaN marks an absent feature.
_FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS = {"cache": True, "fastmath": _FAST, "error_model": "numpy", "nogil": True}


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def lean(function: Function) -> Function:
    """A kernel that allocates and returns no array, so need not count references: twice as fast."""
    return cast(Function, numba.njit(_nrt=False, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A lean kernel for the innermost loops, where even a call costs too much."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))
