"""Vectors and rigid poses for kernels, as tuples, which are never allocated."""

import math
from typing import Any

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.percepts import Array

Vector = tuple[float, float, float]
Rigid = tuple[Vector, Vector, Vector, Vector]  # the rotation's three rows, then the translation
Record = Any  # one row of a structured array

ZERO = (0.0, 0.0, 0.0)


def as_rows(matrix: Array) -> Array:
    """A 4x4 pose as the (4, 3) array that kernels take."""
    rows = np.empty((4, 3))
    rows[:3], rows[3] = matrix[:3, :3], matrix[:3, 3]
    return rows


def as_matrix(rows: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rows[:3], rows[3]
    return matrix


@kernel
def vector(values: Any) -> Vector:
    return values[0] * 1.0, values[1] * 1.0, values[2] * 1.0


@kernel
def put(into: Any, v: Vector) -> None:
    into[0], into[1], into[2] = v


@kernel
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def square(a: Vector) -> float:
    return dot(a, a)


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def unit(a: Vector) -> Vector:
    return scale(a, 1.0 / math.sqrt(max(square(a), 1e-24)))


@kernel
def rigid(rows: Any) -> Rigid:
    """A pose from its (4, 3) array."""
    return vector(rows[0]), vector(rows[1]), vector(rows[2]), vector(rows[3])


@kernel
def put_rigid(into: Any, pose: Rigid) -> None:
    for row in range(4):
        put(into[row], pose[row])


@kernel
def rotate(pose: Rigid, v: Vector) -> Vector:
    return dot(pose[0], v), dot(pose[1], v), dot(pose[2], v)


@kernel
def unrotate(pose: Rigid, v: Vector) -> Vector:
    return add(add(scale(pose[0], v[0]), scale(pose[1], v[1])), scale(pose[2], v[2]))


@kernel
def carry(pose: Rigid, point: Vector) -> Vector:
    return add(rotate(pose, point), pose[3])


@kernel
def compose(a: Rigid, b: Rigid) -> Rigid:
    """The pose that applies b, then a."""
    return unrotate(b, a[0]), unrotate(b, a[1]), unrotate(b, a[2]), carry(a, b[3])


@kernel
def invert(pose: Rigid) -> Rigid:
    x, y, z, shift = pose
    back = scale(unrotate(pose, shift), -1.0)
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]), back


@kernel
def twist(spin: Vector, shift: Vector, pivot: Vector) -> Rigid:
    """A small turn about a pivot, then a shift. It is exactly rigid for a spin of any size."""
    x, y, z = scale(spin, 0.5)  # the quaternion (x, y, z, 1), not yet of unit length
    s = 2.0 / (1.0 + x * x + y * y + z * z)
    turn = (
        (1.0 - s * (y * y + z * z), s * (x * y - z), s * (x * z + y)),
        (s * (x * y + z), 1.0 - s * (x * x + z * z), s * (y * z - x)),
        (s * (x * z - y), s * (y * z + x), 1.0 - s * (x * x + y * y)),
        ZERO,
    )
    return turn[0], turn[1], turn[2], add(shift, sub(pivot, rotate(turn, pivot)))


@kernel
def surface_frame(location: Vector, normal: Vector, angle: float) -> Rigid:
    """Carries points into a frame at a location, with z along its normal, turned about it."""
    u = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
    x = add(scale(u, math.cos(angle)), scale(cross(normal, u), math.sin(angle)))
    y = cross(normal, x)
    return x, y, normal, (-dot(x, location), -dot(y, location), -dot(normal, location))


@kernel
def travel(a: Rigid, b: Rigid, centre: Vector, radius: float) -> float:
    """About how far, squared, a body at `centre` in the poses' target frame lies between them."""
    shift = sub(unrotate(a, sub(centre, a[3])), unrotate(b, sub(centre, b[3])))
    turn = 3.0 - dot(a[0], b[0]) - dot(a[1], b[1]) - dot(a[2], b[2])  # the angle squared, if small
    return square(shift) + turn * radius * radius


@kernel
def facing(normal: Vector) -> int:
    """Which of +x, -x, +y, -y, +z and -z a normal is nearest to."""
    x, y, z = abs(normal[0]), abs(normal[1]), abs(normal[2])
    along_x, along_y, along_z = int(normal[0] < 0), 2 + (normal[1] < 0), 4 + (normal[2] < 0)
    return along_x if x >= max(y, z) else along_y if y >= z else along_z
