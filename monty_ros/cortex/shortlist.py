"""The objects that are worth a search, so that cost follows them and not the size of the memory.

An object's profile says how likely each shape of pair, and each colour, is to be sensed on it.
A trail's pairs and colours are looked up in every profile at once, which needs no pose.
"""

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.pairs import DISTANCES, FOLDS, SHAPES, SLOPES, Pairs, describe
from monty_ros.cortex.palette import COLOURS, MIXED, entry_of
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import surface_frame, vector

STEPS = 16  # of a profile, to a nat
RARE_SHAPE = 0.03  # of an even share: how often noise gives a pair any shape at all
RARE_COLOUR = 0.01
COLOUR_NOISE = 0.25, 0.25, 0.55
COLOUR_WORTH = 2.0  # of a colour, beside a pair's shape
LOOKUPS = 128  # of each


def build_profile(table: Tables, pairs: Pairs) -> Array:
    """Of a single object: a log likelihood for each shape, then for each entry of the palette."""
    counts: Array = np.zeros((DISTANCES, SLOPES, SLOPES, FOLDS), np.float32)
    counts.ravel()[pairs.objects[0]["least_shape"] :][: len(pairs.starts) - 1] = np.diff(
        pairs.starts
    )
    for _ in range(counts.ndim):  # noise moves a pair into the next bin
        counts = np.moveaxis(counts, 0, -1)
        padded = np.concatenate([counts[..., :1], counts, counts[..., -1:]], -1)
        counts = 4 * counts + padded[..., 2:] + padded[..., :-2]
    counts = counts.reshape(DISTANCES, -1)
    # Few pairs are as long as the object, and those shorter than its keys' gap are not listed.
    usual = np.maximum(counts.mean(1, keepdims=True), 0.02 * counts.mean(1).max() + 1e-9)
    shapes = counts / usual
    if len(listed := np.flatnonzero(counts.mean(1) > 0.002 * usual.max())):
        shapes[: listed[0] + 1] = counts[listed[0]] / counts[listed[0]].mean()

    colours = table.points["colour"][:200]
    misfits = np.square((COLOURS[:, None] - colours) / np.array(COLOUR_NOISE, np.float32)).sum(2)
    likes = np.nan_to_num(np.exp(-0.5 * misfits), nan=0.3).mean(1)
    nats = np.log1p(np.concatenate([shapes.ravel() / RARE_SHAPE, likes / RARE_COLOUR, [0]]))
    return np.minimum(STEPS * nats, 255).astype(np.uint8)


@kernel
def plausibility(profiles: Array, trail: Sensed) -> Array:
    """Of each object, in no unit. `profiles` has a column for each."""
    percepts = trail.percepts
    shape, colour = np.zeros((2, profiles.shape[1]), np.uint16)
    count = min(LOOKUPS, len(percepts) * (len(percepts) - 1))
    for k in range(count):
        i = k * len(percepts) // count
        j = (i + 1 + k * 7919 % (len(percepts) - 1)) % len(percepts)
        frame = surface_frame(vector(percepts[i].location), vector(percepts[i].normal), 0.0)
        row, entry = describe(frame, percepts[j])[0], entry_of(percepts[i].colour)
        if row >= 0:
            _add(profiles[row], shape)
        if entry != MIXED:
            _add(profiles[SHAPES + entry], colour)
    return shape + COLOUR_WORTH * colour


@kernel
def _add(row: Array, totals: Array) -> None:
    for number in range(len(row)):
        totals[number] += row[number]
