"""Where each message of a topic lies. A long topic's rows go to disk, so memory stays bounded."""

import struct
from tempfile import SpooledTemporaryFile

import numpy as np

from monty_ros.bodies.recordings.bags.storage import Place
from monty_ros.geometry import Array

ROW = struct.Struct("=6q")  # the time, the file, the place, and the kind of message
IN_MEMORY = 2**18  # bytes of rows


class Index:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY, prefix="monty-bag-")  # noqa: SIM115
        self._last, self._rising = 0, True

    def add(self, time: int, file: int, place: Place, kind: int) -> None:
        """The time is never below 0."""
        self._file.write(ROW.pack(time, file, *place, kind))
        self._last, self._rising = time, self._rising and time >= self._last

    def close(self) -> Array:
        """The rows, by time and then by where they lie."""
        with self._file as file:
            size = file.tell()
            file.seek(0)
            data = np.memmap(file, mode="r+") if size > IN_MEMORY else bytearray(file.read())
        rows = np.frombuffer(data, np.int64).reshape(-1, 6)
        if not self._rising:  # in place: with its high bytes first, a row sorts as a string
            rows.byteswap(inplace=True).view(f"S{ROW.size}").sort(axis=0)
            rows.byteswap(inplace=True)
        return rows
