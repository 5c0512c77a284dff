"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but those that assume no NaN or infinity: NaN marks an absent feature.
_FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, and keep the machine code on disk."""
    compiler = numba.njit(cache=True, fastmath=_FAST, error_model="numpy", nogil=True)
    return cast(Function, compiler(function))
