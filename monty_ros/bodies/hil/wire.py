"""A wire to virtual servos that has no terminal, and keeps its own time. It can be spoiled."""

import errno
from collections.abc import Callable

from monty_ros.bodies.hardware.bus import PATIENCE
from monty_ros.bodies.hil.bus import VirtualBus

BYTE = 1e-5  # seconds, at 1 Mbaud
Spoiler = Callable[[bytes], bytes]


class Wire:
    """It stands in for pyserial's port. Time passes, for the servos too, as the host waits."""

    def __init__(self, bus: VirtualBus) -> None:
        self.bus, self.now, self.plugged = bus, 0.0, True
        self.outward: list[Spoiler] = []  # each spoils one packet from the host
        self.inward: list[Spoiler] = []  # or one burst of replies
        self.delays: list[float] = []  # seconds, each for one burst
        self.on_write: Callable[[bytes], object] = len
        self.on_wait: Callable[[], object] = tuple
        self._coming: list[tuple[float, bytes]] = []
        self._arrived = b""

    def clock(self) -> float:
        return self.now

    def wait(self, seconds: float) -> None:
        self.now += seconds
        for servo in self.bus.servos:
            servo.turn(seconds)
        if seconds > 0.002:
            self.bus.fall_silent()
        while self._coming and self._coming[0][0] <= self.now + 1e-9:
            self._arrived += self._coming.pop(0)[1]
        self.on_wait()

    @property
    def in_waiting(self) -> int:
        self._check()
        return len(self._arrived)

    def read(self, size: int) -> bytes:
        self._check()
        end = self.now + PATIENCE
        while len(self._arrived) < size and self.now < end - 1e-9:
            self.wait(max(min(self._coming[0][0] if self._coming else end, end) - self.now, 0))
        data, self._arrived = self._arrived[:size], self._arrived[size:]
        return data

    def write(self, data: bytes) -> None:
        self._check()
        self.on_write(data)
        if not (burst := self.bus.receive(self.outward.pop(0)(data) if self.outward else data)):
            return
        burst = self.inward.pop(0)(burst) if self.inward else burst
        due = self.now + BYTE * len(data + burst) + (self.delays.pop(0) if self.delays else 0)
        self._coming.append((max([due, *(at for at, _ in self._coming)]), burst))

    def reset_input_buffer(self) -> None:
        self._check()
        self._arrived = b""

    def close(self) -> None:
        self.plugged = False

    def _check(self) -> None:
        if not self.plugged:
            raise OSError(errno.EIO, "Input/output error")
