"""A fingertip with no arm and no physics, whose touches cost next to nothing."""

from dataclasses import replace

import numpy as np

from monty_ros.cortex.goals import Goal
from monty_ros.cortex.percepts import Percepts
from monty_ros.geometry import Array, unit
from monty_ros.motor.rig import FingerMount
from monty_ros.senses.touch import TIP_NOISE

RADIUS = FingerMount().radius
ABOVE = 1.0  # metres from which it comes down


def touch(surface: Array, goal: Goal, rng: np.random.Generator) -> Percepts:
    """As an arm does: straight down to the goal's start, then in until it meets something.

    `surface` is the dense percepts of a thing that rests at z = 0.
    """
    start, end = goal.location + np.outer([1, -1], goal.distance * goal.direction)
    start[2] = max(start[2], RADIUS)
    if end[2] < RADIUS:  # the support stops it
        end += (start - end) * (RADIUS - end[2]) / (start[2] - end[2])
    for ends in np.array([[start + np.array([0, 0, ABOVE]), start], [start, end]]):
        ends[1], met = _sweep(surface, *ends)
        if len(met):
            break
    location_noise, normal_noise = TIP_NOISE
    felt = Percepts.at(
        rng.normal(met["location"], location_noise),
        rng.normal(met["normal"], normal_noise),
        location_noise=location_noise,
        normal_noise=normal_noise,
    )
    return replace(felt, paths=Percepts.of_path(ends, RADIUS, 0.0).paths)


def _sweep(surface: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """Where the tip's centre stops, and the percept that stops it, if one does."""
    way, offset = unit(end - start), surface["location"] - start
    along = offset @ way
    depth = RADIUS**2 - np.einsum("ij,ij->i", offset, offset) + along**2
    near = np.flatnonzero((depth > 0) & (along > 0))
    travel = along[near] - np.sqrt(depth[near])
    if not len(near) or travel.min() > (end - start) @ way:
        return end, surface[:0]
    return start + travel.min() * way, surface[near[travel.argmin()], None]
