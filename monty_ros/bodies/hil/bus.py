"""The servos' end of a bus: bytes in and bytes out, and that on a pseudo-terminal."""

import math
import os
import select
import threading
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from monty_ros.bodies.hardware import packets
from monty_ros.bodies.hardware.calibration import RADIANS, Calibration, JointRange
from monty_ros.bodies.hardware.packets import BROADCAST, Packet
from monty_ros.bodies.hardware.registers import DYNAMIXEL, TICKS
from monty_ros.bodies.hil.servos import SERVOS, VirtualServo
from monty_ros.motor.rig import Rig

GAP = 0.05  # seconds of silence after which servos give up on a packet
UNKNOWN_INSTRUCTION = 2


class VirtualBus:
    """With `echo`, the adapter gives the host its own bytes back."""

    def __init__(self, servos: Sequence[VirtualServo], echo: bool = False) -> None:
        self.servos, self.echo = servos, echo
        self.framing, self._dynamixel = servos[0].table.framing, servos[0].table is DYNAMIXEL
        self.lock = threading.Lock()  # held while the servos answer
        self._rest = b""
        self._deferred: dict[VirtualServo, bytes] = {}

    @classmethod
    def of(cls, rig: Rig) -> "VirtualBus":
        """The rig's arm at home with its torque off, as a calibration has left it."""
        settings, servos = rig.need_servos(), []
        halves = {joint.name: max(-joint.lower, joint.upper) for joint in rig.moving}
        for name, id in settings.ids.items():
            servo, offset = SERVOS[settings.protocol](id), settings.offsets.get(name, 0)
            half = math.ceil((halves.get(name, 1.0) + abs(offset)) / RADIANS)
            if settings.calibrated and name not in settings.full_turn and 2 * half < TICKS - 100:
                middle = TICKS // 2 + id * 7 % 40  # no real arm is set quite in the middle
                servo["range_min"], servo["range_max"] = middle - half, middle + half
            servo["homing_offset"] = id * 389 % 1200 - 600 if settings.calibrated else 0
            turned = settings.signs.get(name, 1) * (rig.joints.get(name, offset) - offset) / RADIANS
            servo.move_by_hand(round((servo["range_min"] + servo["range_max"]) / 2 + turned))
            servos.append(servo)
        return cls(servos)

    def calibration(self, rig: Rig) -> Calibration:
        """What a file would say of the servos as they are."""
        return {
            name: JointRange(servo["id"], 0, *(servo[field] for field in JointRange._fields[2:]))
            for name, servo in zip(rig.need_servos().ids, self.servos, strict=True)
        }

    def receive(self, data: bytes) -> bytes:
        """What comes back for these bytes from the host."""
        with self.lock:
            requests, _, self._rest = self.framing.scan(self._rest + data)
            return data * self.echo + b"".join(map(self._obey, requests))

    def fall_silent(self) -> None:
        self._rest = b""

    @contextmanager
    def terminal(self, real_time: bool = False) -> Iterator[str]:
        """The path of a new pseudo-terminal that is served, until it is left: that unplugs it.

        In `real_time` the servos turn by themselves. Otherwise the caller turns them.
        """
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        ended, end = os.pipe()

        def serve() -> None:
            now = time.monotonic()
            while ended not in (ready := select.select([ours, ended], [], [], GAP)[0]):
                then, now = now, time.monotonic()
                for servo in self.servos if real_time else ():
                    servo.turn(now - then)
                if not ready:
                    self.fall_silent()
                    continue
                with suppress(BlockingIOError):  # a host that does not read loses its replies
                    os.write(ours, self.receive(os.read(ours, 4096)))

        server = threading.Thread(target=serve, name="virtual servos", daemon=True)
        server.start()
        try:
            yield os.ttyname(theirs)
        finally:
            os.close(end)
            server.join()
            for descriptor in ours, theirs, ended:
                os.close(descriptor)

    def _obey(self, request: Packet) -> bytes:
        by_id: dict[int, list[VirtualServo]] = {}
        for servo in self.servos:
            if servo.answers:
                servo.hear()
                by_id.setdefault(servo["id"], []).append(servo)
        word, data = self.framing.word, request.data
        span, rest = data[: 2 * word], data[2 * word :]
        if request.code == packets.SYNC_WRITE:
            size = 1 + int.from_bytes(span[word:], "little")
            for at in range(0, len(rest) - size + 1, size):
                for servo in by_id.get(rest[at], ()):
                    self._write(servo, span[:word] + rest[at + 1 : at + size])
            return b""
        if request.code == packets.SYNC_READ:
            replies = [self._answer(by_id.get(id, []), packets.READ, span) for id in rest]
            if self._dynamixel and b"" in replies:  # each waits for the one before it
                del replies[replies.index(b"") :]
            return b"".join(replies)
        if request.id != BROADCAST:
            return self._answer(by_id.get(request.id, []), request.code, data)
        replies = [self._answer(servos, request.code, data) for _, servos in sorted(by_id.items())]
        return b"".join(replies) if request.code == packets.PING else b""

    def _answer(self, servos: list[VirtualServo], code: int, data: bytes) -> bytes:
        """Servos that share an id all talk at once, each a little later than the last."""
        wire = b""
        for delay, servo in enumerate(servos):
            reply = b"\xff" * delay + self._reply(servo, code, data)
            wire = bytes(
                a & b for a, b in zip(wire.ljust(len(reply), b"\xff"), reply, strict=False)
            )
        return wire

    def _reply(self, servo: VirtualServo, code: int, data: bytes) -> bytes:
        word, error, answer = self.framing.word, 0, b""
        id = servo["id"]
        if code == packets.READ:
            address, count = (int.from_bytes(data[n : n + word], "little") for n in (0, word))
            answer = servo.read(address, min(count, 250))
        elif code == packets.PING:
            answer = servo.read(0, 2) + servo.read(6, 1) if self._dynamixel else b""
        elif code == packets.WRITE:
            error = self._write(servo, data)
        elif code == packets.DEFER:
            self._deferred[servo] = data
        elif code == packets.ACT:
            error = self._write(servo, self._deferred.pop(servo, b""))
        elif code == packets.RESTART:
            servo.restart()
        elif self._dynamixel:
            error = UNKNOWN_INSTRUCTION
        else:
            return b""
        if code > packets.READ and servo["reply_level"] < 1 + self._dynamixel:
            return b""
        return self.framing.reply(Packet(id, servo.error | error, answer))

    def _write(self, servo: VirtualServo, data: bytes) -> int:
        word = self.framing.word
        return servo.write(int.from_bytes(data[:word], "little"), data[word:])
