"""Percepts: features at locations, the one message between sensor and learning modules."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# An absent feature is NaN. Every noise is one standard deviation.
PERCEPT = np.dtype(
    [
        ("location", "f4", 3),  # metres, in the fixed frame
        ("normal", "f4", 3),  # unit length, out of the surface
        ("colour", "f4", 3),  # see colour.py
        ("curvature", "f4", 2),  # 1/m, convex negative
        ("stiffness", "f4"),  # N/m
        ("location_noise", "f4"),  # metres
        ("normal_noise", "f4"),  # radians
        ("colour_noise", "f4", 3),  # saturation, hue (radians), lightness
        ("weight", "f4"),  # 1 if independent; less where neighbours share their errors
    ]
)


class EmptySpace(NamedTuple):
    """What a camera saw through: along each pixel's ray, nothing lies nearer than `depth`."""

    depth: Array  # (H, W) float32, metres along z; 0 where the camera read nothing
    own: Array  # (H, W) bool: pixels of the surface that the percepts came from
    intrinsics: Array  # fx, fy, cx, cy of these images
    pose: Array  # carries the optical frame into the fixed frame
    pixel_weight: float  # independent percepts that one pixel is worth


@dataclass(frozen=True, eq=False)
class Percepts:
    """A batch of percepts of one object, from one sensor."""

    surface: Array = field(default_factory=lambda: np.empty(0, PERCEPT))
    empty: EmptySpace | None = None
    light_noise: float = 0.0  # how far the light may differ from when a model was learned, 0 to 1

    @classmethod
    def at(cls, location: ArrayLike, normal: ArrayLike, **features: ArrayLike) -> "Percepts":
        """Percepts from (N, 3) locations and normals, and any other fields of `PERCEPT`."""
        surface = np.empty(np.shape(location)[0], PERCEPT)
        for name, values in (_DEFAULTS | features).items():
            surface[name] = values
        surface["location"] = location
        surface["normal"] = normal / np.linalg.norm(normal, axis=1, keepdims=True)
        return cls(surface)

    def __len__(self) -> int:
        return len(self.surface)

    def __getitem__(self, which: slice | Array) -> "Percepts":
        return Percepts(self.surface[which], self.empty, self.light_noise)


_DEFAULTS: dict[str, ArrayLike] = {
    "colour": np.nan,
    "curvature": np.nan,
    "stiffness": np.nan,
    "location_noise": 0.002,
    "normal_noise": 0.05,
    "colour_noise": 0.1,
    "weight": 1.0,
}
