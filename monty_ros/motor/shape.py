"""The robot's own shape, as balls: what it would hit, and where it is in its own view."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.vectors import Rigid, Vector, as_rows, carry, put, rigid, square, sub, vector
from monty_ros.geometry import Array, invert
from monty_ros.motor.kinematics import forward
from monty_ros.motor.occupancy import OVER, UNKNOWN, Grid, cell_of, centre_of, holds
from monty_ros.motor.rig import Rig
from monty_ros.readings import CameraReading

BALL = np.dtype([("centre", "f8", 3), ("radius", "f8"), ("link", "i8"), ("part", "i8")])
FIXED, ARM, HAND, FINGER = range(4)
MARGIN = 0.008  # metres kept from things: backlash, and the gaps between the poses checked
FLOOR_MARGIN = 0.005  # backlash can lower an outstretched finger by 4 mm
HALO = 0.006  # metres around the robot that are taken for it in a frame


class Shape(NamedTuple):
    links: Array
    balls: Array  # BALL
    pairs: Array  # (N, 2): balls that must not meet


class Sweep(NamedTuple):
    """What a path meets, by pose, up to the first pose that is blocked."""

    room: Array  # metres to spare, if under zero
    unseen: Array  # metres that any part went through unseen space since the pose before
    exposure: Array  # how far the hand is below the height of things, in unseen space


def shape_of(rig: Rig) -> Shape:
    links = rig.tree.links
    chains: list[set[int]] = []  # the joints that move each link
    for link in links:
        chains.append((chains[link["parent"]] if chains else set()) | {link["joint"]} - {-1})
    longest = max(map(len, chains))
    parts = [FIXED if not c else HAND if len(c) >= longest - 1 else ARM for c in chains]
    if rig.finger:
        parts[rig.index(rig.finger.link)] = FINGER
    rows = [(b[:3], b[3], i, parts[i]) for i, link in enumerate(rig.links) for b in link.balls]
    balls = np.array(rows, BALL)
    # Links that share a joint always meet, and balls that meet at home only stand proud of theirs.
    apart = np.array([[len(a ^ b) > 1 for a in chains] for b in chains])
    centres = place(links, balls, rig.home, rigid(as_rows(np.eye(4))))
    gaps = np.linalg.norm(centres - centres[:, None], axis=2) - balls["radius"]
    checked = apart[np.ix_(balls["link"], balls["link"])] & (gaps > balls["radius"][:, None])
    return Shape(links, balls, np.ascontiguousarray(np.argwhere(np.triu(checked))))


def remove_self(frame: CameraReading, shape: Shape, q: Array, base: Array) -> CameraReading:
    """The frame with no depth where it shows the robot, at measured joints and base pose."""
    depth = np.array(frame.depth, np.float32, order="C")
    centres = place(shape.links, shape.balls, q, rigid(as_rows(invert(frame.pose) @ base)))
    _blank(depth, tuple(map(float, frame.intrinsics)), centres, shape.balls["radius"] + HALO)
    return replace(frame, depth=depth)


@kernel
def place(links: Array, balls: Array, q: Array, base: Rigid) -> Array:
    poses, centres = forward(links, q), np.empty((len(balls), 3))
    for i in range(len(balls)):
        put(centres[i], carry(base, carry(rigid(poses[balls[i].link]), vector(balls[i].centre))))
    return centres


@kernel
def sweep(
    shape: Shape, grid: Grid, base: Rigid, path: Array, tall: float, touching: bool, escape: bool
) -> Sweep:
    """Check a path against the floor, the robot and the map.

    A finger that is `touching` may meet anything but the floor. An `escape` may start too near
    something, so long as it gets no nearer.
    """
    balls, count, least = shape.balls, len(path), 0.0
    room, unseen, exposure = np.zeros(count), np.zeros(count), np.zeros(count)
    before = place(shape.links, balls, path[0], base)
    for step in range(count):
        centres = place(shape.links, balls, path[step], base)
        for pair in range(len(shape.pairs)):
            i, j = shape.pairs[pair, 0], shape.pairs[pair, 1]
            apart = square(sub(vector(centres[i]), vector(centres[j])))
            if apart < (balls[i].radius + balls[j].radius) ** 2:
                room[step] = min(room[step], math.sqrt(apart) - balls[i].radius - balls[j].radius)
        for i in range(len(balls) - 1, -1, -1):  # the hand is the likeliest to be blocked
            ball, centre = balls[i], vector(centres[i])
            if ball.part == FIXED or (room[step] < least and (step or not escape)):
                continue
            height = centre[2] - ball.radius - grid.corner[2]
            gap, unknown = _around(grid, centre, ball.radius)
            if touching and ball.part == FINGER:
                gap = 0.0
            room[step] = min(room[step], gap, height - FLOOR_MARGIN)
            if unknown:
                unseen[step] = max(unseen[step], math.sqrt(square(sub(centre, vector(before[i])))))
                if ball.part >= HAND:
                    exposure[step] = max(exposure[step], tall - height)
        if step == 0 and escape and room[0] < 0:
            least = room[0] - 0.001
        if room[step] < least:
            count = step
            break
        before = centres
    return Sweep(room[:count], unseen[:count], exposure[:count])


@inline
def _around(grid: Grid, centre: Vector, radius: float) -> tuple[float, bool]:
    """How far a ball is inside its margin from things, and whether it is in unseen space."""
    reach = radius + MARGIN + 0.6 * grid.size  # to the centre of a voxel
    x0, y0, z0 = cell_of(grid, sub(centre, (reach, reach, reach)))
    x1, y1, z1 = cell_of(grid, sub(centre, (-reach, -reach, -reach)))
    voxels, inside = grid.voxels, max(radius, grid.size) ** 2
    nearest, unknown = reach * reach, not holds(grid, *cell_of(grid, centre))
    for x in range(max(x0, 0), min(x1 + 1, voxels.shape[0])):
        for y in range(max(y0, 0), min(y1 + 1, voxels.shape[1])):
            for z in range(max(z0, 0), min(z1 + 1, voxels.shape[2])):
                state = voxels[x, y, z]
                if state >= OVER:
                    nearest = min(nearest, square(sub(centre_of(grid, x, y, z), centre)))
                elif state == UNKNOWN and not unknown:
                    unknown = square(sub(centre_of(grid, x, y, z), centre)) < inside
    return (math.sqrt(nearest) - reach if nearest < reach * reach else 0.0), unknown


@kernel
def _blank(depth: Array, lens: tuple[float, ...], centres: Array, radii: Array) -> None:
    fx, fy, cx, cy = lens
    height, width = depth.shape
    for i in range(len(centres)):
        (x, y, z), r = vector(centres[i]), radii[i]
        if z + r < 0.01:
            continue
        near, far = max(z - r, 0.01), z + r
        left, right = min((x - r) / near, (x - r) / far), max((x + r) / near, (x + r) / far)
        top, bottom = min((y - r) / near, (y - r) / far), max((y + r) / near, (y + r) / far)
        for v in range(max(int(fy * top + cy), 0), min(int(fy * bottom + cy) + 2, height)):
            for u in range(max(int(fx * left + cx), 0), min(int(fx * right + cx) + 2, width)):
                d = depth[v, u]
                if (
                    d < far
                    and square(((u - cx) / fx * d - x, (v - cy) / fy * d - y, d - z)) < r * r
                ):
                    depth[v, u] = 0
