"""An object's symmetry, worked out once from its model."""

import math

import numpy as np

from monty_ros.cortex.evidence import Hypothesis
from monty_ros.cortex.fusion import HEIGHT, LIGHTNESS, NORMAL, TINT, differences
from monty_ros.cortex.jit import kernel, lean, variable
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.refinement import Play, refine
from monty_ros.cortex.tables import Tables, nearest
from monty_ros.cortex.trail import Sensed, Trail
from monty_ros.cortex.vectors import (
    ZERO,
    Record,
    Rigid,
    carry,
    compose,
    dot,
    invert,
    put,
    put_rigid,
    rigid,
    rotate,
    square,
    sub,
    surface_frame,
    vector,
)

MAX_TURNS = 96
NEARLY = 0.25  # the share of a surface that a turn may move off the shape and still be worth trying
EXACTLY = 0.04  # the share that may differ, in shape or colour, between poses that count as one
RIVAL = 0.13  # likewise, between poses that a noisy trail must tell apart
SURVEY = 160  # points that these shares are measured on
APART = 0.13  # radians between turns
TOLERANCE = 0.002  # metres that two surfaces may be apart and count as one


def find_turns(table: Tables) -> tuple[Array, Array]:
    """Poses that nearly map a shape onto itself, and which of them are true symmetries.

    The rest, such as a box upside down or a mug's handle elsewhere, are the poses to rule out.
    """
    points, model = table.points, table.objects[0]
    sample = points[:40]
    trail = Trail()
    trail.add(
        Percepts.at(sample["location"], sample["normal"], location_noise=model["spacing"] / 4)
    )
    flattest = np.argsort(sample["spread"][:, NORMAL], kind="stable")[:4]
    turns = _search(table, trail.sensed, flattest)
    return turns, _exact(table, turns)


def name_symmetry(symmetries: Array) -> str:
    """From the true symmetries: none, 2-fold and the like, axial or spherical."""
    if len(symmetries) == 0:
        return "none"
    rotations = symmetries[:, :3].astype(float)
    axes = np.linalg.svd(rotations - np.eye(3))[2][:, 2]
    if (np.abs(axes @ axes.T) > 0.98).sum(1).max() >= 12:
        return "axial"
    return "spherical" if len(symmetries) >= 60 else f"{len(symmetries) + 1}-fold"


@lean
def mismatch(tables: Tables, number: int, move: Rigid) -> tuple[float, float]:
    """The share of an object's surface that a move changes in shape, and in shape or colour."""
    model = tables.objects[number]
    count = min(model.points, SURVEY)
    shape = either = 0
    for i in range(model.first_point, model.first_point + count):
        moved, recoloured = _differs(tables, tables.points[i], model, move)
        shape += moved
        either += moved or recoloured
    return shape / count, either / count


@kernel
def looks_different(tables: Tables, guess: Hypothesis, rival: Hypothesis) -> bool:
    """Are two poses of one object further apart than its symmetry allows?"""
    return mismatch(tables, guess.object, compose(rival.pose, invert(guess.pose)))[1] > RIVAL


@kernel
def disagreement(
    tables: Tables, guess: Hypothesis, rival: Hypothesis
) -> tuple[Array, Array, Array, Array]:
    """Locations and normals on one hypothesis, in the fixed frame, and whether another differs
    there: in shape, and in shape or colour."""
    model, back = tables.objects[guess.object], invert(guess.pose)
    count, move = min(model.points, 2 * SURVEY), compose(rival.pose, back)
    location, normal = np.empty((count, 3)), np.empty((count, 3))
    shape, either = np.empty(count), np.empty(count)
    for i, point in enumerate(tables.points[model.first_point : model.first_point + count]):
        put(location[i], carry(back, vector(point.location)))
        put(normal[i], rotate(back, vector(point.normal)))
        moved, recoloured = _differs(tables, point, tables.objects[rival.object], move)
        shape[i], either[i] = moved, moved or recoloured
    return location, normal, shape, either


@lean
def _differs(tables: Tables, point: Record, model: Record, move: Rigid) -> tuple[bool, bool]:
    """Whether a model has another shape, and another colour, where a move takes a point."""
    location, normal = carry(move, vector(point.location)), rotate(move, vector(point.normal))
    found = nearest(tables, model, location, normal)
    if found < 0:
        return True, True
    other = tables.points[found]
    offset, spread = sub(location, vector(other.location)), other.spread
    allowed = TOLERANCE**2 + 4 * spread[HEIGHT] + (model.spacing / 4) ** 2
    moved = dot(offset, vector(other.normal)) ** 2 > allowed
    moved |= square(offset) > allowed + 4 * model.spacing**2
    moved |= 1 - dot(normal, vector(other.normal)) > 0.1 + 4 * spread[NORMAL]
    change = differences(point, other)
    tinted = change[TINT] > 0.15**2 + 2 * (spread[TINT] + point.spread[TINT])
    shaded = change[LIGHTNESS] > 0.4**2 + 2 * (spread[LIGHTNESS] + point.spread[LIGHTNESS])
    return moved, tinted or shaded


@kernel
def _exact(table: Tables, turns: Array) -> Array:
    return np.array([mismatch(table, variable(0), rigid(turn))[1] < EXACTLY for turn in turns])


@kernel
def _search(table: Tables, trail: Sensed, references: Array) -> Array:
    """Put reference points on other points, in every way that leaves the centre in place."""
    model = table.objects[0]
    centre, number = vector(model.centre), variable(0)
    turns, count = np.zeros((MAX_TURNS + 1, 4, 3), np.float32), 1
    put_rigid(turns[0], ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ZERO))
    drift, attempts = 0.15 * model.radius + model.spacing, 0
    for i in range(min(model.points, 1200) * len(references)):
        start, end = (
            table.points[references[i % len(references)]],
            table.points[i // len(references)],
        )
        here = surface_frame(vector(start.location), vector(start.normal), 0.0)
        there = surface_frame(vector(end.location), vector(end.normal), 0.0)
        a, b = carry(here, centre), carry(there, centre)
        lever = math.hypot(a[0], a[1])
        if abs(a[2] - b[2]) > drift or abs(lever - math.hypot(b[0], b[1])) > drift:
            continue
        # The centre's bearing fixes the turn about the normal, unless the centre is on that line.
        angle = math.atan2(b[1], b[0]) - math.atan2(a[1], a[0]) + 2.4 * i * (lever < drift)
        there = surface_frame(vector(end.location), vector(end.normal), angle)
        guess = Hypothesis(number, compose(invert(there), here), ZERO, 0.0)
        if _known(turns[:count], guess.pose):
            continue
        guess = refine(
            table, trail, guess, variable(1), variable(5), Play(model.spacing, 0.1, centre)
        )
        if (
            not _known(turns[:count], guess.pose)
            and mismatch(table, number, guess.pose)[0] < NEARLY
        ):
            put_rigid(turns[count], guess.pose)
            count += 1
        attempts += 1
        if count > MAX_TURNS or attempts > 700:
            break
    return turns[1:count].copy()


@lean
def _known(turns: Array, pose: Rigid) -> bool:
    for turn in turns:
        x, y, z, _ = rigid(turn)
        if 3.0 - dot(x, pose[0]) - dot(y, pose[1]) - dot(z, pose[2]) < APART**2:
            return True
    return False
