"""Where two placed models, or two poses of one, differ."""

import numpy as np

from monty_ros.cortex.evidence import Hypothesis
from monty_ros.cortex.fusion import HEIGHT, LIGHTNESS, NORMAL, TINT, differences
from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables, nearest, outside
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    Record,
    Rigid,
    carry,
    compose,
    dot,
    invert,
    put,
    rotate,
    square,
    sub,
    vector,
)

# How a point compares with a model, from the least difference to the most.
SAME, RECOLOURED, MISSING, MOVED = range(4)

SURVEY = 160  # points that a share of a surface is measured on
TOLERANCE = 0.002  # metres that two surfaces may be apart and count as one
ONE_POSE = 0.09  # the share that may differ between poses that count as one; a mug's handle is more
CONFLICT = 0.05  # the share that differs even between two good models of one thing
SHARED = 0.5  # the least that they both hold


@lean
def mismatch(tables: Tables, number: int, move: Rigid) -> tuple[float, float]:
    """The share of an object's surface that a move changes in shape, and in shape or colour."""
    model = tables.objects[number]
    count = min(model.points, SURVEY)
    shape = either = 0
    for i in range(model.first_point, model.first_point + count):
        difference = _compare(tables, tables.points[i], model, move)
        shape += difference >= MISSING
        either += difference > SAME
    return shape / count, either / count


@kernel
def looks_different(tables: Tables, guess: Hypothesis, rival: Hypothesis) -> bool:
    """Are two poses of one object further apart than its symmetry allows?"""
    return mismatch(tables, guess.object, compose(rival.pose, invert(guess.pose)))[1] > ONE_POSE


def tells_apart(tables: Tables, trail: Sensed, guess: Hypothesis, rival: Hypothesis) -> bool:
    """Could more of such a trail settle which of two poses is right? A finger feels no colour."""
    if not np.isnan(trail.percepts["colour"]).all():
        return looks_different(tables, guess, rival)
    return bool(np.mean(disagreement(tables, guess, rival)[2] >= MISSING) > ONE_POSE)


def look_alike(tables: Tables, guess: Hypothesis, rival: Hypothesis, conflict: float) -> bool:
    """Could these be models of one shape and colouring, each with sides that it has not seen?"""
    for a, b in ((guess, rival), (rival, guess)):
        difference = disagreement(tables, a, b)[2]
        if np.mean(difference == SAME) < SHARED or np.mean(is_conflict(difference)) > conflict:
            return False
    return True


def is_conflict(difference: Array) -> Array:
    return (difference == RECOLOURED) | (difference == MOVED)


@kernel
def disagreement(
    tables: Tables, guess: Hypothesis, rival: Hypothesis
) -> tuple[Array, Array, Array]:
    """Locations and normals on a hypothesis, in the fixed frame, and how a rival differs there."""
    model, back = tables.objects[guess.object], invert(guess.pose)
    count, move = min(model.points, 2 * SURVEY), compose(rival.pose, back)
    location, normal, difference = np.empty((count, 3)), np.empty((count, 3)), np.empty(count)
    for i, point in enumerate(tables.points[model.first_point : model.first_point + count]):
        put(location[i], carry(back, vector(point.location)))
        put(normal[i], rotate(back, vector(point.normal)))
        difference[i] = _compare(tables, point, tables.objects[rival.object], move)
    return location, normal, difference


@lean
def _compare(tables: Tables, point: Record, model: Record, move: Rigid) -> int:
    """How a model differs from a point, at the place that a move takes the point to."""
    location, normal = carry(move, vector(point.location)), rotate(move, vector(point.normal))
    found = nearest(tables, model, location, normal)
    nothing = MOVED if outside(model, location) > TOLERANCE + model.spacing / 2 else MISSING
    if found < 0:
        return nothing
    other = tables.points[found]
    offset, spread = sub(location, vector(other.location)), other.spread
    height = dot(offset, vector(other.normal)) ** 2
    allowed = TOLERANCE**2 + 4 * spread[HEIGHT] + (model.spacing / 4) ** 2
    if square(offset) - height > allowed + 4 * model.spacing**2:
        return nothing
    if height > allowed or 1 - dot(normal, vector(other.normal)) > 0.1 + 4 * spread[NORMAL]:
        return MOVED
    change = differences(point, other)
    tinted = change[TINT] > 0.15**2 + 2 * (spread[TINT] + point.spread[TINT])
    shaded = change[LIGHTNESS] > 0.4**2 + 2 * (spread[LIGHTNESS] + point.spread[LIGHTNESS])
    return RECOLOURED if tinted or shaded else SAME
