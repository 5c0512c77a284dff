"""The pool of living hypotheses: best first, with no pose twice, and only a few for each object."""

import math

import numpy as np

from monty_ros.cortex.evidence import Hypothesis
from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import Record, put, put_rigid, rigid, travel, vector

HYPOTHESIS = np.dtype(
    [("object", "i8"), ("pose", "f8", (4, 3)), ("light", "f8", 3), ("evidence", "f8")]
)
NOTHING = np.empty(0, HYPOTHESIS)

LIVING = 32
POSES_AN_OBJECT = 5
BEHIND = 25.0  # nats behind the leader at which a hypothesis is dropped
BEHIND_A_PERCEPT = 1.3  # and more for each percept, by which a rough pose may yet gain


@kernel
def load(row: Record) -> Hypothesis:
    return Hypothesis(row.object, rigid(row.pose), vector(row.light), row.evidence)


@kernel
def open_pool(living: Array) -> Array:
    """The living, and free places after them."""
    pool = np.empty(LIVING, HYPOTHESIS)
    for i in range(LIVING):
        if i < len(living):
            pool[i] = living[i]
        else:
            pool[i].object, pool[i].evidence = -1, -math.inf
    return pool


@kernel
def survivors(pool: Array) -> Array:
    count = 0
    while count < len(pool) and pool[count].object >= 0:
        count += 1
    return pool[:count]


@lean
def bar(trail: Sensed, pool: Array, number: int) -> float:
    """The evidence that a hypothesis of an object needs to enter."""
    least = max(pool[-1].evidence, pool[0].evidence - BEHIND - BEHIND_A_PERCEPT * trail.weight)
    poses = 0
    for row in pool:
        poses += row.object == number
        if poses == POSES_AN_OBJECT:
            return float(max(least, row.evidence))
    return float(least)


@lean
def offer(tables: Tables, trail: Sensed, pool: Array, guess: Hypothesis) -> None:
    """Let a hypothesis in, in place of its twin, or its object's worst, or the worst of all."""
    if not guess.evidence > bar(trail, pool, guess.object):
        return
    model = tables.objects[guess.object]
    same = (0.08 * model.radius + model.spacing) ** 2
    place, poses = len(pool) - 1, 0
    for i, row in enumerate(pool):
        if row.object == guess.object:
            poses += 1
            twin = travel(rigid(row.pose), guess.pose, vector(model.centre), model.radius) < same
            if twin and row.evidence >= guess.evidence:
                return
            if twin or poses == POSES_AN_OBJECT:
                place = i
                break
    while place > 0 and pool[place - 1].evidence < guess.evidence:
        pool[place] = pool[place - 1]
        place -= 1
    row = pool[place]
    row.object, row.evidence = guess.object, guess.evidence
    put_rigid(row.pose, guess.pose)
    put(row.light, guess.light)
