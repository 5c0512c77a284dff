"""The tally, from which hypotheses are born.

Percepts paired with one reference vote for which key point the reference is, and how it is turned
(after Drost and others, 2010). Rare shapes go first and the tally has a budget, so its cost does
not follow how much of the memory is flat.
"""

import math

import numpy as np

from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.pairs import BEARINGS, KEYS, TURNS, Pairs, describe, partners_of
from monty_ros.cortex.palette import likeness
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import Record, Rigid, compose, invert, surface_frame, vector

BUDGET = 16_000  # pairs tallied for one reference, but for the last shape's
PARTNERS = 40  # percepts tried with each reference


@kernel
def tally(pairs: Pairs, trail: Sensed, reference: int, objects: Array) -> tuple[Array, Array]:
    """For each of some objects, the support for its best way of holding the reference, and that.

    A way is a key point's number times `BEARINGS`, plus a turn about its normal.
    """
    percepts, first = trail.percepts, trail.percepts[reference]
    frame = surface_frame(vector(first.location), vector(first.normal), 0.0)
    stride = -(-len(percepts) // PARTNERS)
    partners = percepts[reference % stride :: stride]
    shapes, bearings, sizes = np.zeros((3, len(partners)), np.int64)
    for k, partner in enumerate(partners):
        shapes[k], bearings[k] = describe(frame, partner)
    for number in objects:
        for k, shape in enumerate(shapes):
            start, end = partners_of(pairs, pairs.objects[number], shape)
            sizes[k] += end - start

    chosen, likes = (
        np.empty((len(partners), 2), np.int64),
        np.empty((1 + len(partners), 256), np.uint8),
    )
    likeness(first, trail.light_noise, likes[0])
    count, budget = 0, BUDGET
    for _ in partners:
        rarest = sizes.argmin()
        size, sizes[rarest] = sizes[rarest], 1 << 30
        if size and budget > 0:
            chosen[count, 0], chosen[count, 1] = shapes[rarest], bearings[rarest]
            count, budget = count + 1, budget - size
            likeness(partners[rarest], trail.light_noise, likes[count])

    support, ways = np.empty(len(objects), np.int64), np.empty(len(objects), np.int64)
    counts = np.empty(KEYS * TURNS, np.uint16)
    for k, number in enumerate(objects):
        support[k], ways[k] = _count(pairs, number, chosen[:count], likes, counts)
    return support, ways


@lean
def _count(
    pairs: Pairs, number: int, chosen: Array, likes: Array, counts: Array
) -> tuple[int, int]:
    """One object at a time, so that its counts stay in the fastest cache."""
    best, its = 0, pairs.objects[number]
    for i in range(its.keys * TURNS):
        counts[i] = 0
    for k in range(len(chosen)):
        start, end = partners_of(pairs, its, chosen[k, 0])
        for i in range(start, end):
            partner = pairs.partners[np.uint64(i)]
            key, turn = partner.way // BEARINGS, (partner.way - chosen[k, 1]) % BEARINGS
            way, first = key * BEARINGS + turn, pairs.keys[np.uint64(its.first_key + key)]
            slot = np.uint64(way // (BEARINGS // TURNS))
            count = np.int64(counts[slot] + likes[0, first.colour] * likes[k + 1, partner.colour])
            counts[slot] = count
            best = max(best, count << 16 | way)
    return best >> 16, best & 0xFFFF


@lean
def pose_of(tables: Tables, pairs: Pairs, reference: Record, number: int, way: int) -> Rigid:
    """The pose that puts a reference on an object's key point, in a way that `tally` found."""
    key, turn = divmod(way, BEARINGS)
    own = pairs.keys[pairs.objects[number].first_key + key].point
    point = tables.points[tables.objects[number].first_point + own]
    there = surface_frame(
        vector(point.location), vector(point.normal), 2 * math.pi * turn / BEARINGS
    )
    here = surface_frame(vector(reference.location), vector(reference.normal), 0.0)
    return compose(invert(there), here)
