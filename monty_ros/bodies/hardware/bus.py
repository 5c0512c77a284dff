"""A half-duplex bus of servos: registers by name, over a wire that is not to be trusted."""

import termios
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from monty_ros.bodies.hardware.packets import (
    BROADCAST,
    READ,
    SYNC_READ,
    SYNC_WRITE,
    WRITE,
    Packet,
)
from monty_ros.bodies.hardware.ports import open_port
from monty_ros.bodies.hardware.registers import TABLES, Table
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Servos

PATIENCE = Servos.patience
WRITE_PATIENCE = 1.0  # seconds, so that an adapter that has hung cannot hang its driver
TRIES = 3
READS = 4  # of the port, for one request: echoes and late replies come first
PADDINGS = 7


class BusError(MontyError):
    """The port has gone, or a servo does not answer."""


class Port(Protocol):
    """What a bus uses of pyserial's."""

    @property
    def in_waiting(self) -> int: ...

    def read(self, size: int, /) -> bytes: ...

    def write(self, data: bytes, /) -> object: ...

    def reset_input_buffer(self) -> None: ...

    def close(self) -> None: ...


class Answer(NamedTuple):
    error: int  # the reply's error byte
    values: dict[str, int]  # by register


class Bus:
    def __init__(self, port: Port, table: Table) -> None:
        self.port, self.table, self._framing = port, table, table.framing
        self._sent: deque[Packet] = deque(maxlen=4)  # some adapters echo them
        # A reply names no address. So once one has failed to come, reads ask for a few bytes more
        # than they did, and if it comes late its length gives it away.
        self._padding = 0
        self._overhead = len(self._framing.reply(Packet(1, 0, b"")))

    @classmethod
    def open(
        cls, port: str | Path, protocol: str, baud: int = 1_000_000, patience: float = PATIENCE
    ) -> "Bus":
        link = open_port(port, baud)
        link.timeout, link.write_timeout = patience, max(patience, WRITE_PATIENCE)
        with suppress(ValueError):  # only FTDI's adapters hold replies back, for 16 ms
            link.set_low_latency_mode(True)
        return cls(link, TABLES[protocol])

    def __enter__(self) -> "Bus":
        return self

    def __exit__(self, *_: object) -> None:
        self.port.close()

    def find(self, ids: Iterable[int], tries: int = TRIES) -> list[int]:
        """Those that answer. It reads, as the echo of a ping is a Feetech's reply to one."""
        return [n for n in ids if any(self._read([n], ["model"], READ) for _ in range(tries))]

    def read(self, id: int, *names: str) -> dict[str, int]:
        for _ in range(TRIES):
            if answers := self._read([id], names, READ):
                return answers[id].values
        raise BusError(f"Servo {id} does not answer. Check its cable and its power.")

    def write(self, id: int, name: str, value: int) -> None:
        """It is read back: an acknowledgement may be another write's, or be switched off."""
        register = self.table[name]
        request = Packet(id, WRITE, self._words(register.address) + register.encode(value))
        for _ in range(TRIES):
            self._ask(request, [id], 0)
            if self.read(id, name)[name] == value:
                return
        raise BusError(f"Servo {id} does not take {value} for its {name}. Switch it off and on.")

    def read_all(self, ids: Sequence[int], *names: str) -> dict[int, Answer]:
        """One try, at all of them at once. Those that give no sound answer are left out."""
        return self._read(ids, names, SYNC_READ)

    def write_all(self, name: str, values: Mapping[int, int]) -> None:
        """By id, at once. No servo acknowledges it."""
        register = self.table[name]
        data = b"".join(bytes((id,)) + register.encode(value) for id, value in values.items())
        with _plugged_in():
            self._send(Packet(BROADCAST, SYNC_WRITE, self._words(*register[:2]) + data))

    def _read(self, ids: Sequence[int], names: Sequence[str], code: int) -> dict[int, Answer]:
        registers = {name: self.table[name] for name in names}
        start = min(register.address for register in registers.values())
        count = max(r.address + r.size for r in registers.values()) - start + self._padding
        span = self._words(start, count)
        whom, data = (ids[0], span) if code == READ else (BROADCAST, span + bytes(ids))
        replies = self._ask(Packet(whom, code, data), ids, count)
        if len(replies) < len(ids):
            self._padding = (self._padding + 1) % PADDINGS
        return {
            id: Answer(error, {name: r.decode(block, start) for name, r in registers.items()})
            for id, error, block in replies.values()
        }

    def _ask(self, request: Packet, ids: Sequence[int], count: int) -> dict[int, Packet]:
        port, data = self.port, b""
        replies: dict[int, Packet] = {}
        with _plugged_in():
            port.reset_input_buffer()
            self._send(request)
            rest = b""
            for _ in range(READS):
                wanted = max((len(ids) - len(replies)) * (self._overhead + count) - len(rest), 1)
                more = port.read(wanted)
                data += more + port.read(port.in_waiting)
                packets, torn, rest = self._framing.scan(data)
                heard = (self._framing.as_reply(p) for p in packets if p not in self._sent)
                replies = {r.id: r for r in heard if r and r.id in ids and len(r.data) == count}
                if torn or len(more) < wanted or len(replies) == len(ids):
                    break
        # Feetech's checksum passes 1 in 256 of the packets that have lost or gained a byte.
        return {} if torn or rest else replies

    def _send(self, packet: Packet) -> None:
        self._sent.append(packet)
        self.port.write(self._framing.request(packet))

    def _words(self, *numbers: int) -> bytes:
        return b"".join(number.to_bytes(self._framing.word, "little") for number in numbers)


@contextmanager
def _plugged_in() -> Iterator[None]:
    try:
        yield
    except (OSError, termios.error) as error:
        raise BusError(f"The arm's port has gone ({error}). Check its USB cable.") from error
