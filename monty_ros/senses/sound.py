"""The ear: a stream of sound in, and for each knock one vector as `cortex.timbre` lays it out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monty_ros.cortex.timbre import BANDS, FLOORS, LEVELS, MODES, PITCHES, RANGE, SOUND_SIZE, TIMES
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import SoundReading
from monty_ros.senses.onsets import Knock, Onsets

MAX_PATCHES = 256
RATES = (2000, 768_000)  # Hz
GAP = 0.05  # seconds by which a stamp may be off before the stream counts as broken
LEAD = 0.002  # seconds of a knock that may come before its onset
RUMBLE = 300.0  # Hz, under which levels are played down
OVER_NOISE = 3.0  # the power, against the noise's, from which a level counts as heard


class SoundSensorModule:
    """Finds knocks in sound readings, and describes each whatever its loudness.

    Its patches are frequency bands that each watch for onsets over their own noise. It hears
    nothing outside `frequency_range` (Hz). More `sensitivity` (0 to 1) hears fainter knocks.
    """

    def __init__(
        self,
        num_patches: int = 15,
        frequency_range: tuple[float, float] = (20, 20000),
        sensitivity: float = 0.8,
    ) -> None:
        if not (isinstance(num_patches, int | np.integer) and 1 <= num_patches <= MAX_PATCHES):
            raise MontyError(
                f"num_patches must be a whole number from 1 to {MAX_PATCHES}, not {num_patches!r}."
            )
        if not (isinstance(sensitivity, int | float | np.number) and 0 <= sensitivity <= 1):
            raise MontyError(f"sensitivity must be from 0 to 1, not {sensitivity!r}.")
        try:
            low, high = map(float, frequency_range)
        except (TypeError, ValueError):
            low = high = np.nan
        if not (0 <= low < high < np.inf and _within(BANDS, low, high).any()):
            raise MontyError(
                f"frequency_range must be (low, high) in Hz and span at least one of the ear's "
                f"bands, which run from {BANDS[0]:.0f} to {BANDS[-1]:.0f} Hz; "
                f"not {frequency_range!r}."
            )
        self.num_patches, self.sensitivity = num_patches, sensitivity
        self.frequency_range = (low, high)
        self._stream: Onsets | None = None

    def sense(self, reading: SoundReading) -> tuple[Array, Array]:
        """The stamps (N,) and sounds (N, SOUND_SIZE) of the knocks that have now been heard out.

        That is about a third of a second after each onset.
        """
        if not RATES[0] <= reading.rate <= RATES[1]:
            raise MontyError(
                f"Sound at {reading.rate} Hz is outside {RATES[0]} to {RATES[1]} Hz. Resample it."
            )
        if reading.samples.ndim != 1 or not np.isfinite(reading.samples).all():
            raise MontyError("A sound reading must be one channel of finite samples.")
        stream = self._stream
        if stream and stream.rate == reading.rate and abs(stream.end - reading.stamp) < GAP:
            return self._describe(stream.feed(reading.samples))
        last = self.flush()
        low, high = self.frequency_range
        edges = np.geomspace(low + 200, high + 200, self.num_patches + 1) - 200  # as in a cochlea
        self._stream = Onsets(reading.rate, reading.stamp, edges, 30 - 28 * self.sensitivity)
        stamps, sounds = self._describe(self._stream.feed(reading.samples))
        return np.concatenate([last[0], stamps]), np.concatenate([last[1], sounds])

    def flush(self) -> tuple[Array, Array]:
        """End the stream, and give the knocks that were still ringing."""
        last = self._describe(self._stream.finish() if self._stream else [])
        self._stream = None
        return last

    def hear(self, recording: SoundReading) -> tuple[Array, Array]:
        """Every knock of a whole recording."""
        first, last = self.sense(recording), self.flush()
        return np.concatenate([first[0], last[0]]), np.concatenate([first[1], last[1]])

    def _describe(self, knocks: list[Knock]) -> tuple[Array, Array]:
        sounds = np.full((len(knocks), SOUND_SIZE), np.nan, np.float32)
        for sound, knock in zip(sounds, knocks, strict=True):
            assert self._stream
            rate, (low, high) = self._stream.rate, self.frequency_range
            high = min(high, 0.46 * rate)  # converters roll off short of half the rate
            # Differences hold no offset and little rumble, which would leak through short windows.
            lead = round(LEAD * rate)
            samples = np.diff(np.pad(np.r_[knock.before, knock.ring], (lead + 1, 0), "edge"))
            onset = len(samples) - len(knock.ring) - lead
            before, ring = samples[lead + 1 : max(onset, 0)], samples[onset:]
            if (bands := _within(BANDS, low, high)).any():
                sound[LEVELS], sound[FLOORS] = _levels(before, ring, rate, bands)
                sound[MODES] = _modes(before, ring, rate, _within(PITCHES, low, high))
        heard = ~np.isnan(sounds[:, LEVELS]).all(1)
        return np.array([knock.stamp for knock in knocks], float)[heard], sounds[heard]


def _levels(before: Array, ring: Array, rate: int, bands: Array) -> tuple[Array, Array]:
    """The level of each band at each time, and the floor under which it would not be heard."""
    time = np.arange(len(ring)) / rate - LEAD
    knots = np.r_[-LEAD, TIMES]
    power = np.full((len(TIMES) - 1, len(bands)), np.nan)
    for i in np.flatnonzero((knots[1:-1] + knots[2:]) / 2 < time[-1]):
        start, peak, stop = knots[i], knots[i + 1], min(knots[i + 2], time[-1])
        inside = (time >= start) & (time <= stop)
        window = np.sin(np.interp(time[inside], [start, peak, stop], [0, np.pi / 2, np.pi])) ** 2
        power[i] = _pool(*_spectrum(ring[inside], window, rate), BANDS)
    # The noise is what came before, or else the tail less its ringing, if that is louder.
    hertz, tail = _spectrum(ring[-len(ring) // 4 :], np.hanning(-(-len(ring) // 4)), rate)
    parts = np.split(tail, np.searchsorted(hertz, BANDS))[1:-1]
    noise = np.array([np.median(part) if len(part) else 0 for part in parts])
    if len(before) > 0.02 * rate:
        earlier = _pool(*_spectrum(before, np.hanning(len(before)), rate), BANDS)
        noise = np.maximum(noise, np.minimum(earlier, 2 * _pool(hertz, tail, BANDS)))
    power[:, ~bands] = np.nan
    top = np.nanmax(power) + 1e-60
    floor = np.where(np.isnan(power), np.nan, np.maximum(OVER_NOISE * noise / top, RANGE))
    level = np.where(power / top > floor, power / top, np.nan)
    return _decibels(level).ravel(), _decibels(floor).ravel()


def _modes(before: Array, ring: Array, rate: int, pitches: Array) -> Array:
    """How far the ring stands over its neighbourhood at each pitch, leaving out any steady hum."""
    energy = np.cumsum(np.maximum(ring**2 - (4 * np.mean(before**2) if len(before) else 0), 0))
    lasts = np.searchsorted(energy, 0.9 * energy[-1])
    ring = ring[: max(5 * lasts, round(0.05 * rate))]
    time = np.arange(len(ring))
    window = np.cos(np.pi / 2 * time / len(ring)) ** 2 * np.minimum(time / (2 * LEAD * rate), 1)
    power = _pool(*_spectrum(ring, window, rate), PITCHES)
    around = np.median(sliding_window_view(np.pad(power, 16, "reflect"), 33), axis=1)
    around += 1e-4 * power[pitches].max(initial=1e-60)
    if len(before) > 0.02 * rate:
        hum = _pool(*_spectrum(before, np.hanning(len(before)), rate), PITCHES)
        around += OVER_NOISE * hum
    return np.where(pitches, _decibels(np.maximum(power / around, 1)), np.nan)


def _spectrum(differences: Array, window: Array, rate: int) -> tuple[Array, Array]:
    """Frequencies, and the sound's power density at them, on one scale for every rate."""
    size = 1 << max(2 * len(window), rate // 40).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / rate)
    power = np.abs(np.fft.rfft(differences * window, size)) ** 2 / (window @ window)
    return hertz, power / np.sinc(hertz / rate) ** 2 / (hertz**2 + RUMBLE**2)


def _pool(hertz: Array, power: Array, edges: Array) -> Array:
    """The mean power between each two edges."""
    total = np.interp(edges, hertz + hertz[1] / 2, np.cumsum(power)) * hertz[1]
    return np.asarray(np.diff(total) / np.diff(edges))


def _within(edges: Array, low: float, high: float) -> Array:
    return np.asarray((edges[:-1] >= low) & (edges[1:] <= high))


def _decibels(power: Array) -> Array:
    return np.asarray(10 * np.log10(power))
