"""Checks on what users pass to the twin."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.errors import MontyError
from monty_ros.geometry import Array


def numbers(values: ArrayLike, length: int, what: str) -> Array:
    error = MontyError(f"{what} must be {length} finite numbers, not {values!r}.")
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise error from None
    if array.shape != (length,) or not np.isfinite(array).all():
        raise error
    return array


def check_known(name: str, known: Iterable[str], kind: str) -> None:
    if name not in known:
        raise MontyError(f"There is no {kind} {name!r}. Choose from: {', '.join(known) or 'none'}.")
