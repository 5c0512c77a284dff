"""The pair index.

Two locations with their normals have a distance and three angles that no rigid move changes. The
index lists, for each object and each such shape, the pairs of its key points that have it.
"""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.fusion import LIGHTNESS, TINT
from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.palette import MIXED, entry_of
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.vectors import (
    Record,
    Rigid,
    carry,
    dot,
    rotate,
    square,
    sub,
    surface_frame,
    vector,
)

KEYS = 512  # key points an object, at most
FLAT_KEYS = 280  # on a smooth object; a rough one faces more ways, and gets more
BEARINGS = 128  # in a turn about a key point's normal
TURNS = 16  # the bins that they are tallied in
DISTANCES, SLOPES, FOLDS = 28, 9, 9  # bins of a pair's distance, two slopes and normals' angle
SHAPES = DISTANCES * SLOPES * SLOPES * FOLDS
SHORTEST = 0.008  # metres; each bin of distance is a fifth longer than the last
MIXED_SPREAD = 0.04  # the variance of colour at which a key point counts as mixed

_EDGES = SHORTEST * 1.2 ** np.arange(DISTANCES + 1)
_DISTANCE_BIN = np.searchsorted(_EDGES, np.arange(_EDGES[-1] * 2000) / 2000).astype(np.int8) - 1
_COSINES = np.linspace(-1, 1, 513)
_SLOPE_BIN = np.minimum(np.arccos(_COSINES) / np.pi * SLOPES, SLOPES - 1).astype(np.uint8)
# Centred on 0, 90 and 180 degrees, which made things are full of.
_FOLD_BIN = np.round(np.arccos(_COSINES) / np.pi * (FOLDS - 1)).astype(np.uint8)

OBJECT = np.dtype(
    [(name, "i8") for part in ("key", "partner", "start") for name in (f"first_{part}", f"{part}s")]
    + [("least_shape", "i8")]
)
KEY = np.dtype([("point", "u2"), ("colour", "u1")])  # its number in the object, and in the palette
PARTNER = np.dtype([("way", "u2"), ("colour", "u1")])  # its key * BEARINGS + its bearing from that


class Pairs(NamedTuple):
    """The pairs of any number of objects, end to end."""

    objects: Array  # OBJECT: where each object's share of the other arrays starts, and its length
    keys: Array  # KEY
    partners: Array  # PARTNER, an object's in order of shape
    starts: Array  # among those, of each shape from the object's least


def build_pairs(table: Tables) -> Pairs:
    """Of a single object."""
    gap = math.sqrt(table.objects[0]["area"] / FLAT_KEYS)
    while len(chosen := _choose_keys(table.points, gap)) > KEYS:
        gap *= 1.03 * math.sqrt(len(chosen) / KEYS)
    keys, partners, starts = _pair_up(table.points, chosen, gap)
    least, end = np.searchsorted(starts, [1, len(partners)]) + np.array([-1, 1])
    starts = starts[min(least, end - 1) : end].copy()
    its = 0, len(keys), 0, len(partners), 0, len(starts), least
    return Pairs(np.array([its], OBJECT), keys, partners, starts)


@inline
def partners_of(pairs: Pairs, its: Record, shape: int) -> tuple[int, int]:
    """The span of `Pairs.partners` that has one of the OBJECTs' pairs of a shape."""
    k = shape - its.least_shape
    if not 0 <= k < its.starts - 1:
        return 0, 0
    k += its.first_start
    return its.first_partner + pairs.starts[k], its.first_partner + pairs.starts[k + 1]


@kernel
def _choose_keys(points: Array, gap: float) -> Array:
    """Points that are a gap apart, unless they face different ways."""
    keys, count = np.empty(len(points), np.int32), 0
    taken = np.empty((6, len(points)), np.float32)
    for i, point in enumerate(points):
        x, y, z = point.location[0], point.location[1], point.location[2]
        u, v, w = point.normal[0], point.normal[1], point.normal[2]
        crowded = False
        for k in range(count):  # no early exit, so that it vectorises
            near = (taken[0, k] - x) ** 2 + (taken[1, k] - y) ** 2 + (taken[2, k] - z) ** 2
            crowded |= (near < gap**2) & (taken[3, k] * u + taken[4, k] * v + taken[5, k] * w > 0.8)
        if not crowded:
            for axis, value in enumerate((x, y, z, u, v, w)):
                taken[axis, count] = value
            keys[count] = i
            count += 1
    return keys[:count]


@kernel
def _pair_up(points: Array, chosen: Array, gap: float) -> tuple[Array, Array, Array]:
    keys, listed = points[chosen], np.empty(len(chosen), KEY)
    for i, key in enumerate(keys):
        listed[i].point, listed[i].colour = chosen[i], _palette_entry(key)
    found = np.empty((len(keys) ** 2, 3), np.int32)
    starts, count = np.zeros(SHAPES + 1, np.int32), 0
    # Keep one pair for each slot of the tally, or densely keyed objects would win it.
    last_key, turns_taken = np.full(SHAPES, -1, np.int16), np.zeros(SHAPES, np.uint16)
    for i, key in enumerate(keys):
        frame = surface_frame(vector(key.location), vector(key.normal), 0.0)
        for j, other in enumerate(keys):
            shape, bearing = describe(frame, other)
            if shape < 0 or square(sub(vector(key.location), vector(other.location))) < gap**2:
                continue
            taken = turns_taken[shape] if last_key[shape] == i else 0
            turn = bearing // (BEARINGS // TURNS)
            if not taken >> turn & 1:
                last_key[shape], turns_taken[shape] = i, taken | 1 << turn
                found[count, 0], found[count, 1], found[count, 2] = shape, i * BEARINGS + bearing, j
                starts[shape + 1] += 1
                count += 1
    for shape in range(SHAPES):
        starts[shape + 1] += starts[shape]
    partners, cursors = np.empty(count, PARTNER), starts.copy()
    for k in range(count):
        partner = partners[cursors[found[k, 0]]]
        partner.way, partner.colour = found[k, 1], listed[found[k, 2]].colour
        cursors[found[k, 0]] += 1
    return listed, partners, starts


@inline
def describe(frame: Rigid, other: Record) -> tuple[int, int]:
    """A pair's shape (-1 if out of range) and bearing, from the first's surface frame."""
    offset, normal = carry(frame, vector(other.location)), rotate(frame, vector(other.normal))
    length = math.sqrt(square(offset))
    if not SHORTEST + 0.001 < length < _EDGES[-1]:
        return -1, 0
    shape = _DISTANCE_BIN[int(2000 * length)] * SLOPES + _SLOPE_BIN[_step(offset[2] / length)]
    shape = shape * SLOPES + _SLOPE_BIN[_step(dot(offset, normal) / length)]
    return int(shape * FOLDS + _FOLD_BIN[_step(normal[2])]), _bearing(offset[0], offset[1])


@kernel
def _bearing(x: float, y: float) -> int:
    """atan2 in `BEARINGS`: good to two degrees, and several times as fast."""
    ratio = (abs(x) - abs(y)) / (abs(x) + abs(y) + 1e-12)
    to_axis = 0.125 + (ratio * ratio - 5) * ratio / 32  # in turns
    turn = 1 + math.copysign(to_axis if x >= 0 else 0.5 - to_axis, y)
    return int(BEARINGS * turn + 0.5) % BEARINGS


@kernel
def _step(cosine: float) -> int:
    return int(256.5 + 256 * cosine)


@kernel
def _palette_entry(point: Record) -> int:
    mixed = point.spread[TINT] + point.spread[LIGHTNESS] / 8 > MIXED_SPREAD
    return MIXED if mixed else entry_of(point.colour)
