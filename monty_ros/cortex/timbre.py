"""Timbre: what a knock sounds like, and the evidence that it gives for each object.

A knock is measured against an object's knocks in three views: its envelope, a few traits that tell
the material whatever the size, and its modes, which tell one thing from another of that material.
The object's own knocks, each measured against the rest, say how near a knock of it should come.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BANDS = np.geomspace(260, 14200, 21) - 200  # edges in Hz, spaced much as in a cochlea
TIMES = np.array([0.001, 0.007, 0.018, 0.04, 0.085, 0.17, 0.31])  # seconds; the last is an end
PITCHES = np.geomspace(150, 12000, 257)  # edges in Hz, 1.7% apart
RANGE = 1e-5  # the faintest power that is kept, against the loudest

# A sound is one float32 vector, in dB. NaN is no information.
GRID = (len(TIMES) - 1, len(BANDS) - 1)
CELLS = GRID[0] * GRID[1]
LEVELS = slice(0, CELLS)  # (time, band), against the loudest; NaN also under the floor
FLOORS = slice(CELLS, 2 * CELLS)  # likewise: the least level that would have been heard
MODES = slice(2 * CELLS, 2 * CELLS + len(PITCHES) - 1)  # each pitch over its neighbourhood
SOUND_SIZE: int = MODES.stop

FLOOR, CEILING = -4.0, 12.0  # nats for one knock
UNDER = 4.0  # dB under its floor at which an unheard level is taken to lie
FEW_BANDS = 8  # fewer than these in common give only a share of the evidence

# For envelope, traits and modes. Distances are logs of squared distances.
USUAL = np.array([0.4, 0.15, -0.7])  # the spread of an object's knocks, until it has shown its own
TIGHTEST = np.array([-0.4, -0.7, -1.7])  # knocks in one sitting are more alike than the next is
CHOICE = np.array([9.0, 9.0, 7.0])  # nats a unit of distance, between objects
FAMILIARITY = np.array([5.0, 4.0, 11.5])  # likewise, against something unknown
MARGIN, TRUSTED_MARGIN = 2.6, 2.4  # nats at half an object's spread; more as knocks add up
USUAL_KNOCKS = 2.2  # how many knocks that prior spread is worth
USUAL_FREEDOM = 15  # and how many the prior covariance of traits is


class Timbres:
    """The knocks of a memory: for each object, a (knocks, SOUND_SIZE) array that may be empty."""

    def __init__(self, knocks: Sequence[Array]) -> None:
        self._knocks = [np.asarray(sounds, float) for sounds in knocks]
        self._contrasts: dict[tuple[int, int], float] = {}
        # How traits vary within an object is pooled over the memory.
        traits = [_filled(_traits(sounds)) for sounds in self._knocks if len(sounds)]
        deviations = [np.nan_to_num(t - t.mean(0)) for t in traits]
        scatter = USUAL_FREEDOM * _usual_traits() + sum(d.T @ d for d in deviations)
        self._covariance = scatter / (USUAL_FREEDOM + sum(len(d) - 1 for d in deviations))

    def evidence(self, sound: Array) -> Array:
        """Nats for each object against something unknown. An object never heard gets 0."""
        evidence = np.zeros(len(self._knocks))
        shares = np.array([_overlap(sound, knocks) for knocks in self._knocks])
        if not len(heard := np.flatnonzero(shares).tolist()):
            return evidence
        distance, spread = np.stack([self._compare(sound, number) for number in heard], axis=1)
        fit = _fit(distance, spread)
        # The stranger to fear is one much like the best fit, so that alone is weighed against it.
        best = fit.argmax()
        margin = MARGIN + TRUSTED_MARGIN * _trust(len(self._knocks[heard[best]]))
        familiar = min(margin + (spread[best] / 2 - distance[best]) @ FAMILIARITY, CEILING)
        evidence[heard] = np.maximum(familiar + fit - fit[best], FLOOR)
        return np.asarray(shares * evidence)

    def contrast(self, first: int, second: int) -> float:
        """The lead in nats that a tap should give the true one of two objects; 0 if not known."""
        pair = (min(first, second), max(first, second))
        if first == second or not all(len(self._knocks[number]) for number in pair):
            return 0.0
        if pair not in self._contrasts:
            leads = []
            for true, other in (pair, pair[::-1]):
                for sound in self._knocks[true][:: -(-len(self._knocks[true]) // 4)]:
                    if share := _overlap(sound, self._knocks[other]):
                        spread = self._compare(sound, true)[1]
                        lead = _fit(spread, spread) - _fit(*self._compare(sound, other))
                        leads.append(share * np.clip(lead, FLOOR - CEILING, CEILING - FLOOR))
            self._contrasts[pair] = max(float(np.mean(leads or [0])), 0.0)
        return self._contrasts[pair]

    def _compare(self, sound: Array, number: int) -> Array:
        """(2, views): a sound's distance from an object's knocks, and their own spread."""
        sounds = _on_equal_terms(sound, self._knocks[number])
        levels, traits = _levels(sounds), _traits(sounds)
        cells, known = _shared(levels), _shared(traits)
        levels = _filled(levels[:, cells]) @ _envelope_metric(cells.tobytes())
        traits = _filled(traits[:, known]) @ _metric(self._covariance, known)
        distances = np.column_stack(
            [_distances(levels, 0.3), _distances(traits, 0.7), _mode_distances(sounds[:, MODES])]
        )
        trust = _trust(len(sounds) - 1)
        own = np.maximum(distances[1:], TIGHTEST).mean(0) if trust else USUAL
        return np.array([distances[0], trust * own + (1 - trust) * USUAL])


def _fit(distance: Array, spread: Array) -> Array:
    """A log-likelihood, up to a constant. A broad object is forgiven part of its breadth."""
    return np.asarray((0.2 * spread - distance) @ CHOICE)


def _trust(knocks: int) -> float:
    return (knocks - 1) / (knocks - 1 + USUAL_KNOCKS)


def _overlap(sound: Array, knocks: Array) -> float:
    """0 to 1: how far a sound can be compared with some knocks."""
    if not len(knocks):
        return 0.0
    cells = _shared(np.vstack([sound[FLOORS], knocks[:, FLOORS]]))
    if np.isnan(sound[LEVELS][cells]).all():
        return 0.0
    return min(float(cells.reshape(GRID).any(0).sum()) / FEW_BANDS, 1.0)


def _on_equal_terms(sound: Array, knocks: Array) -> Array:
    """A sound and then the knocks, cut to the bands that both had, over the noise of either."""
    sounds = np.vstack([sound, knocks])
    levels, floors, modes = sounds[:, LEVELS], sounds[:, FLOORS], sounds[:, MODES]
    modes[:, ~_shared(modes)] = np.nan
    deaf = ~_shared(floors)
    levels[:, deaf] = floors[:, deaf] = np.nan
    top = np.nan_to_num(np.fmax.reduce(levels, axis=1, keepdims=True))
    levels -= top
    floors -= top
    floors[:] = np.maximum(floors, np.maximum(floors[0], _filled(floors[1:]).mean(0)))
    return sounds


def _levels(sounds: Array) -> Array:
    return np.asarray(np.fmax(sounds[:, LEVELS], sounds[:, FLOORS] - UNDER))


def _traits(sounds: Array) -> Array:
    """Decay, brightness, breadth and purity, each in units of its usual variation."""
    amplitude = 10 ** (_levels(sounds).reshape(-1, *GRID) / 20)
    total = np.nansum(amplitude, axis=2)
    loudness = 20 * np.log10(np.where(total > 0, total, np.nan))
    heard = np.nan_to_num(10 ** (sounds[:, LEVELS].reshape(-1, *GRID) / 20)) + 1e-9
    mass = heard * np.diff(TIMES)[:, None]
    mass /= mass.sum((1, 2), keepdims=True)
    octaves = np.log2(BANDS[1:] * BANDS[:-1]) / 2
    pitch = mass.sum(1) @ octaves
    breadth = np.sqrt((mass.sum(1) * (octaves - pitch[:, None]) ** 2).sum(1))
    attack = heard[:, 0] @ octaves / heard[:, 0].sum(1)
    duration = np.log(mass.sum(2) @ TIMES[:-1])
    modes = np.nan_to_num(sounds[:, MODES])
    purity = np.column_stack([np.sort(modes)[:, [-1, -2, -16]], np.diff(modes).max(1)])
    purity /= [4, 4, 2, 3]
    decay = loudness[:, 1:] - loudness[:, :1]
    return np.column_stack(
        [decay / 4, pitch / 0.7, attack / 0.7, breadth / 0.4, duration / 0.35, purity]
    )


def _usual_traits() -> Array:
    """The prior covariance of traits: changes of decay add up, and the rest are unrelated."""
    covariance, steps = np.eye(GRID[0] + 7), np.arange(1, GRID[0])
    covariance[: len(steps), : len(steps)] += np.minimum.outer(steps, steps) / 2
    return covariance


@lru_cache(maxsize=32)
def _envelope_metric(cells: bytes) -> Array:
    """Plays down what differs between two knocks on one thing. Deviations are in dB."""
    time, band = np.divmod(np.arange(CELLS), GRID[1])

    def alike(place: Array, reach: float) -> Array:
        return np.asarray(np.exp(-0.5 * (np.subtract.outer(place, place) / reach) ** 2))

    covariance = (
        10**2  # the loudest cell is a fickle reference
        + 5**2 * alike(band, 5)  # the microphone, and the hardness of the knock
        + 4**2 * alike(band, 0.7)  # the spot
        + 2**2 * alike(time, 2) * alike(band, 8)  # the room, and gain control
        + 2**2 * alike(time, 1.5) * alike(band, 1.5)  # the grip
        + 3**2 * np.eye(CELLS)
    )
    return _metric(covariance, np.frombuffer(cells, bool))


def _metric(covariance: Array, known: Array) -> Array:
    """Carries the known features to where a usual deviation has a length of 1."""
    root = np.linalg.cholesky(covariance[np.ix_(known, known)])
    return np.asarray(np.linalg.inv(root).T / np.sqrt(known.sum()))


def _distances(points: Array, slack: float) -> Array:
    """Of each point from the others, with the first left out of those others.

    It mixes the distance to the nearest, which suits a class in clusters, with that to the best
    blend of them, which fills a broad one. `slack` is the ridge on the weights of a blend.
    """
    offsets = points[1:] - points[0]
    gram = offsets @ offsets.T
    inverse = np.linalg.inv(gram + slack * np.eye(len(gram)))
    squares = np.diag(gram)
    blend, nearest = np.ones((2, len(points)))
    blend[0], nearest[0] = 1 / inverse.sum(), squares.min()
    if len(gram) > 1:  # leaving each one out in turn has a closed form
        blend[1:] = 1 / (np.diag(inverse) - inverse.sum(1) ** 2 / inverse.sum()) - slack
        nearest[1:] = np.partition(squares[:, None] + squares - 2 * gram, 1)[:, 1]
    return np.asarray(0.8 * np.log(blend) + 0.2 * np.log(nearest + slack))


def _mode_distances(modes: Array) -> Array:
    """As `_distances`, from the correlation of peaks that are widened to allow a small shift."""
    wide = np.pad(np.nan_to_num(modes), ((0, 0), (1, 1)))
    peaks = wide[:, 1:-1] + (wide[:, 2:] + wide[:, :-2]) / 2
    peaks -= peaks.mean(1, keepdims=True)
    peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-9
    correlation = peaks @ peaks.T
    np.fill_diagonal(correlation, 0)
    return np.asarray(np.log(1.05 - correlation[:, 1:].max(1, initial=0)))


def _shared(features: Array) -> Array:
    """The columns that the first row knows, and some other row too."""
    return np.asarray(~np.isnan(features[0]) & ~np.isnan(features[1:]).all(0))


def _filled(features: Array) -> Array:
    """With each gap set to the mean of its column."""
    gaps = np.isnan(features)
    return np.where(gaps, np.nansum(features, 0) / np.maximum((~gaps).sum(0), 1), features)
