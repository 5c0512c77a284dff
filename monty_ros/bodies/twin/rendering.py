"""Triangles to images.

PyBullet's own CPU renderer is several times slower, draws no vertex colours and gives no normals.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.geometry import Array, invert
from monty_ros.readings import Intrinsics

NEAR = 0.001  # metres


class Skin(NamedTuple):
    """Triangles to draw. Their colour is that of their corners times that of the texture."""

    triangles: Array  # (F, 3, 3) float32, metres
    colours: Array  # (F, 3, 3) float32, RGB from 0 to 1
    uv: Array  # (F, 3, 2) float32, from the bottom left; the texture repeats
    texture: Array  # (H, W, 3) uint8

    @classmethod
    def of(
        cls,
        triangles: Array,
        colours: Array | float = 1.0,
        uv: Array | float = 0.0,
        texture: Array | None = None,
    ) -> "Skin":
        count = len(triangles)
        return cls(
            np.array(triangles, np.float32, order="C"),
            np.full((count, 3, 3), colours, np.float32),
            np.full((count, 3, 2), uv, np.float32),
            np.full((1, 1, 3), 255, np.uint8) if texture is None else np.array(texture, order="C"),
        )


class Image(NamedTuple):
    """What an ideal camera finds along the ray through each pixel's centre."""

    depth: Array  # (H, W) metres along z; 0 where there is nothing
    albedo: Array  # (H, W, 3) RGB from 0 to 1, unlit
    normal: Array  # (H, W, 3) in the optical frame, facing the camera
    owner: Array  # (H, W) which skin, counting from 0; -1 where there is nothing


def render(
    skins: Iterable[tuple[Skin, Array]], pose: Array, intrinsics: Intrinsics, shape: tuple[int, int]
) -> Image:
    """Draw skins, each at its pose, as seen from an optical frame at `pose`."""
    depth, owner = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
    albedo, normal = np.zeros((2, *shape, 3), np.float32)
    image, into_camera = Image(depth, albedo, normal, owner), invert(pose)
    for number, (skin, place) in enumerate(skins):
        _draw(image, skin, number, into_camera @ place, np.array(intrinsics, float))
    return image


def rays(intrinsics: Intrinsics, shape: tuple[int, ...]) -> Array:
    """(H, W, 3): the point at a depth of 1 in each pixel."""
    fx, fy, cx, cy = intrinsics
    row, column = np.indices(shape)
    return np.dstack([(column - cx) / fx, (row - cy) / fy, np.ones(shape)]).astype(np.float32)


@kernel
def _draw(image: Image, skin: Skin, number: int, pose: Array, intrinsics: Array) -> None:
    """Rasterise in homogeneous coordinates, which needs no clipping of huge or near triangles.

    A ray's dot product with each plane through the camera and one edge is the weight of the
    opposite corner, up to a common scale.
    """
    depth, albedo, normal, owner = image
    triangles, colours, uv, texture = skin
    fx, fy, cx, cy = intrinsics
    rows, columns = depth.shape
    p, planes = np.empty((3, 3)), np.empty((3, 3))
    for f in range(len(triangles)):
        left, right, top, bottom, ahead = 1e9, -1e9, 1e9, -1e9, 0
        for i in range(3):
            x, y, z = triangles[f, i, 0], triangles[f, i, 1], triangles[f, i, 2]
            for k in range(3):
                p[i, k] = pose[k, 0] * x + pose[k, 1] * y + pose[k, 2] * z + pose[k, 3]
            if p[i, 2] > NEAR:
                x, y = fx * p[i, 0] / p[i, 2] + cx, fy * p[i, 1] / p[i, 2] + cy
                left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
                ahead += 1
        if 0 < ahead < 3:
            left, right, top, bottom = 0, columns, 0, rows
        for i in range(3):
            a, b = (i + 1) % 3, (i + 2) % 3
            for k in range(3):
                m, n = (k + 1) % 3, (k + 2) % 3
                planes[i, k] = p[a, m] * p[b, n] - p[a, n] * p[b, m]
        volume = planes[0, 0] * p[0, 0] + planes[0, 1] * p[0, 1] + planes[0, 2] * p[0, 2]
        nx = planes[0, 0] + planes[1, 0] + planes[2, 0]
        ny = planes[0, 1] + planes[1, 1] + planes[2, 1]
        nz = planes[0, 2] + planes[1, 2] + planes[2, 2]
        facing = -math.copysign(1, volume) / math.sqrt(nx * nx + ny * ny + nz * nz)
        for row in range(max(math.ceil(top), 0), min(math.floor(bottom) + 1, rows)):
            for column in range(max(math.ceil(left), 0), min(math.floor(right) + 1, columns)):
                x, y = (column - cx) / fx, (row - cy) / fy
                scale = 1 / (nx * x + ny * y + nz)
                z = volume * scale
                if not NEAR < z < math.inf or 0 < depth[row, column] <= z:
                    continue
                s = (planes[0, 0] * x + planes[0, 1] * y + planes[0, 2]) * scale
                t = (planes[1, 0] * x + planes[1, 1] * y + planes[1, 2]) * scale
                r = 1 - s - t
                if min(r, s, t) < -1e-7:
                    continue
                u = s * uv[f, 0, 0] + t * uv[f, 1, 0] + r * uv[f, 2, 0]
                v = s * uv[f, 0, 1] + t * uv[f, 1, 1] + r * uv[f, 2, 1]
                down = int((math.ceil(v) - v) * (texture.shape[0] - 1e-6))
                across = int((u - math.floor(u)) * (texture.shape[1] - 1e-6))
                depth[row, column], owner[row, column] = z, number
                for k in range(3):
                    tint = s * colours[f, 0, k] + t * colours[f, 1, k] + r * colours[f, 2, k]
                    albedo[row, column, k] = tint * texture[down, across, k] / 255
                    normal[row, column, k] = (nx, ny, nz)[k] * facing
