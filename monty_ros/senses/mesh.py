"""A triangle mesh and its colours, as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monty_ros.geometry import Array


class Paint(NamedTuple):
    """The colour of a run of faces, given at their corners."""

    first_face: int
    corners: Array  # (F, 3, 3) RGB, 0 to 255; or, with a texture, (F, 3, 2) coordinates in it
    texture: Array | None = None  # (H, W, 3) uint8; it repeats, and (0, 0) is its bottom left

    def rgb(self, face: Array, barycentric: Array) -> Array:
        corners = self.corners.take(face - self.first_face, axis=0)
        blend: Array = np.einsum("nc,nck->nk", barycentric, corners)
        if self.texture is None:
            return blend
        height, width, _ = self.texture.shape
        column = np.floor(blend[:, 0] * width).astype(int) % width
        row = np.floor((1 - blend[:, 1]) * height).astype(int) % height
        return np.asarray(self.texture.reshape(-1, 3).take(row * width + column, axis=0))


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (V, 3) float64, metres
    faces: Array  # (F, 3) int64, in either winding
    paints: tuple[Paint, ...] = ()  # none if the mesh has no colour

    def rgb(self, face: Array, barycentric: Array) -> Array:
        """(N, 3) colours, 0 to 255, at (N, 3) places on (N,) faces. NaN where there is no paint."""
        rgb = np.full((len(face), 3), np.nan, np.float32)
        for paint in self.paints:
            (on,) = np.nonzero(
                (face >= paint.first_face) & (face < paint.first_face + len(paint.corners))
            )
            rgb[on] = paint.rgb(face[on], barycentric.take(on, axis=0))
        return rgb
