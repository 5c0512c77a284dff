"""A learning module's trail: the percepts that it has had of the present object."""

from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import lean
from monty_ros.cortex.percepts import PATH, PERCEPT, Array, EmptySpace, Percepts
from monty_ros.cortex.vectors import as_rows, square, vector

VIEW = np.dtype(
    [
        ("pose", "f8", (4, 3)),  # carries the fixed frame into the optical frame
        ("intrinsics", "f8", 4),
        ("first_pixel", "i8"),
        ("height", "i8"),
        ("width", "i8"),
        ("worth", "f8"),  # in independent percepts
        ("pixels", "f8"),  # that the sensed surface covers
    ]
)

# Past these, the oldest are forgotten.
MAX_LOOSE = 512  # percepts that came with no view
MAX_PATHS = 64
MAX_VIEWS = 4
MAX_IN_VIEW = 256

FLAT = 0.98  # the squared length of the mean normal
SAME_VIEW = 0.02  # metres, and radians


class Sensed(NamedTuple):
    """A trail as kernels read it."""

    percepts: Array  # PERCEPT
    weight: float  # of them all
    views: Array  # VIEW
    depth: Array  # the views' `EmptySpace.depth`, end to end
    paths: Array  # PATH
    light_noise: float


class Look(NamedTuple):
    surface: Array
    empty: EmptySpace


class Trail:
    def __init__(self) -> None:
        self._loose = np.empty(MAX_LOOSE, PERCEPT)
        self._count = 0
        self._looks: list[Look] = []
        nothing = np.empty(0, VIEW), np.empty(0, np.float32), np.empty(0, PATH)
        self.sensed = Sensed(self._loose[:0], 0.0, *nothing, 0.0)

    def __len__(self) -> int:
        return len(self.sensed.percepts)

    @property
    def seen_weight(self) -> float:
        return sum(look.empty.worth for look in self._looks)

    @property
    def is_flat(self) -> bool:
        """One flat face, with no outline seen, could be that of anything."""
        normals = self.sensed.percepts["normal"]
        return not self._looks and bool(np.square(normals.mean(0)).sum() > FLAT)

    @property
    def unlit(self) -> Sensed:
        """With no colour."""
        percepts = self.sensed.percepts.copy()
        percepts["colour"] = np.nan
        return self.sensed._replace(percepts=percepts)

    def add(self, percepts: Percepts) -> None:
        _, _, views, depth, paths, light_noise = self.sensed
        if len(percepts.paths):
            paths = np.concatenate([paths, percepts.paths])[-MAX_PATHS:]
        if percepts.empty is None:
            self._add_loose(percepts.surface)
        else:
            self._add_look(percepts.surface, percepts.empty)
            views, depth = _pack([look.empty for look in self._looks])
        kept = self._loose[: self._count]
        if self._looks:
            kept = np.concatenate([kept, *(look.surface for look in self._looks)])
        light_noise = max(light_noise, percepts.light_noise)
        self.sensed = Sensed(kept, _total_weight(kept), views, depth, paths, light_noise)

    def _add_loose(self, surface: Array) -> None:
        half = MAX_LOOSE // 2
        if len(surface) > 1 and (weight := _total_weight(surface)) < 1.01:  # one touch
            location = np.average(surface["location"], 0, surface["weight"])
            surface = surface[:1].copy()
            surface["location"], surface["weight"] = location, weight
        if len(surface) > half:
            surface = surface[:: -(-len(surface) // half)]
        if self._count + len(surface) > MAX_LOOSE:
            self._loose[:half] = self._loose[self._count - half : self._count]
            self._count = half
        self._count += _copy_sound(surface, self._loose[self._count :])

    def _add_look(self, surface: Array, empty: EmptySpace) -> None:
        """A camera repeats its errors, so looks from one place share the weight of one view."""
        elsewhere = []
        for look in self._looks:
            if np.abs(look.empty.pose - empty.pose).max() < SAME_VIEW:
                surface = np.concatenate([surface, look.surface])
            else:
                elsewhere.append(look)
        kept = np.empty(min(len(surface), MAX_IN_VIEW), PERCEPT)
        surface = kept[: _copy_sound(surface[:MAX_IN_VIEW], kept)]
        # Empty space counts only as much as the surface does, or it would drown a few patches.
        worth = min(empty.worth, len(surface))
        surface["weight"] = worth / max(len(surface), 1)
        self._looks = [*elsewhere, Look(surface, empty._replace(worth=worth))][-MAX_VIEWS:]


def _pack(spaces: list[EmptySpace]) -> tuple[Array, Array]:
    views, first = np.empty(len(spaces), VIEW), 0
    for i, space in enumerate(spaces):
        pose = as_rows(np.linalg.inv(space.pose))
        views[i] = pose, space.intrinsics, first, *space.depth.shape, space.worth, space.pixels
        first += space.depth.size
    return views, np.concatenate([space.depth.ravel() for space in spaces], dtype=np.float32)


@lean
def _copy_sound(percepts: Array, into: Array) -> int:
    """Kernels trust a trail: copy only those with a place and a normal, and never no noise."""
    count = 0
    for percept in percepts:
        if (
            square(vector(percept.location)) < 1e12
            and abs(square(vector(percept.normal)) - 1) < 1e-3
        ):
            into[count] = percept
            kept = into[count]
            kept.location_noise = max(kept.location_noise, 0.0002)
            kept.normal_noise = max(kept.normal_noise, 0.02)
            for k in range(3):
                kept.colour_noise[k] = max(kept.colour_noise[k], 0.02)
            count += 1
    return count


@lean
def _total_weight(percepts: Array) -> float:
    total = 0.0
    for percept in percepts:
        total += percept.weight
    return total
