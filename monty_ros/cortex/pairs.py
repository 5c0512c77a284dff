"""The pair index, from which hypotheses are born.

Two locations with their normals have a distance and three angles that no rigid move changes. The
index lists, for each such shape, the pairs of key points in memory that have it. Percepts paired
with one reference then tally which key point the reference is, and how it is turned (after Drost
and others, 2010). Rare shapes go first and the tally has a budget, so cost follows neither the
size of the memory nor how much of it is flat.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.evidence import LIGHTNESS_CHANGE, TINT_CHANGE
from monty_ros.cortex.fusion import LIGHTNESS, TINT
from monty_ros.cortex.jit import inline, kernel, lean
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    Record,
    Rigid,
    carry,
    compose,
    dot,
    invert,
    rotate,
    square,
    sub,
    surface_frame,
    vector,
)

KEYS = 512  # key points an object, at most
FLAT_KEYS = 280  # on a smooth object; a rough one faces more ways, and gets more
TURNS = 16  # bins about the reference's normal
DISTANCES, SLOPES, FOLDS = 28, 9, 9  # bins of a pair's distance, two slopes and normals' angle
SHAPES = DISTANCES * SLOPES * SLOPES * FOLDS
SHORTEST = 0.008  # metres; each bin of distance is a fifth longer than the last
BUDGET = 16000  # pairs tallied for one reference, but for the last shape's
PARTNERS = 40  # percepts tried with each reference

_EDGES = SHORTEST * 1.2 ** np.arange(DISTANCES + 1)
_DISTANCE_BIN = np.searchsorted(_EDGES, np.arange(_EDGES[-1] * 2000) / 2000).astype(np.int8) - 1
_COSINES = np.linspace(-1, 1, 513)
_SLOPE_BIN = np.minimum(np.arccos(_COSINES) / np.pi * SLOPES, SLOPES - 1).astype(np.uint8)
# Centred on 0, 90 and 180 degrees, which made things are full of.
_FOLD_BIN = np.round(np.arccos(_COSINES) / np.pi * (FOLDS - 1)).astype(np.uint8)

# The palette: 7 x 7 tints by 5 lightnesses, and one more entry for no colour or a mixed one.
_TINT_STEP, _LIGHTNESS_STEP, _DARKEST, _MIXED = 0.25, 0.4, -1.7, 245
_A, _B, _LIGHTNESS = np.indices((7, 7, 5), np.float32).reshape(3, _MIXED)
_A, _B = (_A - 3) * _TINT_STEP, (_B - 3) * _TINT_STEP
_LIGHTNESS = _LIGHTNESS * _LIGHTNESS_STEP + _DARKEST
MIXED_SPREAD = 0.04  # the variance of colour at which a key point counts as mixed
MIXED_LIKENESS = 4


class Pairs(NamedTuple):
    """Pairs of key points, sorted by shape."""

    starts: Array  # where each shape's pairs start
    entries: Array  # (object * KEYS + first key) << 8 | the second's bearing, in 256ths of a turn
    colours: Array  # the palette entries of both, one a byte
    keys: Array  # (objects, KEYS): each key's number among its object's points
    key_counts: Array


def build_pairs(tables: Tables, number: int = 0) -> Pairs:
    """The pairs of a single object."""
    model = tables.objects[number]
    points = tables.points[model["first_point"] :][: model["points"]]
    gap = math.sqrt(model["area"] / FLAT_KEYS)
    while len(keys := _choose_keys(points, gap)) > KEYS:
        gap *= 1.03 * math.sqrt(len(keys) / KEYS)
    return Pairs(*_pair_up(points[keys], gap), np.resize(keys, (1, KEYS)), np.array([len(keys)]))


def join_pairs(parts: Sequence[Pairs]) -> Pairs:
    starts = reduce(np.add, (part.starts for part in parts))
    entries, colours = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint16)
    keys = np.vstack([part.keys for part in parts])
    joined = Pairs(starts, entries, colours, keys, np.concatenate([p.key_counts for p in parts]))
    cursors, objects = starts.copy(), 0
    for part in parts:
        _merge(part, objects, joined, cursors)
        objects += len(part.keys)
    return joined


def narrow_pairs(pairs: Pairs, kept: Array) -> Pairs:
    """Those of some objects alone, which keep their numbers."""
    keep = kept[(pairs.entries >> 8) // KEYS]
    starts = np.append(0, np.cumsum(keep))[pairs.starts].astype(np.int32)
    return Pairs(
        starts, pairs.entries[keep], pairs.colours[keep], pairs.keys, pairs.key_counts * kept
    )


@lean
def _merge(part: Pairs, first_object: int, into: Pairs, cursors: Array) -> None:
    for shape in range(SHAPES):
        for i in range(part.starts[shape], part.starts[shape + 1]):
            into.entries[cursors[shape]] = part.entries[i] + (first_object * KEYS << 8)
            into.colours[cursors[shape]] = part.colours[i]
            cursors[shape] += 1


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
def _pair_up(keys: Array, gap: float) -> tuple[Array, Array, Array]:
    found = np.empty((len(keys) ** 2, 3), np.int32)
    palette = [_palette_entry(key) for key in keys]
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
            if not taken >> (bearing >> 4) & 1:
                last_key[shape], turns_taken[shape] = i, taken | 1 << (bearing >> 4)
                found[count, 0], found[count, 1] = shape, i << 8 | bearing
                found[count, 2] = palette[i] << 8 | palette[j]
                starts[shape + 1] += 1
                count += 1
    for shape in range(SHAPES):
        starts[shape + 1] += starts[shape]
    entries, colours, cursors = (
        np.empty(count, np.uint32),
        np.empty(count, np.uint16),
        starts.copy(),
    )
    for k in range(count):
        shape = found[k, 0]
        entries[cursors[shape]], colours[cursors[shape]] = found[k, 1], found[k, 2]
        cursors[shape] += 1
    return starts, entries, colours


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
    """atan2 in 256ths of a turn: good to a degree, and several times as fast."""
    ratio = (abs(x) - abs(y)) / (abs(x) + abs(y) + 1e-12)
    to_axis = 32 + (8 * ratio * ratio - 40) * ratio
    return int(math.copysign(to_axis if x >= 0 else 128 - to_axis, y) + 256.5) & 255


@kernel
def _step(cosine: float) -> int:
    return int(256.5 + 256 * cosine)


@kernel
def _palette_entry(point: Record) -> int:
    a, b, lightness = vector(point.colour)
    if math.isnan(a) or point.spread[TINT] + point.spread[LIGHTNESS] / 8 > MIXED_SPREAD:
        return _MIXED
    tint = min(max(round(a / _TINT_STEP) + 3, 0), 6) * 7 + min(max(round(b / _TINT_STEP) + 3, 0), 6)
    return tint * 5 + min(max(round((lightness - _DARKEST) / _LIGHTNESS_STEP), 0), 4)


@lean
def _likeness(percept: Record, light_noise: float, into: Array) -> None:
    """How like a percept each palette entry is, from 0 to 8."""
    a, b, lightness = vector(percept.colour)
    for entry in range(_MIXED + 1):
        into[entry] = MIXED_LIKENESS
    if math.isnan(a):
        return
    tint = percept.colour_noise[0] ** 2 + (TINT_CHANGE * light_noise) ** 2 + (_TINT_STEP / 2) ** 2
    shade = (
        percept.colour_noise[2] ** 2
        + (LIGHTNESS_CHANGE * light_noise) ** 2
        + (_LIGHTNESS_STEP / 2) ** 2
    )
    sensed, hue = math.sqrt(a * a + b * b), percept.colour_noise[1] ** 2
    for entry in range(_MIXED):
        learned = math.sqrt(_A[entry] ** 2 + _B[entry] ** 2)
        radial = (sensed - learned) ** 2
        around = (a - _A[entry]) ** 2 + (b - _B[entry]) ** 2 - radial
        misfit = radial / tint + around / (tint + sensed * learned * hue)
        misfit += (lightness - _LIGHTNESS[entry]) ** 2 / shade
        into[entry] = 8.9 / (1 + (misfit / 6) ** 2)


@kernel
def tally(pairs: Pairs, trail: Sensed, reference: int) -> tuple[Array, Array]:
    """For each object, the support for its best way of holding the reference, and that way."""
    percepts = trail.percepts
    first = percepts[reference]
    frame = surface_frame(vector(first.location), vector(first.normal), 0.0)
    stride = -(-len(percepts) // PARTNERS)
    partners = range(reference % stride, len(percepts), stride)
    described = [describe(frame, percepts[i]) for i in partners]
    sizes = np.array([pairs.starts[s + 1] - pairs.starts[s] if s >= 0 else 0 for s, _ in described])

    support, ways = np.zeros(len(pairs.keys), np.int64), np.zeros(len(pairs.keys), np.int64)
    counts, budget = np.zeros(pairs.keys.size * TURNS, np.uint16), BUDGET
    like_first, like_second = np.empty(256, np.uint8), np.empty(256, np.uint8)
    _likeness(first, trail.light_noise, like_first)
    for _ in partners:
        rarest = sizes.argmin()
        shape, bearing = described[rarest]
        size, sizes[rarest] = sizes[rarest], 1 << 30
        if size == 0:
            continue
        _likeness(percepts[reference % stride + rarest * stride], trail.light_noise, like_second)
        for i in range(pairs.starts[shape], pairs.starts[shape + 1]):
            colours, key = pairs.colours[i], pairs.entries[i] >> 8
            way = key << 8 | (pairs.entries[i] - bearing) & 255
            slot, number = np.uint64(way >> 4), np.uint64(key // KEYS)
            count = counts[slot] + like_first[colours >> 8] * like_second[colours & 255]
            counts[slot] = count
            if count > support[number]:
                support[number], ways[number] = count, way
        budget -= size
        if budget <= 0:
            break
    return support, ways


@lean
def pose_of(tables: Tables, pairs: Pairs, reference: Record, way: int) -> Rigid:
    """The pose that puts a reference on a key point, in a way that `tally` found."""
    number, key = divmod(way >> 8, KEYS)
    point = tables.points[tables.objects[number].first_point + pairs.keys[number, key]]
    angle = (way & 255) * math.pi / 128
    there = surface_frame(vector(point.location), vector(point.normal), angle)
    here = surface_frame(vector(reference.location), vector(reference.normal), 0.0)
    return compose(invert(there), here)
