"""An object's symmetry, worked out once from its model."""

import math

import numpy as np

from monty_ros.cortex.evidence import Hypothesis
from monty_ros.cortex.fusion import NORMAL
from monty_ros.cortex.jit import kernel, lean, variable
from monty_ros.cortex.likeness import ONE_POSE, mismatch
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.refinement import Play, refine
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed, Trail
from monty_ros.cortex.vectors import (
    ZERO,
    Rigid,
    carry,
    compose,
    dot,
    invert,
    put_rigid,
    rigid,
    surface_frame,
    vector,
)

MAX_TURNS = 96
NEARLY = 0.25  # the share of a surface that a turn may move off the shape and still be worth trying
MOST_DISCRETE = 24  # a cube's turns; a shape with more is round
DISTINCT = 0.7  # radians between the poses of a discrete symmetry
APART = 0.13  # radians between turns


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


def name_symmetry(turns: Array, exact: Array) -> str:
    """One of none, 2-fold and the like (the poses that look the same), axial or spherical."""
    rotations = turns[:, :3].astype(float)
    if len(turns) > MOST_DISCRETE:
        axes = np.linalg.svd(rotations - np.eye(3))[2][:, 2]
        coaxial = np.abs(axes @ axes.T) > 0.97
        spins = coaxial[coaxial.sum(1).argmax()]
        if spins.mean() < 0.25 and exact.mean() > 0.5:
            return "spherical"
        if spins.mean() >= 0.25 and exact[spins].mean() > 0.5:
            return "axial"
        return "none"  # round, but marked
    found, poses = rotations[exact], [np.eye(3)]
    for rotation in [*found, *(found[:, None] @ found).reshape(-1, 3, 3)]:  # two in a row are one
        if all(np.vdot(rotation, pose) < 1 + 2 * math.cos(DISTINCT) for pose in poses):
            poses.append(rotation)
    return "none" if len(poses) == 1 else f"{len(poses)}-fold"


@kernel
def _exact(table: Tables, turns: Array) -> Array:
    return np.array([mismatch(table, variable(0), rigid(turn))[1] < ONE_POSE for turn in turns])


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
    for first in range(1, count if count <= MOST_DISCRETE else 0):  # two turns in a row are one too
        for second in range(1, count):
            pose = compose(rigid(turns[first]), rigid(turns[second]))
            fresh = count <= MAX_TURNS and not _known(turns[:count], pose)
            if fresh and mismatch(table, number, pose)[0] < NEARLY / 2:
                put_rigid(turns[count], pose)
                count += 1
    return turns[1:count].copy()


@lean
def _known(turns: Array, pose: Rigid) -> bool:
    for turn in turns:
        x, y, z, _ = rigid(turn)
        if 3.0 - dot(x, pose[0]) - dot(y, pose[1]) - dot(z, pose[2]) < APART**2:
            return True
    return False
