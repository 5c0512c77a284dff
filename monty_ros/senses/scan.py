"""Sensing a mesh by looking at it from all sides.

Only what a ray meets first is sensed, with its normal turned to the viewer. So winding does not
matter, faces hidden inside are never learned, and a single sheet has two sides.
"""

import math

import numpy as np

from monty_ros.cortex.colour import from_rgb
from monty_ros.cortex.jit import kernel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.vectors import Vector, cross, dot, put, scale, square, sub, unit, vector
from monty_ros.geometry import Array, look_at
from monty_ros.senses.mesh import Mesh

AXES = 16  # each is looked along from both ends
PERCEPTS = 80_000  # what a scan aims at, give or take a quarter
MAX_ACROSS = 2048  # pixels, which bounds memory where a mesh is mostly gaps
MAX_LAYERS = 2000  # surface drawn for each part that is seen, which bounds time

HIT = np.dtype(
    [("face", "i8"), ("barycentric", "f4", 3), ("location", "f4", 3), ("normal", "f4", 3)]
)


def scan(mesh: Mesh) -> Percepts:
    """Noiseless percepts of all that can be seen of a mesh, in its own frame."""
    # On average a closed surface shows a quarter of its area, at each end of an axis.
    pixel = math.sqrt(AXES * _area(mesh.vertices, mesh.faces) / 2 / PERCEPTS)
    across = float(np.linalg.norm([np.ptp(axis) for axis in mesh.vertices.T]))
    finest = max(across / MAX_ACROSS, pixel / math.sqrt(MAX_LAYERS))
    pixel = max(pixel, finest)
    hits = _look_around(mesh, pixel)
    if abs(len(hits) / PERCEPTS - 1) > 0.25:  # a sheet shows more than that, and a hollow less
        hits = _look_around(mesh, max(pixel * math.sqrt(len(hits) / PERCEPTS), finest))
    return Percepts.at(
        hits["location"],
        hits["normal"],
        colour=from_rgb(mesh.rgb(hits["face"], hits["barycentric"])),
        location_noise=0,
        normal_noise=0,
        colour_noise=0,
    )


def _look_around(mesh: Mesh, pixel: float) -> Array:
    views = [look(mesh.vertices, mesh.faces, rotation, pixel) for rotation in _ROTATIONS]
    return np.concatenate([hits.view(np.uint8) for hits in views]).view(HIT)  # a plain copy


def _rotation(axis: int) -> Array:
    """The optical frame of one axis of a Fibonacci spiral over the upper hemisphere."""
    z, angle = (axis + 0.5) / AXES, (axis + 0.5) * math.pi * (3 - math.sqrt(5))
    radius = math.sqrt(1 - z * z)
    return look_at((radius * math.cos(angle), radius * math.sin(angle), z), (0, 0, 0))[
        :3, :3
    ].copy()


_ROTATIONS = [_rotation(axis) for axis in range(AXES)]


@kernel
def look(vertices: Array, faces: Array, rotation: Array, pixel: float) -> Array:
    """The first and last hit of each of a grid of parallel rays, along a frame's z axis."""
    image = np.empty((3, len(vertices)))  # column, row and depth, in pixels
    for k in range(3):
        axis = scale(vector(rotation[:, k]), 1 / pixel)
        for i in range(len(vertices)):
            image[k, i] = dot(axis, vector(vertices[i]))
        image[k] -= image[k].min() + 0.5  # rays pass through whole columns and rows
    seen = _rasterise(image, faces)
    hits = np.empty(np.count_nonzero(seen >= 0), HIT)
    count = 0
    for (row, column, end), face in np.ndenumerate(seen):
        if face < 0:
            continue
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        ray = float(column), float(row), 0.0
        a, b = sub(vector(image[:, i]), ray), sub(vector(image[:, j]), ray)
        c = sub(vector(image[:, k]), ray)
        shares = cross(b, c)[2], cross(c, a)[2], cross(a, b)[2]
        winding = shares[0] + shares[1] + shares[2]  # positive if the normal is along the ray
        u, v, w = scale(shares, 1 / winding)
        hit = hits[count]
        count += 1
        hit.face = face
        put(hit.barycentric, (u, v, w))
        for n in range(3):
            hit.location[n] = u * vertices[i, n] + v * vertices[j, n] + w * vertices[k, n]
        side = 1.0 if (winding > 0) == (end == 1) else -1.0
        put(hit.normal, unit(scale(_normal(vertices, faces[face]), side / pixel**2)))
    return hits


@kernel
def _rasterise(image: Array, faces: Array) -> Array:
    """(H, W, 2): the nearest and the farthest face on each ray, or -1."""
    shape = int(image[1].max()) + 2, int(image[0].max()) + 2, 2
    seen, depth = np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32)
    for face in range(len(faces)):
        a, b = vector(image[:, faces[face, 0]]), vector(image[:, faces[face, 1]])
        c = vector(image[:, faces[face, 2]])
        first, last = math.ceil(min(a[1], b[1], c[1])), math.ceil(max(a[1], b[1], c[1]))
        x, y, z = cross(sub(b, a), sub(c, a))
        if first == last or abs(z) < 1e-9:  # between two rows, or edge on
            continue
        a, b = (a, b) if a[1] <= b[1] else (b, a)
        b, c = (b, c) if b[1] <= c[1] else (c, b)
        a, b = (a, b) if a[1] <= b[1] else (b, a)
        for row in range(first, last):
            one = _crossing(a, c, row)
            other = _crossing(a, b, row) if row < b[1] else _crossing(b, c, row)
            for column in range(math.ceil(min(one, other)), math.ceil(max(one, other))):
                distance = a[2] - (x * (column - a[0]) + y * (row - a[1])) / z
                if distance < depth[row, column, 0]:
                    depth[row, column, 0], seen[row, column, 0] = distance, face
                if -distance < depth[row, column, 1]:
                    depth[row, column, 1], seen[row, column, 1] = -distance, face
    return seen


@kernel
def _crossing(top: Vector, bottom: Vector, row: int) -> float:
    """The column at which an edge crosses a row."""
    return top[0] + (row - top[1]) / (bottom[1] - top[1]) * (bottom[0] - top[0])


@kernel
def _normal(vertices: Array, face: Array) -> Vector:
    """Its length is twice the face's area."""
    a = vector(vertices[face[0]])
    return cross(sub(vector(vertices[face[1]]), a), sub(vector(vertices[face[2]]), a))


@kernel
def _area(vertices: Array, faces: Array) -> float:
    area = 0.0
    for face in faces:
        area += math.sqrt(square(_normal(vertices, face))) / 2
    return area
