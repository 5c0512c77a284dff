"""The twin's microphone: knocks by modal synthesis, in a room with noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.bodies.twin.materials import MATERIALS, Material
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import SoundReading

RING = 0.8  # seconds of a knock that are synthesised, and the length of the noise loops
_ORDERS = np.mgrid[1:9, 1:6].reshape(2, -1)  # half waves along and across the wall, for each mode


@dataclass(frozen=True)
class Acoustics:
    """A room and a microphone. Levels are of full scale; a tap of 1 N peaks near 0.1."""

    reverberation: float = 0.35  # seconds to fall by 60 dB
    echo: float = 0.3  # the room's amplitude against the direct sound's, at 0.3 m
    noise: float = 2e-4
    motor_noise: float = 2e-3  # at full speed
    colouring: float = 2.0  # dB of ripple in the microphone's response
    low_cut: float = 80.0  # Hz
    gain: float = 1.0  # what passes full scale is clipped
    compression: float = 0.0  # a phone's gain control: 0 leaves loud sound alone, 1 levels it

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Acoustics":
        """Any room of a home, and any phone."""
        return cls(
            reverberation=rng.uniform(0.15, 0.8),
            echo=rng.uniform(0.1, 0.5),
            noise=10 ** rng.uniform(-4.3, -3.2),
            colouring=rng.uniform(2, 5),
            low_cut=rng.uniform(50, 250),
            gain=10 ** rng.uniform(-0.3, 0.9),
            compression=rng.choice([0, rng.uniform(0.2, 0.6)]),
        )


class Microphone:
    """A seeded stream of sound, into which taps are mixed."""

    def __init__(
        self, seed: int = 0, rate: int = 48000, acoustics: Acoustics | None = None
    ) -> None:
        self.rate = rate
        self.acoustics = room = acoustics or Acoustics()
        self._rng = rng = np.random.default_rng(seed)
        self._time = time = np.arange(round(RING * rate)) / rate
        # Twice a ring's length, so that its reverberation does not wrap round.
        self._hertz = hertz = np.fft.rfftfreq(2 * len(time), 1 / rate)
        ripple = np.interp(
            np.log(hertz + 1), np.linspace(4, 10, 13), rng.normal(0, room.colouring, 13)
        )
        self._colour = 10 ** (ripple / 20) * (1j * hertz / (room.low_cut + 1j * hertz)) ** 2
        tail = rng.normal(size=len(time)) * 1e-3 ** (time / room.reverberation) * (time > 0.004)
        self._room = self._spectrum(tail / np.linalg.norm(tail)) / (1 + 1j * hertz / 6000)
        self._background = room.noise * self._noise(1 / np.sqrt(hertz + 50))
        whine = np.sin(2 * np.pi * np.outer([310, 620, 1240, 2170], np.r_[time, time + RING]))
        gears = self._noise(1 / (1 + (hertz / 2500) ** 2))
        self._motor = room.motor_noise * (0.8 * gears + 0.4 * whine.sum(0))
        self._rings: list[tuple[int, Array]] = []  # each with the number of its first sample
        self._heard = 0  # the number of the next sample
        self._speed = 0.0

    def tap(
        self,
        material: str,
        size: ArrayLike,
        spot: ArrayLike = (0, 0, 0),
        force: float = 1.0,
        *,
        stamp: float | None = None,
        hardness: float = 1.0,
        grip: float = 0.0,
        distance: float = 0.3,
    ) -> None:
        """Knock with `force` newtons at `stamp`, or else where the last reading ended.

        `size` is the object's extent and `spot` the place tapped, in metres in its own frame.
        `hardness` is 1 for the fingertip, about 0.4 for a knuckle and 3 for a spoon.
        `grip` is 0 for an object that stands free and 1 for one held in a fist.
        """
        if material not in MATERIALS:
            raise MontyError(f"No material is called {material!r}: use {', '.join(MATERIALS)}.")
        stuff, time = MATERIALS[material], self._time
        extent = np.maximum(np.broadcast_to(np.asarray(size, float), 3), 1e-3)
        hertz = _modes(stuff, extent) * (1 + self._rng.normal(0, 0.001 + 0.004 * grip))
        decay = np.pi * stuff.damping * hertz + 3 + 25 * grip * self._rng.random(len(hertz))
        x, y, z = np.pi * np.asarray(spot) / extent
        along, across = _ORDERS
        shape = np.cos(along * (x + 0.6 * y + 1)) * np.cos(across * (z + 0.4 * y + 2))
        ring = np.zeros(len(time))
        for f, fall, gain in zip(hertz, decay, shape / np.sqrt(along * across), strict=True):
            if f < 0.47 * self.rate:
                t = time[: int(12 / fall * self.rate)]
                ring[: len(t)] += gain * np.exp(-fall * t) * np.sin(np.float32(2 * np.pi * f * t))
        click = 0.3 * self._rng.normal(size=len(time)) * np.exp(-time / 0.0015)
        table = 0.1 * np.sin(2 * np.pi * self._rng.uniform(90, 220) * time) * np.exp(-time / 0.015)
        # A softer or slower contact lasts longer, and so holds less of the high frequencies.
        corner = 3500 * hardness * abs(force) ** 0.2 / (1 + 1e9 / stuff.modulus) ** 0.4 + 1
        spectrum = self._spectrum((ring + click + table) * (1 - (time / RING) ** 2) ** 2)
        spectrum *= self._colour / (1 + 1j * self._hertz / corner) ** 2
        spectrum *= 0.3 / max(distance, 0.05) + self.acoustics.echo * self._room
        first = self._heard if stamp is None else max(round(stamp * self.rate), self._heard)
        fade = np.clip(np.linspace(4, -1, 2 * len(time)), 0, 1)  # the filters ring ahead, and wrap
        self._rings.append((first, 0.15 * force * fade * np.fft.irfft(spectrum)))

    def read(self, stamp: float, seconds: float = 0.1, motor_speed: float = 0.0) -> SoundReading:
        """The sound from `stamp` on, with the motors at a share of their full speed."""
        first, self._heard = round(stamp * self.rate), round((stamp + seconds) * self.rate)
        numbers = np.arange(first, self._heard)
        speed = np.interp(numbers, [first, first + 0.03 * self.rate], [self._speed, motor_speed])
        loop = numbers % len(self._motor)
        samples = self._background[loop] + speed * self._motor[loop]
        for start, ring in self._rings:
            part = ring[max(first - start, 0) : max(self._heard - start, 0)]
            samples[max(start - first, 0) :][: len(part)] += part
        self._rings = [(s, ring) for s, ring in self._rings if s + len(ring) > self._heard]
        self._speed = motor_speed
        return SoundReading(samples=self._record(samples), rate=self.rate, stamp=first / self.rate)

    def _record(self, samples: Array) -> Array:
        """Gain, gain control that lets go within 0.1 s, and clipping."""
        samples = self.acoustics.gain * samples
        if self.acoustics.compression:
            release = np.arange(len(samples)) / (0.1 * self.rate)
            over = np.log(np.maximum(np.abs(samples) / 0.05, 1))
            held = np.maximum.accumulate(over + release) - release
            samples *= np.exp(-self.acoustics.compression * held)
        return np.asarray(np.clip(samples, -1, 1), np.float32)

    def _spectrum(self, samples: Array) -> Array:
        return np.fft.rfft(samples, 2 * len(self._time))

    def _noise(self, shape: Array) -> Array:
        white = self._spectrum(self._rng.normal(size=2 * len(self._time)))
        noise = np.fft.irfft(white * shape * self._colour)
        return np.asarray(noise / noise.std())


def _modes(material: Material, extent: Array) -> Array:
    """The frequencies in Hz of the object's wall, unrolled into a thin plate."""
    depth, width, length = np.sort(extent)
    wall = min(material.wall * width, depth, 0.02)
    speed = np.sqrt(material.modulus / material.density / 12)
    waves = (_ORDERS[0] / (length + depth)) ** 2 + (_ORDERS[1] / width) ** 2
    return np.asarray(np.pi / 2 * speed * wall * waves)
