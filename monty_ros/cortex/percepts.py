"""Percepts: features at locations, the one message between sensor and learning modules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monty_ros.cortex.timbre import SOUND_SIZE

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

KNOCK = np.dtype(
    [
        ("location", "f4", 3),  # of the tap; NaN for a sound alone
        ("sound", "f4", SOUND_SIZE),  # see timbre.py
    ]
)
PATH = np.dtype(
    [
        ("ends", "f4", (2, 3)),  # of a line that a round fingertip moved along, and met nothing
        ("radius", "f4"),
        ("support", "f4"),  # the height (z) of the table or floor that the object rests on
    ]
)
_NO_SURFACE, _NO_KNOCKS, _NO_PATHS = (np.empty(0, dtype) for dtype in (PERCEPT, KNOCK, PATH))


class EmptySpace(NamedTuple):
    """What a camera saw through: along each pixel's ray, nothing lies nearer than its depth."""

    depth: Array  # (H, W) metres along z; 0 if unread, and negated on the percepts' own surface
    intrinsics: Array  # fx, fy, cx, cy of that image
    pose: Array  # carries the optical frame into the fixed frame
    pixels: float  # that the surface covers
    worth: float  # independent percepts that this view of it can give


@dataclass(frozen=True, eq=False)
class Percepts:
    """A batch of percepts of one object, from one sensor."""

    surface: Array = field(default_factory=lambda: _NO_SURFACE)
    knocks: Array = field(default_factory=lambda: _NO_KNOCKS)
    empty: EmptySpace | None = None
    paths: Array = field(default_factory=lambda: _NO_PATHS)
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

    @classmethod
    def of_sounds(cls, sounds: Array, location: ArrayLike = np.nan) -> "Percepts":
        knocks = np.empty(len(sounds), KNOCK)
        knocks["location"], knocks["sound"] = location, sounds
        return cls(knocks=knocks)

    @classmethod
    def of_path(cls, ends: Array, radius: float, support: float) -> "Percepts":
        return cls(paths=np.array([(ends, radius, support)], PATH))

    @classmethod
    def join(cls, batches: Sequence["Percepts"]) -> "Percepts":
        """All their surface and knocks, as a model is learned from. Empty space is left out."""
        surface = np.concatenate([_NO_SURFACE, *(batch.surface for batch in batches)])
        return cls(surface, np.concatenate([_NO_KNOCKS, *(batch.knocks for batch in batches)]))

    def __len__(self) -> int:
        return len(self.surface) + len(self.knocks)

    def __getitem__(self, which: slice | Array) -> "Percepts":
        """Some of the surface percepts, with no knocks or paths."""
        return Percepts(self.surface[which], _NO_KNOCKS, self.empty, _NO_PATHS, self.light_noise)

    def share(self, which: int, among: int) -> "Percepts":
        """One of several even shares."""
        return replace(self, surface=self.surface[which::among], knocks=self.knocks[which::among])

    def moved(self, pose: Array) -> "Percepts":
        """The surface and knocks, in the frame that a pose carries them into."""
        turn, surface, knocks = pose[:3, :3].T, self.surface.copy(), self.knocks.copy()
        for batch in (surface, knocks):
            batch["location"] = batch["location"] @ turn + pose[:3, 3]
        surface["normal"] = surface["normal"] @ turn
        return Percepts(surface, knocks)


_DEFAULTS: dict[str, ArrayLike] = {
    "colour": np.nan,
    "curvature": np.nan,
    "stiffness": np.nan,
    "location_noise": 0.002,
    "normal_noise": 0.05,
    "colour_noise": 0.1,
    "weight": 1.0,
}
