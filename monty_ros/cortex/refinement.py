"""Correcting a hypothesis's pose and light to fit a trail."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.evidence import (
    LIGHTNESS_CHANGE,
    TINT_CHANGE,
    Hypothesis,
    slack,
    variances,
    weigh,
)
from monty_ros.cortex.fusion import LIGHTNESS, TINT
from monty_ros.cortex.jit import inline, kernel, lean, variable
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables, nearest
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    ZERO,
    Record,
    Rigid,
    Vector,
    add,
    carry,
    compose,
    cross,
    dot,
    rotate,
    scale,
    square,
    sub,
    twist,
    vector,
)

ROBUST = 8.0  # squared deviations at which a percept's pull is halved
TILT_ROBUST = 0.3  # how much a normal's misfit counts toward that
FREE = 0.2  # radians, or radii, that a pose is trusted to where the trail says nothing
NORMAL_PULL = 0.4  # normals pull less than their noise allows, as they change when a pose slides
DECAY = 0.6  # of the play, at each step

_NUDGES = np.random.default_rng(0).normal(size=(251, 7))  # a twist, and the log of its size


class Play(NamedTuple):
    """How far out a pose may be."""

    shift: float  # metres
    turn: float  # radians
    pivot: Vector  # of that turn, in the fixed frame


TIGHT = Play(0.0, 0.0, ZERO)


@kernel
def refine(
    tables: Tables, trail: Sensed, guess: Hypothesis, stride: int, steps: int, play: Play
) -> Hypothesis:
    """Gauss-Newton steps on one percept in `stride`."""
    model = tables.objects[guess.object]
    system = np.empty((7, 6))
    for step in range(steps):
        left = Play(play.shift * DECAY**step, play.turn * DECAY**step, play.pivot)
        light = _linearise(tables, trail, guess, stride, left, NORMAL_PULL, system)
        _factorise(system)
        _forward(system, system[6])
        pose = _moved(model, guess.pose, system, system[6])
        guess = Hypothesis(guess.object, pose, light, guess.evidence)
    return guess


@kernel
def nudge(tables: Tables, trail: Sensed, best: Hypothesis, tries: int) -> Hypothesis:
    """Climb the evidence along the ways that shape leaves free, where colour and outline decide."""
    model = tables.objects[best.object]
    system, step = np.empty((7, 6)), np.empty(6)
    _linearise(tables, trail, best, variable(1), TIGHT, 0.0, system)
    _factorise(system)
    for attempt in range(tries):
        draw = _NUDGES[(attempt + 17 * len(trail.percepts)) % len(_NUDGES)]
        for k in range(6):
            step[k] = draw[k] * math.exp(0.6 * draw[6] - 0.5)
        pose = _moved(model, best.pose, system, step)
        guess = weigh(tables, trail, best.object, pose, best.light)
        if guess.evidence > best.evidence:
            best = guess
    return best


@kernel
def pose_noise(tables: Tables, trail: Sensed, guess: Hypothesis) -> float:
    """How far the model's surface may be from the real one, in metres, by the trail's noise.

    A turn that leaves the surface where it is costs nothing, so symmetry needs no special case.
    """
    model = tables.objects[guess.object]
    system = np.empty((7, 6))
    _linearise(tables, trail, guess, variable(1), TIGHT, NORMAL_PULL, system)
    _factorise(system)
    total, column = 0.0, system[6]
    for k in range(6):  # the trace of rigidity times covariance
        for row in range(6):
            column[row] = model.rigidity[row, k]
        _forward(system, column)
        _backward(system, column)
        total += column[k]
    return math.sqrt(max(total, 0.0))


@lean
def _linearise(
    tables: Tables,
    trail: Sensed,
    guess: Hypothesis,
    stride: int,
    play: Play,
    normal_pull: float,
    system: Array,
) -> Vector:
    """Fill the normal equations of a twist about the model's centre. Returns the best light."""
    model = tables.objects[guess.object]
    for row in range(7):
        for column in range(6):
            system[row, column] = 0.0
    for k in range(3):
        system[k, k], system[k + 3, k + 3] = 1 / FREE**2, 1 / (FREE * model.radius) ** 2
    shift, tint_weight, lightness_weight = ZERO, 0.0, 0.0
    for i in range(0, len(trail.percepts), stride):
        percept = trail.percepts[i]
        location = carry(guess.pose, vector(percept.location))
        normal = rotate(guess.pose, vector(percept.normal))
        found = nearest(tables, model, location, normal)
        if found < 0:
            continue
        point = tables.points[found]
        up, offset = vector(point.normal), sub(location, vector(point.location))
        height, arm = dot(offset, up), sub(location, vector(model.centre))
        height_variance, normal_variance = variances(percept, point)
        lever = square(sub(vector(percept.location), play.pivot))
        height_variance += play.shift**2 + play.turn**2 * lever
        normal_variance += play.turn**2
        tilt = square(sub(normal, up)) / normal_variance
        weight = (
            stride
            * percept.weight
            * ROBUST
            / (ROBUST + height**2 / height_variance + TILT_ROBUST * tilt)
        )

        _add_row(system, cross(arm, up), up, height, weight / height_variance)
        along, allowed = sub(offset, scale(up, height)), slack(model, percept)
        if square(along) > allowed:  # past the edge of a face
            length = math.sqrt(square(along))
            way, excess = scale(along, 1.0 / length), length - math.sqrt(allowed)
            _add_row(system, cross(arm, way), way, excess, weight / height_variance)
        pull, torque = (
            normal_pull * weight / (normal_variance * (1 + tilt / ROBUST)),
            cross(normal, up),
        )
        for row in range(3):
            system[6, row] += pull * torque[row]
            for column in range(row + 1):
                system[row, column] += pull * ((row == column) - up[row] * up[column])

        change = sub(vector(percept.colour), vector(point.colour))
        if trail.light_noise > 0 and not math.isnan(change[0]):
            tint = weight / (percept.colour_noise[0] ** 2 + point.spread[TINT])
            lightness = weight / (percept.colour_noise[2] ** 2 + point.spread[LIGHTNESS])
            shift = add(shift, (tint * change[0], tint * change[1], lightness * change[2]))
            tint_weight, lightness_weight = tint_weight + tint, lightness_weight + lightness
    tint_weight += 1 / (TINT_CHANGE * trail.light_noise) ** 2
    lightness_weight += 1 / (LIGHTNESS_CHANGE * trail.light_noise) ** 2
    return shift[0] / tint_weight, shift[1] / tint_weight, shift[2] / lightness_weight


@inline
def _add_row(system: Array, spin: Vector, shift: Vector, residual: float, weight: float) -> None:
    jacobian = spin + shift
    for row in range(6):
        system[6, row] -= weight * jacobian[row] * residual
        for column in range(row + 1):
            system[row, column] += weight * jacobian[row] * jacobian[column]


@lean
def _moved(model: Record, pose: Rigid, system: Array, step: Array) -> Rigid:
    """A pose after a step that is measured in standard deviations."""
    _backward(system, step)
    spin, shift = (step[0], step[1], step[2]), (step[3], step[4], step[5])
    return compose(twist(spin, shift, vector(model.centre)), pose)


# Cholesky's method, in place on the lower triangle. LAPACK's overhead is ten times this work.


@lean
def _factorise(system: Array) -> None:
    for row in range(6):
        for column in range(row + 1):
            rest = system[row, column]
            for k in range(column):
                rest -= system[row, k] * system[column, k]
            diagonal = row == column
            system[row, column] = math.sqrt(rest) if diagonal else rest / system[column, column]


@lean
def _forward(lower: Array, values: Array) -> None:
    for row in range(6):
        for k in range(row):
            values[row] -= lower[row, k] * values[k]
        values[row] /= lower[row, row]


@lean
def _backward(lower: Array, values: Array) -> None:
    for row in range(5, -1, -1):
        for k in range(row + 1, 6):
            values[row] -= lower[k, row] * values[k]
        values[row] /= lower[row, row]
