"""The fingertip's compiled firmware, run by simavr behind a pseudo-terminal."""

import hashlib
import os
import struct
import subprocess
import tempfile
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from monty_ros.bodies.hardware import fingertip_frames as wire
from monty_ros.bodies.hardware.fingertip import GAIN, TaxelCalibration, board_layout
from monty_ros.bodies.twin.fingertip import BLUR, Fingertip, Load
from monty_ros.bodies.twin.realism import Realism
from monty_ros.components.resources import FIRMWARE
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.rig import FingerMount

PACKAGES = "make gcc gcc-avr avr-libc libsimavr-dev libelf-dev"
HERTZ = 16e6
MILLIVOLTS = 5000 * 1024 / 1023  # of the supply: simavr's converter spans 1023 counts, not 1024
LONGEST = 0.1  # seconds in one request, whose serial bytes must fit one reply
OPEN_BUTTON, RESET, HANG = 1, 2, 4
_REQUEST, _REPLY = struct.Struct(f"<IH{2 * wire.TAXELS}sH"), struct.Struct("<IHH")


def build() -> Path:
    """The folder that holds the firmware and its simulator. They are built once for each source."""
    sources = sorted([FIRMWARE / "Makefile", *FIRMWARE.glob("*.[ch]")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    built = user_cache_path("monty_ros", ensure_exists=True) / f"firmware-{digest[:16]}"
    if built.is_dir():
        return built
    with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        for path in sources:
            (Path(scratch) / path.name).write_bytes(path.read_bytes())
        try:
            command = ["make", "-s", "BUILD=build", "simulator"]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            why = str(getattr(error, "stderr", None) or error).strip().splitlines()[0]
            raise MontyError(
                f"Cannot build the fingertip's firmware and its simulator ({why}). "
                f"On Debian or Ubuntu: sudo apt-get install {PACKAGES}"
            ) from error
        with suppress(OSError):  # another process was quicker
            (Path(scratch) / "build").rename(built)
    return built


class Board:
    """A Nano with its taxels, solenoid and button. Its time passes only in `advance`."""

    def __init__(
        self,
        mount: FingerMount | None = None,
        realism: Realism | None = None,
        rng: np.random.Generator | None = None,
        on_tap: Callable[[], object] | None = None,
    ) -> None:
        mount, built = mount or FingerMount(), build()
        self.skin = Fingertip(
            mount, realism or Realism(), rng or np.random.default_rng(0), board_layout(mount)
        )
        self.on_tap = on_tap
        self.gains = np.full(wire.TAXELS, GAIN)  # the truth, which a calibration has to find
        self.button = False  # whether it is pressed
        self.mangle: Callable[[bytes], bytes] = bytes  # what the line does to bytes, either way
        self.said = b""  # in the last stretch of time, before the line had its way
        self.pulses, self.energised = 0, 0.0  # of the solenoid: how many, and their seconds in all
        self._loads: tuple[list[Load], Array] = [], np.eye(4)
        self._microseconds = self._once = 0
        self._process = subprocess.Popen(
            [built / "simulator", built / "fingertip.elf"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for its owner. It ends when its input closes
        )
        # The port is a link, as under /dev/serial, so it keeps its name when plugged in again.
        self._folder = tempfile.TemporaryDirectory(prefix="monty-")
        self.port = str(Path(self._folder.name) / "fingertip")
        self._ends: tuple[int, ...] = ()
        self.plug()

    @property
    def calibration(self) -> TaxelCalibration:
        """What a perfect `monty calibrate taxels` would find."""
        noise = max(0.5, self.skin.realism.taxel_noise * wire.FULL_SCALE / GAIN / 2)
        return TaxelCalibration(self.gains.copy(), noise, BLUR)

    def clock(self) -> float:
        return self._microseconds / 1e6

    def press(self, loads: list[Load], pose: Array) -> None:
        """Load the finger, which is at this pose, until the next call."""
        self._loads = loads, pose

    def advance(self, seconds: float) -> None:
        """Run the firmware. Afterwards, all that it said is waiting at the port."""
        while seconds > 1e-7:
            self._run(min(seconds, LONGEST))
            seconds -= LONGEST

    def reset(self) -> None:
        self._once |= RESET

    def hang(self) -> None:
        """Crash the firmware, with its interrupts off."""
        self._once |= HANG

    def plug(self) -> None:
        if not self._ends:
            self._ends = ours, theirs = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            Path(self.port).symlink_to(os.ttyname(theirs))
            self.reset()

    def unplug(self) -> None:
        Path(self.port).unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def close(self) -> None:
        self.unplug()
        if self._process.returncode is None:
            self._process.communicate()
        self._folder.cleanup()

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, seconds: float) -> None:
        ask, answer, heard = self._process.stdin, self._process.stdout, b""
        assert ask and answer
        if self._ends:
            with suppress(BlockingIOError):
                heard = self.mangle(os.read(self._ends[0], 4096))
        microseconds, flags = round(seconds * 1e6), self._once | OPEN_BUTTON * self.button
        self._microseconds, self._once = self._microseconds + microseconds, 0
        try:
            ask.write(_REQUEST.pack(microseconds, flags, self._millivolts(seconds), len(heard)))
            ask.write(heard)
            ask.flush()
            cycles, pulses, length = _REPLY.unpack(answer.read(_REPLY.size))
        except (OSError, struct.error) as error:
            raise MontyError("The fingertip's simulator has stopped. Start again.") from error
        self.said = answer.read(length)
        if self._ends:
            with suppress(BlockingIOError):  # nobody is reading, and the port is full
                os.write(self._ends[0], self.mangle(self.said))
        self.pulses, self.energised = self.pulses + pulses, self.energised + cycles / HERTZ
        if pulses and self.on_tap:
            self.on_tap()

    def _millivolts(self, seconds: float) -> bytes:
        """The circuit: a taxel conducts as it is pressed, and the other rows load its column."""
        forces = np.maximum(self.skin.forces(*self._loads, seconds), 0)
        conducts = (forces / self.gains).reshape(wire.ROWS, wire.COLUMNS)
        return np.rint(MILLIVOLTS * conducts / (1 + conducts.sum(axis=0))).astype("<u2").tobytes()
