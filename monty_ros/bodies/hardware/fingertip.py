"""The driver of the fingertip: taxels, the tapper and the emergency-stop button."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from monty_ros.bodies.hardware import fingertip_frames as wire
from monty_ros.bodies.hardware.ports import open_port
from monty_ros.components.resources import FIRMWARE
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.rig import FingerMount
from monty_ros.readings import TouchReading
from monty_ros.senses.taxels import Pad, lay_out

GAIN = 0.1  # newtons at which a typical taxel conducts as well as its column's resistor
BOOT = 4.0  # seconds that a board may take to speak, for opening its port restarts it
SILENCE = 0.05  # seconds with no new frame after which the link counts as lost
REOPEN = 0.5  # seconds between tries at a port that has gone
TAP_MS, TAP_FRAMES = 8, 20  # the pulse, and how long the firmware honours a command for it
PRESSED = "the emergency-stop button is pressed, or its wire is broken"


@dataclass(frozen=True, eq=False)
class TaxelCalibration:
    gains: Array = field(default_factory=lambda: np.full(wire.TAXELS, GAIN))  # as GAIN, by taxel
    noise: float = 0.5  # counts
    blur: float | None = None  # metres. Without it a touch gives no stiffness


def board_layout(mount: FingerMount) -> tuple[Array, Array]:
    """Positions and normals of the board's taxels: 80 on the tip, then 12 rings of 4."""
    return lay_out(mount.radius, mount.stalk_radius, 80, _rings(mount), 4)


def _rings(mount: FingerMount) -> Array:
    """Closer together near the tip, where most contacts are."""
    return mount.radius + (mount.length - mount.radius) * np.linspace(0.07, 0.95, 12) ** 1.3


def conductances(counts: Array) -> tuple[Array, Array]:
    """Of each taxel, in units of its column's resistor; and what one count is worth there.

    The 15 rows that are not driven are held low, and so load the column. That cross-talk is undone
    exactly: a taxel's share of the supply is g / (1 + the sum of g over its column).
    """
    shares = (counts.reshape(wire.ROWS, wire.COLUMNS) + 0.5) / wire.FULL_SCALE
    scale = np.tile(1 / np.maximum(1 - shares.sum(axis=0), 0.01), wire.ROWS)
    return shares.ravel() * scale, scale / wire.FULL_SCALE


class Fingertip:
    """Opens the port, and waits for a sound frame. After that nothing here blocks."""

    def __init__(
        self,
        port: str | Path,
        mount: FingerMount | None = None,
        calibration: TaxelCalibration | None = None,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.port, self.calibration = str(port), calibration or TaxelCalibration()
        self.positions, self.normals = board_layout(mount or FingerMount())
        self.clock, self.sleep = clock, sleep
        self.force = 0.0  # newtons over the resting level, in the newest frame
        self.frames = self.lost = self.restarts = 0  # counted for `monty doctor`
        self._parser, self._pad = wire.Parser(), Pad()
        self._tap: wire.Frame | None = None  # the newest frame when a tap was asked for
        self._link = open_port(self.port, wire.BAUD)
        try:
            self.frame = self._first_frame()
        except BaseException:
            self.close()
            raise
        self._heard = self._tried = clock()
        self._feel()

    @property
    def is_heard(self) -> bool:
        """Whether the newest frame is less than a second old."""
        return self.clock() - self._heard < 1

    def poll(self) -> str | None:
        """Take in what has come, and return a reason to stop if there is one.

        An event, such as a restart or a short press, is given once; a state, while it lasts.
        """
        before, events = self.frame, []
        for frame in self._parser.feed(self._receive()):
            gap = frame.sequence - self.frame.sequence
            if gap < 0:
                self.restarts += 1
                events.append("the fingertip has restarted: check its supply and its cable")
            elif frame.stopped or frame.stops != self.frame.stops:
                events.append(PRESSED)
            if gap:
                self.frame, self.frames = frame, self.frames + 1
                self.lost += max(gap - 1, 0)
        if self.frame is not before:
            self._heard = self.clock()
            self._feel()
        if not self._link.is_open:
            events.append(f"the fingertip at {self.port} is unplugged")
        elif self.clock() - self._heard > SILENCE:
            events.append(f"the fingertip at {self.port} sends no sound frames: check its cable")
        elif self.frame.stopped:
            events.append(PRESSED)
        if events:
            self._tap = None
        self._send_tap()
        return events[0] if events else None

    def read(self, stamp: float, pose: Array, frame_id: str = "world") -> TouchReading:
        """The newest frame that `poll` has taken in. `pose` is the finger's."""
        conducts, steps = conductances(self.frame.counts)
        gains = self.calibration.gains
        return TouchReading(
            stamp=stamp,
            pose=pose,
            frame_id=frame_id,
            positions=self.positions,
            normals=self.normals,
            forces=gains * conducts,
            noise=self.calibration.noise * float(np.max(gains * steps)),
            blur=self.calibration.blur,
        )

    def tap(self) -> None:
        """Knock once, within 100 ms or never."""
        if self.clock() - self._heard <= SILENCE:
            self._tap = self.frame
            self._send_tap()

    def close(self) -> None:
        with suppress(OSError):
            self._link.close()

    def __enter__(self) -> "Fingertip":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _first_frame(self) -> wire.Frame:
        """Nothing is sent before it, for a bootloader may be listening."""
        self._tried = start = self.clock()
        while self.clock() - start < BOOT:
            if frames := self._parser.feed(self._receive()):
                return frames[-1]
            self.sleep(0.01)
        flash = f"make -C {FIRMWARE.resolve()} flash PORT={self.port}"
        if (version := self._parser.other_version) is not None:
            raise MontyError(
                f"The fingertip at {self.port} speaks version {version} of the protocol, not "
                f"{wire.VERSION}. Flash it again: {flash}"
            )
        raise MontyError(
            f"No fingertip answers at {self.port}. `monty doctor` shows which port is which. "
            f"If this is the Nano, flash it: {flash}"
        )

    def _receive(self) -> bytes:
        chunks: list[bytes] = []
        try:
            if not self._link.is_open and self.clock() - self._tried > REOPEN:
                self._tried = self.clock()
                self._link = open_port(self.port, wire.BAUD)
            while len(chunks) < 256 and (chunk := self._link.read(4096)):
                chunks.append(chunk)
        except (OSError, MontyError):
            self.close()
        return b"".join(chunks)

    def _feel(self) -> None:
        contact = self._pad.feel(self.read(self._heard, np.eye(4)))
        self.force = contact.force if contact else 0.0

    def _send_tap(self) -> None:
        """Again at each poll until the board has counted it. It fires once, however many come."""
        asked, now = self._tap, self.frame
        if asked and now.taps == asked.taps and now.sequence - asked.sequence < TAP_FRAMES:
            with suppress(OSError):  # pyserial's own write would wait for a full port
                os.write(self._link.fileno(), wire.tap_command(asked.sequence, TAP_MS))
        else:
            self._tap = None
