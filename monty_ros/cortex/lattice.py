"""A whole view as percepts on a regular lattice, any of which may be taken for one object."""

import math

import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.trail import MAX_IN_VIEW
from monty_ros.cortex.vectors import as_rows, carry, rigid, vector

WORTH = 40.0  # independent percepts in one view of an object, at most
BEHIND = 0.005  # metres
HOLE = 0.3  # what a place with no depth counts for, in an outline
CLEAR_HOLES = 0.25  # the share of them that are taken to be behind it


class Lattice:
    """It is made of one percept for each cell of their empty space that shows no support.

    Some of its percepts are named by their numbers, as `members`.
    """

    def __init__(self, percepts: Percepts) -> None:
        assert percepts.empty is not None
        self.surface, self.empty = percepts.surface, percepts.empty
        self._light = percepts.light_noise
        self._into_camera = np.linalg.inv(self.empty.pose)
        cells, self.depth = self.project(self.surface["location"])
        self.cells = cells.clip(0, np.subtract(self.empty.depth.shape, 1))
        self.numbers = np.full(self.empty.depth.shape, -1, np.int32)  # of the percept in each cell
        self.numbers[self.cells[:, 0], self.cells[:, 1]] = np.arange(len(self))
        # Metres between neighbours that face the camera.
        self.pitch = self.depth / self.empty.intrinsics[0]

    def __len__(self) -> int:
        return len(self.surface)

    def project(self, locations: Array) -> tuple[Array, Array]:
        """The row and column, and the depth, of each location in the fixed frame."""
        return _project(locations.copy(), as_rows(self._into_camera), self.empty.intrinsics)

    def worth(self, members: Array) -> float:
        return min(len(members) * self.empty.worth / self.empty.pixels, WORTH)

    def size(self, members: Array) -> float:
        """Across their box, in metres."""
        return math.hypot(
            *np.ptp(self.surface["location"][members[:: 1 + len(members) // 200]], axis=0)
        )

    def percepts(
        self, members: Array, count: int = MAX_IN_VIEW, own: Array | None = None
    ) -> Percepts:
        """An even sample of some members, as one object's. More of the view may be its `own`."""
        depth = _owned(self.empty.depth, self.cells, members if own is None else own)
        empty = self.empty._replace(depth=depth, pixels=len(members), worth=self.worth(members))
        return Percepts(self.surface[spread(members, count)], empty=empty, light_noise=self._light)

    def outline(self, members: Array) -> float:
        """The share of what lies around some members that is their support, or is behind them."""
        return _outline(self.empty.depth, self.cells, self.depth, members)


def spread(members: Array, count: int, first: int = 0) -> Array:
    """Up to `count` of them. Steps of the golden ratio make no pattern, and any run is even."""
    if count >= len(members):
        return members
    spots = (0.5 + np.arange(first, first + count) * (5**0.5 - 1) / 2) % 1
    return members[(spots * len(members)).astype(int)]


@kernel
def _project(locations: Array, into_camera: Array, intrinsics: Array) -> tuple[Array, Array]:
    cells, depth = np.empty((len(locations), 2), np.int64), np.empty(len(locations))
    (fx, fy, cx, cy), pose = intrinsics, rigid(into_camera)
    for i in range(len(locations)):
        x, y, z = carry(pose, vector(locations[i]))
        depth[i] = z = max(z, 1e-3)
        cells[i, 0], cells[i, 1] = round(fy * y / z + cy), round(fx * x / z + cx)
    return cells, depth


@kernel
def _owned(depth: Array, cells: Array, members: Array) -> Array:
    owned = depth.copy()
    rows, columns = depth.shape
    for i in members:
        for v in range(max(cells[i, 0] - 1, 0), min(cells[i, 0] + 2, rows)):
            for u in range(max(cells[i, 1] - 1, 0), min(cells[i, 1] + 2, columns)):
                owned[v, u] = -max(depth[v, u], 1e-6)
    return owned


@kernel
def _outline(clearance: Array, cells: Array, depth: Array, members: Array) -> float:
    rows, columns = clearance.shape
    within = np.zeros(clearance.shape, np.bool_)
    for i in members:
        within[cells[i, 0], cells[i, 1]] = True
    reach = max(columns // 48, 3)  # past the shadow that a depth camera leaves at an edge
    around, clear = 1e-9, 0.0
    for i in members[:: 1 + len(members) // 400]:
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            v, u = cells[i, 0] + reach * down, cells[i, 1] + reach * right
            if not (0 <= v < rows and 0 <= u < columns):
                around += 1
            elif not within[v, u]:
                read = clearance[v, u] > 0
                around += 1 if read else HOLE
                clear += clearance[v, u] > depth[i] + BEHIND if read else HOLE * CLEAR_HOLES
    return clear / around
