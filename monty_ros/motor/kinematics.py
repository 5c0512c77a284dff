"""Kinematics of a tree of links, with any number of joints. Poses are in the root link's frame."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.vectors import (
    ZERO,
    Vector,
    add,
    as_rows,
    compose,
    cross,
    dot,
    put,
    put_rigid,
    rigid,
    rotate,
    scale,
    square,
    sub,
    twist,
    unit,
    vector,
)
from monty_ros.geometry import Array
from monty_ros.motor.urdf import Link

LINK = np.dtype(
    [
        ("origin", "f8", (4, 3)),
        ("axis", "f8", 3),
        ("parent", "i8"),  # -1 for the root
        ("joint", "i8"),  # -1 if fixed
        ("slides", "i8"),
    ]
)
DAMPING = 1e-4  # m²
LARGEST_STEP = 0.5  # radians, in one iteration


class Tree(NamedTuple):
    links: Array  # LINK, each after its parent
    lower: Array  # by joint
    upper: Array


class Aim(NamedTuple):
    """Where a sensor should point: its z axis meets `target` at a range within these bounds."""

    target: Vector
    axis: Vector  # the z axis that is wanted
    range: float = 0.0  # the range that is wanted
    nearest: float = 0.0
    farthest: float = 0.0


def pack(links: list[Link], joints: list[str]) -> Array:
    """Links as kernels read them. A joint that is not named stays at zero."""
    numbers = {link.name: i for i, link in enumerate(links)}
    packed = np.zeros(len(links), LINK)
    for i, (_, parent, origin, joint, _) in enumerate(links):
        packed[i] = as_rows(origin), ZERO, numbers[parent] if parent else -1, -1, False
        if joint and joint.name in joints:
            row = packed[i]
            row["axis"], row["joint"] = joint.axis, joints.index(joint.name)
            row["slides"] = joint.slides
    return packed


@kernel
def forward(links: Array, q: Array) -> Array:
    """The (N, 4, 3) pose of every link."""
    poses = np.empty((len(links), 4, 3))
    for i in range(len(links)):
        link = links[i]
        pose = rigid(link.origin)
        if link.joint >= 0:
            axis, value = vector(link.axis), q[link.joint]
            if link.slides:
                pose = compose(pose, twist(ZERO, scale(axis, value), ZERO))
            else:
                pose = compose(pose, twist(scale(axis, 2 * math.tan(value / 2)), ZERO, ZERO))
        put_rigid(poses[i], pose if link.parent < 0 else compose(rigid(poses[link.parent]), pose))
    return poses


@kernel
def jacobian(links: Array, poses: Array, link: int, point: Vector, joints: int) -> Array:
    """(joints, 2, 3): how fast each joint moves a point that rides on a link, and turns it."""
    rates = np.zeros((joints, 2, 3))
    while link >= 0:
        joint = links[link].joint
        if joint >= 0:
            axis = rotate(rigid(poses[link]), vector(links[link].axis))
            if links[link].slides:
                put(rates[joint, 0], axis)
            else:
                put(rates[joint, 0], cross(axis, sub(point, vector(poses[link, 3]))))
                put(rates[joint, 1], axis)
        link = links[link].parent
    return rates


@kernel
def solve(tree: Tree, link: int, aim: Aim, seed: Array, iterations: int) -> tuple[Array, float]:
    """Joint positions that aim a link, and the metres by which they miss the target.

    Few joints cannot give every axis, so the wanted axis and range count for less and less as the
    iterations go on: the target is met exactly, and they as nearly as that allows. The range is
    solved for as one more joint.
    """
    n = len(seed)
    x, lower, upper = np.empty(n + 1), np.empty(n + 1), np.empty(n + 1)
    for j in range(n):
        x[j], lower[j], upper[j] = seed[j], tree.lower[j], tree.upper[j]
    x[n], lower[n], upper[n] = aim.range, aim.nearest, aim.farthest
    rates, system = np.zeros((n + 1, 3, 3)), np.empty((n + 1, n + 2))
    for iteration in range(iterations + 1):
        poses = forward(tree.links, x)
        z = vector(poses[link, :3, 2])
        focus = add(vector(poses[link, 3]), scale(z, x[n]))
        miss = sub(aim.target, focus)
        if iteration == iterations:
            break
        weight = 0.1 * 0.02 ** ((iteration / (iterations - 1)) ** 2)  # metres a radian
        motion = jacobian(tree.links, poses, link, focus, n)
        for j in range(n):
            put(rates[j, 0], vector(motion[j, 0]))
            put(rates[j, 1], scale(cross(vector(motion[j, 1]), z), weight))
        put(rates[n, 0], z)
        rates[n, 2, 0] = 3 * weight
        errors = miss, scale(sub(aim.axis, z), weight), (3 * weight * (aim.range - x[n]), 0.0, 0.0)
        for i in range(n + 1):
            for j in range(n + 2):
                system[i, j] = 0.0
                for k in range(3):
                    other = vector(rates[j, k]) if j <= n else errors[k]
                    system[i, j] += dot(vector(rates[i, k]), other)
            pull = system[i, n + 1]
            pinned = (x[i] <= lower[i] and pull < 0) or (x[i] >= upper[i] and pull > 0)
            system[i, i] += 1e9 if pinned or lower[i] == upper[i] else DAMPING
        share = min(1.0, LARGEST_STEP / max(_eliminate(system), 1e-12))
        for j in range(n + 1):
            x[j] = min(max(x[j] + share * system[j, n + 1], lower[j]), upper[j])
    return x[:n], math.sqrt(square(miss))


@kernel
def _eliminate(system: Array) -> float:
    """Solve a positive definite [A | b] in place, and return the solution's largest magnitude."""
    n = len(system)
    for i in range(n):
        for row in range(n):
            if row != i:
                factor = system[row, i] / system[i, i]
                for column in range(n + 1):
                    system[row, column] -= factor * system[i, column]
    largest = 0.0
    for i in range(n):
        system[i, n] /= system[i, i]
        largest = max(largest, abs(system[i, n]))
    return largest


@kernel
def trace(tree: Tree, link: int, q: Array, step: Vector, turn: Vector, count: int) -> Array:
    """Joint positions that carry a link along a line from `q`, for as long as they smoothly can.

    At each step, `turn` is added to the z axis that is wanted.
    """
    path = np.empty((count + 1, len(q)))
    pose = forward(tree.links, q)[link]
    target, axis = vector(pose[3]), vector(pose[:3, 2])
    for i in range(count + 1):
        for j in range(len(q)):
            path[i, j] = q[j]
        target, axis = add(target, step), unit(add(axis, turn))
        q, miss = solve(tree, link, Aim(target, axis, 0.0, 0.0, 0.0), path[i], 5)
        for j in range(len(q)):
            if miss > 0.001 or abs(q[j] - path[i, j]) > 0.02 + 25 * math.sqrt(square(step)):
                return path[: i + 1]
    return path
