"""Finding knocks in a stream of sound: sudden rises that then die away."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monty_ros.geometry import Array

HOP = 0.004  # seconds between frames, each of which spans two hops
BEFORE = 30  # hops kept ahead of an onset, to measure the noise
AFTER = 80  # hops of ring that belong to a knock
APART = 18  # hops within which two onsets are one knock that bounced
RECENT = 10  # hops over whose loudest frame an onset must rise
LOUDER = 4.0  # power over a first onset at which a second takes its place
FAINTER = 0.05  # power under which a second onset is a mere rattle
BLOCK = 1 << 16  # samples taken at a time, which bounds the memory that a long file needs


class Knock(NamedTuple):
    stamp: float
    before: Array  # the sound that led up to it
    ring: Array  # from its onset until it has been heard out, or the next one starts


class Onsets:
    """Cuts knocks out of one unbroken stream. How the stream is chunked makes no difference."""

    def __init__(self, rate: int, stamp: float, edges: Array, rise: float) -> None:
        """Listen in the bands between `edges` (Hz), for a rise of `rise` dB."""
        self.rate, self._stamp = rate, stamp
        self._rise = 10 ** (rise / 10)
        self._hop = hop = round(HOP * rate)
        self._window = np.hanning(2 * hop)
        hertz, reach = np.fft.rfftfreq(2 * hop, 1 / rate)[:, None], rate / (4 * hop)
        bands = (hertz + reach > edges[:-1]) & (hertz - reach < edges[1:])
        self._bands = bands[:, bands.any(0)].astype(float)
        # The power of noise swings further in a band of few bins.
        self._swing = 1 + 3 / np.sqrt(self._bands.sum(0))
        self._samples = np.zeros(BEFORE * hop)  # silence leads in, so a knock may come first
        self._first = -len(self._samples)  # the number in the stream of the first sample kept
        self._power = np.empty((0, self._bands.shape[1]))  # (frames, bands)
        self._next = BEFORE - 2  # the first frame not yet judged

    @property
    def end(self) -> float:
        """The stamp at which the stream goes on."""
        return self._stamp + (self._first + len(self._samples)) / self.rate

    def feed(self, samples: Array) -> list[Knock]:
        knocks = []
        for start in range(0, len(samples), BLOCK):
            self._append(samples[start : start + BLOCK])
            knocks += self._judge(len(self._power) - AFTER - 4)
        return knocks

    def finish(self) -> list[Knock]:
        """The knocks that were still ringing when the stream ended."""
        return self._judge(len(self._power) - 6)

    def _append(self, samples: Array) -> None:
        if self._first + len(self._samples) == 0:
            self._samples[:] = samples[0]  # or an offset would start the stream with a click
        self._samples = np.concatenate([self._samples, samples])
        fresh = self._samples[len(self._power) * self._hop :]
        if len(fresh) >= len(self._window):
            frames = sliding_window_view(fresh, len(self._window))[:: self._hop]
            frames = (frames - frames.mean(1, keepdims=True)) * self._window
            power = np.abs(np.fft.rfft(frames)) ** 2 @ self._bands
            self._power = np.concatenate([self._power, power + 1e-30])

    def _judge(self, stop: int) -> list[Knock]:
        """Settle every frame up to `stop`, and forget what is no longer needed."""
        if stop <= self._next:
            return []
        knocks, onsets = [], self._onsets()
        for onset in onsets[onsets < stop]:
            if onset >= self._next and (end := self._end(onset, onsets)):
                knocks.append(self._cut(onset, end))
                self._next = end
        spent = max(stop - BEFORE, 0)
        self._next = max(self._next, stop) - spent
        self._first += spent * self._hop
        self._samples, self._power = self._samples[spent * self._hop :], self._power[spent:]
        return knocks

    def _onsets(self) -> Array:
        """The frames at which some band first leaps over all that it lately held."""
        recent = sliding_window_view(self._power[:-2], RECENT, axis=0).max(2)
        power = self._power[RECENT + 1 :]
        masked = recent + 1e-4 * recent.max(1, keepdims=True)
        leaps = (power > self._rise * self._swing * masked).any(1)
        return np.flatnonzero(leaps[1:] & ~leaps[:-1]) + RECENT + 2

    def _end(self, onset: int, onsets: Array) -> int | None:
        """The frame at which a knock ends, or None if this onset is no knock."""
        noise = np.median(self._power[onset - RECENT : onset - 1], axis=0)
        if self._power[onset + 4].sum() < 0.01 * noise.sum():
            return None  # the click of a sound being cut off
        attack = self._power[onset : onset + 4].max(0)
        risen = (attack > self._rise * noise) & (attack > 1e-4 * attack.max())
        end = min(onset + AFTER, len(self._power))
        for other in onsets[(onsets > onset) & (onsets < end)]:
            ratio = self._power[other : other + 4, risen].max(0).sum() / attack[risen].sum()
            if other < onset + APART and ratio > LOUDER:
                return None
            if other >= onset + APART and ratio > FAINTER:
                end = other - 1
                break
        # A knock starts to die at once and goes on dying, where a motor holds its level.
        power = self._power[onset:end, risen]
        early = power[:4].mean(0)
        soon, late = power[min(12, len(power) // 2) : 24].mean(0), power[-len(power) // 3 :].mean(0)
        fall = [np.average(np.log(early / p), weights=1 / self._swing[risen]) for p in (soon, late)]
        fades = power[1:4].mean(0).sum() > 1.15 * late.sum()  # unlike a hum that clicks on
        return int(end) if fades and fall[0] > 0.5 and fall[1] > 1.4 else None

    def _cut(self, onset: int, end: int) -> Knock:
        """Place the onset to the sample: where the energy of the attack starts to build."""
        hop = self._hop
        attack = np.diff(self._samples[(onset - 1) * hop : (onset + 4) * hop]) ** 2
        start = (onset - 1) * hop + int(np.argmax(attack > 0.1 * attack.max()))
        start = max(start, -self._first)
        before = self._samples[max((onset + 2 - BEFORE) * hop, -self._first) : start]
        stamp = self._stamp + (self._first + start) / self.rate
        return Knock(stamp, before, self._samples[start : (end + 1) * hop])
