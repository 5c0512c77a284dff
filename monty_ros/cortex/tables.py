"""Voxel tables, which give the model point nearest to a percept in constant time.

A table has one layer for each of six facings, so the two sides of a thin wall stay apart. It is
sparse: only bricks of 4x4x4 cells that lie near a surface exist.
"""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.fusion import FILL, HEIGHT, LIGHTNESS, NORMAL, TINT, differences
from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.vectors import (
    Record,
    Vector,
    add,
    facing,
    scale,
    sub,
    surface_frame,
    vector,
)

OBJECT = np.dtype(
    [
        ("first_point", "i8"),  # where this object starts in each array of `Tables`
        ("first_brick", "i8"),
        ("first_cell", "i8"),
        ("first_turn", "i8"),
        ("points", "i8"),  # and how much of each it has
        ("bricks", "i8"),
        ("cells", "i8"),
        ("turns", "i8"),
        ("shape", "i8", 3),  # of the grid, in bricks
        ("origin", "f8", 3),  # the grid's corner; lengths are metres, in the object's frame
        ("spacing", "f8"),  # of points and of cells
        ("reach", "f8"),  # a percept further than this from the surface finds no point
        ("bounds", "f8", (2, 3)),  # of the points
        ("centre", "f8", 3),
        ("radius", "f8"),  # root mean square
        ("area", "f8"),
        ("opening", "f8", 3),  # the way the side that was never sensed faces; zero if closed
        ("rigidity", "f8", (6, 6)),  # mean squared move of the surface, for a small twist
    ]
)

_NO_TURNS = np.empty((0, 4, 3), np.float32)

REACH = 2.5  # cells
MIN_REACH = 0.008  # metres
FACES = 0.42  # a point enters each layer whose axis its normal has this much of
OPEN = 0.07  # the share of a surface that must be missing for a model to count as open
SLIP = 0.003  # metres that a percept may lie along the surface from where it seems to


class Tables(NamedTuple):
    """The tables of any number of objects, end to end."""

    objects: Array  # OBJECT
    points: Array  # POINT, each spread widened to cover its neighbours
    bricks: Array  # (x, y, z, facing) -> the brick's number; brick 0 is empty
    cells: Array  # (brick, x, y, z) -> 1 + the nearest point's number, or 0
    turns: Array  # (4, 3) poses that nearly map an object's shape onto itself


def build_table(points: Array, spacing: float, turns: Array = _NO_TURNS) -> Tables:
    location, normal = points["location"].astype(float), points["normal"].astype(float)
    objects = np.zeros(1, OBJECT)
    model = objects[0]
    model["points"], model["spacing"] = len(points), spacing
    model["area"] = FILL * len(points) * spacing**2
    model["reach"] = max(REACH * spacing, MIN_REACH)
    margin = model["reach"] + 2 * spacing
    model["origin"] = location.min(0) - margin
    model["shape"] = np.ceil((location.max(0) + margin - model["origin"]) / (4 * spacing))
    model["bounds"] = location.min(0), location.max(0)
    model["centre"] = location.mean(0)
    arm = location - model["centre"]
    model["radius"] = max(math.sqrt(np.vdot(arm, arm) / len(arm)), spacing)
    gap = -normal.mean(0)  # a closed surface's normals sum to zero
    model["opening"] = gap / np.linalg.norm(gap) if np.linalg.norm(gap) > OPEN else 0
    jacobian = np.hstack([np.cross(arm, normal), normal])
    model["rigidity"] = jacobian.T @ jacobian / len(arm)
    tables = Tables(objects, points, *_splat(model, points), turns)
    model["bricks"], model["cells"], model["turns"] = map(len, tables[2:])
    return tables._replace(points=_widen(tables, points.copy()))


@inline
def nearest(tables: Tables, model: Record, location: Vector, normal: Vector) -> int:
    """The index of the point nearest to a location that faces the same way, or -1."""
    x, y, z = scale(sub(location, vector(model.origin)), 1.0 / model.spacing)
    nx, ny, nz = model.shape[0], model.shape[1], model.shape[2]
    if not (0 <= x < 4 * nx and 0 <= y < 4 * ny and 0 <= z < 4 * nz):
        return -1
    brick, cell = _address(model, int(x), int(y), int(z))
    brick = tables.bricks[model.first_brick + brick + facing(normal)]
    point = tables.cells[model.first_cell + 64 * brick + cell]
    return int(model.first_point + point - 1) if point else -1


@kernel
def outside(model: Record, location: Vector) -> float:
    """How far a location is outside a model's bounds; negative within them."""
    low, high = sub(vector(model.bounds[0]), location), sub(location, vector(model.bounds[1]))
    return max(max(low), max(high))


@kernel
def _address(model: Record, x: int, y: int, z: int) -> tuple[int, int]:
    brick = ((x >> 2) * model.shape[1] + (y >> 2)) * model.shape[2] + (z >> 2)
    return 6 * brick, (x & 3) << 4 | (y & 3) << 2 | z & 3


# The centre of each cell of a brick, in cells from the brick's corner.
_X, _Y, _Z = np.indices((4, 4, 4), np.float32).reshape(3, 64) + np.float32(0.5)


@kernel
def _splat(model: Record, points: Array) -> tuple[Array, Array]:
    """Offer each point to every brick within its reach. A cell keeps the nearest on offer."""
    bricks = np.zeros(6 * model.shape[0] * model.shape[1] * model.shape[2], np.int32)
    reach = model.reach / model.spacing
    # A cell's distance sits above its point's number, so one minimum compares and keeps both.
    nothing = np.int32(1024 * reach**2) << 14
    cells = np.full((1024, 64), nothing, np.int32)
    count = 1
    for number, point in enumerate(points):
        x, y, z = scale(sub(vector(point.location), vector(model.origin)), 1.0 / model.spacing)
        for layer in range(6):
            if point.normal[layer >> 1] * (1 - 2 * (layer & 1)) < FACES:
                continue
            if count + 64 > len(cells):
                cells = np.vstack((cells, np.full(cells.shape, nothing, np.int32)))
            for i in range(int(x - reach + 0.5) & ~3, int(x + reach + 0.5), 4):
                for j in range(int(y - reach + 0.5) & ~3, int(y + reach + 0.5), 4):
                    for k in range(int(z - reach + 0.5) & ~3, int(z + reach + 0.5), 4):
                        at = _address(model, i, j, k)[0] + layer
                        if bricks[at] == 0:
                            bricks[at] = count
                            count += 1
                        _offer(cells, bricks[at], x - i, y - j, z - k, number + 1)
    return bricks, (cells[:count].ravel() & (1 << 14) - 1).astype(np.uint16)


@inline
def _offer(cells: Array, brick: int, x: float, y: float, z: float, point: int) -> None:
    for cell in range(64):
        dx, dy, dz = _X[cell] - np.float32(x), _Y[cell] - np.float32(y), _Z[cell] - np.float32(z)
        distance = np.int32(np.float32(1024) * min(dx * dx + dy * dy + dz * dz, np.float32(64)))
        cells[brick, cell] = min(cells[brick, cell], np.int32(distance << 14 | point))


@kernel
def _widen(tables: Tables, widened: Array) -> Array:
    """A percept's own noise may send it to a neighbouring point: allow for how those differ."""
    model = tables.objects[0]
    step = math.hypot(SLIP, model.spacing / 2)
    for i, point in enumerate(tables.points):
        location, normal = vector(point.location), vector(point.normal)
        u, v, _, _ = surface_frame(location, normal, 0.0)
        for way in (u, v, scale(u, -1.0), scale(v, -1.0)):
            other = nearest(tables, model, add(location, scale(way, step)), normal)
            if other >= 0:
                scatter = differences(point, tables.points[other])
                for k in (HEIGHT, NORMAL, TINT, LIGHTNESS):
                    if not math.isnan(scatter[k]):
                        widened[i].spread[k] += scatter[k] / 8
    return widened
