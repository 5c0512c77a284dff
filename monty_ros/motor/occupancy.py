"""The map of what has been seen: voxels in the fixed frame, above a level floor."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.vectors import Rigid, Vector, as_rows, carry, invert, rigid, rotate, vector
from monty_ros.geometry import Array, transform
from monty_ros.motor.spans import narrow
from monty_ros.readings import CameraReading

# Space may be solid if it is over a surface that runs out of view, or hidden just behind one.
UNKNOWN, CLEAR, OVER, HIDDEN, OCCUPIED, FELT = range(6)
SHADOW = 0.15  # metres behind a surface that count as hidden
SIGHT = 2.5  # metres; a depth camera is too noisy beyond
RECALL = 120.0  # seconds for which a touch marks the map: in the dark, nothing else would clear it


class Grid(NamedTuple):
    voxels: Array  # (X, Y, Z) uint8
    floor: Array  # (X, Y) uint8: clear where the floor was seen, and nothing above it
    corner: Vector  # of the first voxel, on the floor
    size: float  # metres a voxel


class Mark(NamedTuple):
    """A voxel that was felt, and not seen, to be solid."""

    stamp: float
    under: int  # the state that it goes back to


Marks = dict[tuple[int, int, int], Mark]  # by cell


class Occupancy:
    """A square map around a point on the floor. Things are expected up to `tall` metres high."""

    def __init__(
        self, centre: Array, span: float, height: float, voxel: float, tall: float
    ) -> None:
        across, up = math.ceil(span / voxel), math.ceil(height / voxel)
        corner = vector(centre - (span / 2, span / 2, 0))
        voxels = np.zeros((across, across, up), np.uint8)
        self.grid = Grid(voxels, np.zeros((across, across), np.uint8), corner, voxel)
        self.tall = tall
        self.version = 0  # counts changes
        self.marks: Marks = {}

    def see(self, frame: CameraReading, own: Array | bool = False) -> None:
        """Take in a frame. Its `own` pixels show the robot: they only clear the way to it."""
        fx, fy, cx, cy = lens = tuple(map(float, frame.intrinsics))
        height, width = frame.depth.shape
        far = min(float(frame.depth.max()) + SHADOW, SIGHT)
        corners = [((u - cx) / fx, (v - cy) / fy, 1) for u in (0, width) for v in (0, height)]
        cells = self.cells(transform(frame.pose, far * np.array([(0, 0, 0), *corners])))
        box = np.clip([cells.min(axis=0), cells.max(axis=0) + 1], 0, self.grid.voxels.shape)
        depth = np.ascontiguousarray(np.where(own, -frame.depth, frame.depth), np.float32)
        _see(self.grid, depth, lens, rigid(as_rows(frame.pose)), box, self.tall)
        self.version += 1

    def feel(self, point: Array, stamp: float) -> None:
        """Take in a point that was touched."""
        x, y, z = self.cells(point).tolist()
        if holds(self.grid, x, y, z) and (state := self.at(point)) != OCCUPIED:
            old = self.marks.pop((x, y, z), None)
            under = old.under if old and state == FELT else UNKNOWN if state == CLEAR else state
            self.mark({(x, y, z): Mark(stamp, under)})

    def mark(self, marks: Marks) -> None:
        for cell in marks:
            self.grid.voxels[cell], self.grid.floor[cell[:2]] = FELT, OCCUPIED
        self.marks |= marks
        self.version += 1

    def forget(self, until: float) -> Marks:
        """Take away the marks made up to a time. Returns those that no frame had overruled."""
        taken = {}
        for cell in [cell for cell, mark in self.marks.items() if mark.stamp <= until]:
            mark, column = self.marks.pop(cell), self.grid.voxels[cell[:2]]
            if column[cell[2]] == FELT:
                taken[cell], column[cell[2]] = mark, mark.under
                self.grid.floor[cell[:2]] = OCCUPIED if column.max() >= OCCUPIED else column[0]
                self.version += 1
        return taken

    def vacate(self, point: Array, radius: float) -> None:
        """Take in that nothing stands within a radius of a point (x, y): the robot is there."""
        x, y, _ = self.cells(np.append(point, 0))
        reach = int(radius / self.grid.size)
        disc = np.argwhere(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach)
        cells = tuple(np.clip(disc + np.array([x, y]) - reach, 0, len(self.grid.floor) - 1).T)
        for states in self.grid[:2]:
            states[cells] = np.where(states[cells] >= OCCUPIED, states[cells], CLEAR)
        self.version += 1

    def cells(self, points: Array) -> Array:
        return np.asarray(np.floor((points - self.grid.corner) / self.grid.size), int)

    def at(self, point: Array) -> int:
        cell = self.cells(point)
        inside = (cell >= 0).all() and (cell < self.grid.voxels.shape).all()
        return int(self.grid.voxels[tuple(cell)]) if inside else UNKNOWN


@kernel
def cell_of(grid: Grid, point: Vector) -> tuple[int, int, int]:
    return (
        math.floor((point[0] - grid.corner[0]) / grid.size),
        math.floor((point[1] - grid.corner[1]) / grid.size),
        math.floor((point[2] - grid.corner[2]) / grid.size),
    )


@kernel
def centre_of(grid: Grid, x: int, y: int, z: int) -> Vector:
    corner, size = grid.corner, grid.size
    return corner[0] + (x + 0.5) * size, corner[1] + (y + 0.5) * size, corner[2] + (z + 0.5) * size


@kernel
def holds(grid: Grid, x: int, y: int, z: int) -> bool:
    across, _, up = grid.voxels.shape
    return bool(0 <= x < across and 0 <= y < across and 0 <= z < up)


@kernel
def _roughness(depth: float) -> float:
    """How far above the floor, in metres, noise may put a point of it."""
    return 0.005 + 0.012 * depth


@kernel
def _see(
    grid: Grid, depth: Array, lens: tuple[float, ...], pose: Rigid, box: Array, tall: float
) -> None:
    fx, fy, cx, cy = lens
    free = depth.copy()  # how far each ray is empty: for ever on the floor, negated on the robot
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            d = float(depth[v, u])
            if d > 0:
                point = carry(pose, ((u - cx) / fx * d, (v - cy) / fy * d, d))
                height, rough = point[2] - grid.corner[2], _roughness(d)
                free[v, u] = math.inf if abs(height) < rough else d
                x, y, z = cell_of(grid, point)
                if height < -3 * rough:  # a drop: the ray left the floor's level at an edge
                    x, y, z = cell_of(grid, _at_level(pose[3], point, grid.corner[2] + 1e-6))
                if (height > rough or height < -3 * rough) and d < SIGHT and holds(grid, x, y, z):
                    grid.voxels[x, y, z] = grid.floor[x, y] = OCCUPIED
    _carve(grid, free, lens, invert(pose), box, tall)


@kernel
def _at_level(a: Vector, b: Vector, level: float) -> Vector:
    share = (level - a[2]) / (b[2] - a[2])
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), level


@kernel
def _carve(
    grid: Grid, free: Array, lens: tuple[float, ...], view: Rigid, box: Array, tall: float
) -> None:
    """Mark the voxels that a frame saw through as clear, and those that it could not as hidden."""
    fx, fy, cx, cy = lens
    height, width = free.shape
    voxels, (da, db, dd) = grid.voxels, rotate(view, (0.0, 0.0, grid.size))
    left, right = (-0.5 - cx) / fx, (width - 0.5 - cx) / fx
    top, bottom = (-0.5 - cy) / fy, (height - 0.5 - cy) / fy
    for x in range(box[0, 0], box[1, 0]):
        for y in range(box[0, 1], box[1, 1]):
            a0, b0, d0 = carry(view, centre_of(grid, x, y, 0))
            # The part of the column, in voxels, that is on the inner side of each face of the view.
            span = narrow(SIGHT - d0, -dd, (0.0, voxels.shape[2] - 1.0))
            span = narrow(d0 - grid.size, dd, span)
            span = narrow(a0 - left * d0, da - left * dd, span)
            span = narrow(right * d0 - a0, right * dd - da, span)
            span = narrow(b0 - top * d0, db - top * dd, span)
            low, high = narrow(bottom * d0 - b0, bottom * dd - db, span)
            if low > high and grid.floor[x, y] != OCCUPIED:  # out of view, and over no surface
                continue
            rising, worst = False, UNKNOWN
            for z in range(voxels.shape[2]):
                a, b, d = a0 + z * da, b0 + z * db, d0 + z * dd
                state, empty = int(voxels[x, y, z]), 0.0
                if low <= z <= high:
                    u, v = math.floor(fx * a / d + cx + 0.5), math.floor(fy * b / d + cy + 0.5)
                    if 0 <= u < width and 0 <= v < height:
                        empty = free[v, u]
                if abs(empty) > d + grid.size / 2:
                    # From afar, a low thing cannot be told from the floor.
                    plain = (z + 1) * grid.size > _roughness(d)
                    margin = math.ceil(0.9 * fx * grid.size / d)
                    if state < OCCUPIED or (plain and _gone(free, u, v, margin, d + grid.size)):
                        state = CLEAR
                elif empty > 0:
                    if state in (UNKNOWN, OVER) and d < empty + SHADOW:
                        state = HIDDEN
                elif state in (UNKNOWN, OVER):
                    state = OVER if rising and z * grid.size < tall else UNKNOWN
                if state != voxels[x, y, z]:  # pages that are never written take no memory
                    voxels[x, y, z] = state
                rising, worst = state == OCCUPIED or (rising and state >= OVER), max(worst, state)
            grid.floor[x, y] = OCCUPIED if worst >= OCCUPIED else voxels[x, y, 0]


@inline
def _gone(free: Array, u: int, v: int, margin: int, depth: float) -> bool:
    """Whether every ray through a voxel went beyond it. Its middle ray can miss a thin thing."""
    for row in range(max(v - margin, 0), min(v + margin + 1, free.shape[0])):
        for column in range(max(u - margin, 0), min(u + margin + 1, free.shape[1])):
            if 0 < abs(free[row, column]) < depth:
                return False
    return True
