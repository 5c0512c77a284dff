"""Triangles to images.

PyBullet's own CPU renderer is several times slower, draws no vertex colours and gives no normals.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.vectors import Rigid, Vector, add, as_rows, carry, cross, dot, rigid, scale
from monty_ros.geometry import Array, invert
from monty_ros.motor.spans import narrow
from monty_ros.readings import Intrinsics

NEAR = 0.001  # metres
SEAM = 1e-9  # radians by which triangles overlap, so that rounding leaves no crack between them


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
    lens = tuple(map(float, intrinsics))
    for number, (skin, place) in enumerate(skins):
        _draw(image, skin, number, rigid(as_rows(into_camera @ place)), lens)
    return image


def rays(intrinsics: Intrinsics, shape: tuple[int, ...]) -> Array:
    """(H, W, 3): the point at a depth of 1 in each pixel."""
    fx, fy, cx, cy = intrinsics
    row, column = np.indices(shape)
    return np.dstack([(column - cx) / fx, (row - cy) / fy, np.ones(shape)]).astype(np.float32)


@kernel
def _draw(image: Image, skin: Skin, number: int, pose: Rigid, lens: tuple[float, ...]) -> None:
    """Rasterise in homogeneous coordinates, which needs no clipping of huge or near triangles.

    A ray's dot product with each plane through the camera and one edge is the weight of the
    opposite corner, up to a common scale.
    """
    depth, albedo, normal, owner = image
    triangles, colours, uv, texture = skin
    fx, fy, cx, cy = lens
    rows, columns = depth.shape
    high, wide = texture.shape[0] - 1e-6, texture.shape[1] - 1e-6
    for f in range(len(triangles)):
        a = carry(pose, _corner(triangles, f, 0))
        b = carry(pose, _corner(triangles, f, 1))
        c = carry(pose, _corner(triangles, f, 2))
        if max(a[2], b[2], c[2]) <= NEAR:
            continue
        left, right, top, bottom = 0, columns - 1, 0, rows - 1
        if min(a[2], b[2], c[2]) > NEAR:
            left, right = _pixels(a[0] / a[2], b[0] / b[2], c[0] / c[2], fx, cx, columns)
            top, bottom = _pixels(a[1] / a[2], b[1] / b[2], c[1] / c[2], fy, cy, rows)
            if left > right or top > bottom:
                continue
        side = math.copysign(1, dot(cross(b, c), a))  # so that weights are positive inside
        one, two, three = (
            scale(cross(b, c), side),
            scale(cross(c, a), side),
            scale(cross(a, b), side),
        )
        volume, away = dot(one, a), add(add(one, two), three)
        facing = scale(away, -1 / math.sqrt(dot(away, away)))
        for row in range(top, bottom + 1):
            y, span = (row - cy) / fy, ((left - cx) / fx, (right - cx) / fx)
            span = narrow(one[1] * y + one[2], one[0], span)
            span = narrow(two[1] * y + two[2], two[0], span)
            low, up = narrow(three[1] * y + three[2], three[0], span)
            if not low <= up + SEAM:
                continue
            first, last = _pixels(low - SEAM, up + SEAM, up, fx, cx, columns)
            for column in range(first, last + 1):
                ray = (column - cx) / fx, y, 1.0
                share = 1 / dot(away, ray)
                z = volume * share
                if not NEAR < z < math.inf or 0 < depth[row, column] <= z:
                    continue
                s, t = dot(one, ray) * share, dot(two, ray) * share
                r = 1 - s - t
                if min(r, s, t) < -1e-4:  # an edge-on sliver, met only within the seam
                    continue
                u = s * uv[f, 0, 0] + t * uv[f, 1, 0] + r * uv[f, 2, 0]
                v = s * uv[f, 0, 1] + t * uv[f, 1, 1] + r * uv[f, 2, 1]
                down, across = int((np.ceil(v) - v) * high), int((u - np.floor(u)) * wide)
                depth[row, column], owner[row, column] = z, number
                for k in range(3):
                    tint = s * colours[f, 0, k] + t * colours[f, 1, k] + r * colours[f, 2, k]
                    albedo[row, column, k] = tint * texture[down, across, k] / 255
                    normal[row, column, k] = facing[k]


@inline
def _corner(triangles: Array, f: int, i: int) -> Vector:
    return (
        np.float64(triangles[f, i, 0]),
        np.float64(triangles[f, i, 1]),
        np.float64(triangles[f, i, 2]),
    )


@inline
def _pixels(a: float, b: float, c: float, focal: float, centre: float, n: int) -> tuple[int, int]:
    """The first and last of `n` pixels whose rays have a slope between the three given."""
    low, high = focal * min(a, b, c) + centre, focal * max(a, b, c) + centre
    return max(math.ceil(low), 0), min(math.floor(high), n - 1)
