"""Named arrays as bytes: a line of JSON that lists them, then their little-endian values."""

import json
import math
from collections.abc import Mapping

import numpy as np

from monty_ros.geometry import Array

TYPES = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}


def encode(arrays: Mapping[str, Array]) -> bytes:
    """Equal arrays give equal bytes, whatever their order or layout in memory."""
    listing = [(name, a.dtype.str[1:], a.shape) for name, a in sorted(arrays.items())]
    values = [arrays[name].astype(_dtype(code)).tobytes() for name, code, _ in listing]
    return b"".join([json.dumps(listing).encode(), b"\n", *values])


def decode(data: bytes) -> dict[str, Array]:
    """Read-only views of `data`. Anything but what `encode` writes is a ValueError."""
    arrays = {}
    offset = data.index(b"\n") + 1
    try:
        for name, code, shape in json.loads(data[:offset]):
            size = math.prod(float(length) for length in shape)
            arrays[name] = np.frombuffer(data, _dtype(code), int(size), offset).reshape(shape)
            offset += arrays[name].nbytes
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError("its list of arrays is unreadable") from error
    if offset != len(data):
        raise ValueError("it is longer than its arrays")
    return arrays


def _dtype(code: str) -> str:
    if code not in TYPES:
        raise ValueError(f"{code!r} is not a type of plain number")
    return f"<{code}"
