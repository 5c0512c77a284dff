"""A microphone, through sounddevice and PortAudio."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import SoundReading

BLOCK = 0.02  # seconds of sound in each of PortAudio's calls
KEPT = 500  # blocks that may wait to be read; older ones are dropped
SLIP = 0.1  # seconds by which the sound card's clock may stray before stamps are set anew
SILENCE = 2.0  # seconds with no block after which the device counts as lost


def _sounddevice() -> Any:
    try:
        import sounddevice
    except ImportError as error:
        raise MontyError("A microphone needs: pip install 'monty_ros[microphone]'") from error
    except OSError as error:
        cure = "On Debian or Ubuntu: sudo apt-get install libportaudio2"
        raise MontyError(f"A microphone needs PortAudio. {cure}") from error
    return sounddevice


def list_microphones() -> list[str]:
    return [each["name"] for each in _sounddevice().query_devices() if each["max_input_channels"]]


class Microphone:
    """Records from now on, at the device's own rate. `device` is a number, or part of a name."""

    def __init__(
        self, device: int | str | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        library, self._clock = _sounddevice(), clock
        self._blocks: deque[tuple[float, Array]] = deque(maxlen=KEPT)
        self._next, self._heard = -np.inf, clock()  # the stamp at which the stream goes on
        try:
            found = library.query_devices(device, "input")
            self.name, self.rate = str(found["name"]), round(found["default_samplerate"])
            self._stream = library.InputStream(
                self.rate, round(BLOCK * self.rate), device, 1, "float32", callback=self._take
            )
            self._stream.start()
        except (library.PortAudioError, ValueError) as error:
            others = ", ".join(list_microphones())
            cure = f"Choose from: {others}" if others else "Plug one in, or take it out of the rig"
            which = "the default microphone" if device is None else f"the microphone {device!r}"
            raise MontyError(f"Cannot record from {which} ({error}). {cure}.") from error

    def read(self) -> SoundReading | None:
        """The sound since the last call, up to any gap in it. None if there is none yet."""
        if not self._blocks:
            if self._clock() - self._heard > SILENCE:
                raise MontyError(f"The microphone {self.name} has stopped. Plug it in again.")
            return None
        stamp, samples = self._blocks.popleft()
        parts, end = [samples], stamp + len(samples) / self.rate
        while self._blocks and abs(self._blocks[0][0] - end) < 0.5 / self.rate:
            parts.append(self._blocks.popleft()[1])
            end += len(parts[-1]) / self.rate
        return SoundReading(stamp=stamp, samples=np.concatenate(parts), rate=self.rate)

    def close(self) -> None:
        self._stream.close()

    def _take(self, block: Array, count: int, _: object, status: Any) -> None:
        """On PortAudio's thread. Stamps count samples, as the times of these calls jitter."""
        self._heard = self._clock()
        began = self._heard - count / self.rate
        late = began - self._next > SLIP  # a call can be late, but never early
        if status.input_overflow or late or began < self._next - BLOCK:
            self._next = began
        self._blocks.append((self._next, block[:, 0].copy()))
        self._next += count / self.rate
