"""Surfaces to model objects with. Each is a grid of points, over which a picture is stretched.

A grid's rows run up the picture and its columns to the right, as seen from outside the surface.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from monty_ros.bodies.twin.pictures import SIZE, Canvas
from monty_ros.geometry import Array, unit


class Part(NamedTuple):
    grid: Array  # (rows, columns, 3), millimetres
    picture: Canvas

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Part":
        return Part(self.grid + np.array([x, y, z]), self.picture)


def smooth(corners: ArrayLike, rounds: int = 3) -> Array:
    """A curve between the same ends as a polyline, by Chaikin's corner cutting."""
    line = np.asarray(corners, float)
    for _ in range(rounds):
        cuts = np.stack([3 * line[:-1] + line[1:], line[:-1] + 3 * line[1:]], 1) / 4
        line = np.vstack([line[0], *cuts, line[-1]])
    return line


def lathe(profile: ArrayLike, picture: Canvas) -> Part:
    """Spin (radius, height) points about z. They run up the outside, then down any inside."""
    radius, height = np.asarray(profile, float).T[..., None]
    angle = np.linspace(0, 2 * np.pi, 65)
    xyz = np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height)
    return Part(np.stack(xyz, -1), picture)


def tube(spine: ArrayLike, picture: Canvas, sides: int = 20) -> Part:
    """A closed tube along (x, z, radius) points in the plane y = 0."""
    x, z, radius = np.asarray(spine, float).T
    centre = np.column_stack([x, np.zeros_like(x), z])
    across = np.cross((0, 1, 0), unit(np.gradient(centre, axis=0)))[:, None]
    angle = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    ring = across * np.cos(angle) + np.sin(angle) * (0, 1, 0)
    rings = centre[:, None] + radius[:, None, None] * ring
    caps = np.repeat(centre[[0, -1], None], sides + 1, axis=1)
    return Part(np.concatenate([caps[:1], rings, caps[1:]]), picture)


def box(size: ArrayLike, pictures: Sequence[Canvas]) -> list[Part]:
    """A box standing on the origin. Its pictures face -x, +x, -y, +y, -z and +z."""
    x, y, z = np.eye(3)
    axes = [(-y, z), (y, z), (x, z), (-x, z), (y, x), (-y, x)]  # each face's right and up
    parts = []
    for (right, up), picture in zip(axes, pictures, strict=True):
        corners = np.array([[-right - up, right - up], [up - right, up + right]])
        parts.append(Part((corners + np.cross(right, up) + z) / 2 * size, picture))
    return parts


def triangulate(parts: Sequence[Part]) -> tuple[Array, Array, Array, Array]:
    """Vertices in metres, faces, texture coordinates, and one texture with every picture."""
    pictures = list(dict.fromkeys(part.picture for part in parts))
    margin = 4  # margins keep neighbours' colours from bleeding
    edges = ((margin, margin), (margin, margin), (0, 0))
    texture = np.hstack([np.pad(picture.pixels, edges, "edge") for picture in pictures])
    vertices, faces, uv, count = [], [], [], 0
    for grid, picture in parts:
        index = count + np.arange(grid[..., 0].size).reshape(grid.shape[:2])
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
        faces.append(np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))
        vertices.append(grid.reshape(-1, 3) / 1000)
        along = np.linalg.norm(np.diff(grid, axis=0, prepend=grid[:1]), axis=2).mean(1).cumsum()
        u, v = np.meshgrid(np.linspace(0, SIZE, grid.shape[1]), SIZE * along / along[-1])
        u += pictures.index(picture) * len(texture)
        uv.append((np.column_stack([u.ravel(), v.ravel()]) + margin) / texture.shape[1::-1])
        count += index.size
    points, triangles = np.vstack(vertices), np.vstack(faces)
    sides = np.diff(points[triangles], axis=1)
    has_area = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) > 1e-12
    return points, triangles[has_area], np.vstack(uv), texture
