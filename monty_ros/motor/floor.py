"""Finding a way across the floor. Points are (x, y) in the fixed frame."""

import heapq
import math
from functools import cached_property

import cv2
import numpy as np

from monty_ros.cortex.jit import kernel
from monty_ros.geometry import Array
from monty_ros.motor.occupancy import CLEAR, HIDDEN, OCCUPIED, UNKNOWN, Occupancy

GAP = 0.035  # metres kept between the base and all that is not clear floor
STRIDE = 2  # cells of the map to one of the search


class Floor:
    """The floor as it is now known, for a round base at `start`, as far as `reach` metres.

    Ways are planned through unseen floor too: `run` says how much of one may be driven yet.
    `doubts` are points that would not come into view, and count as obstacles until they do.
    """

    def __init__(
        self, seen: Occupancy, start: Array, radius: float, reach: float, doubts: list[Array]
    ) -> None:
        self.start, self.reach, self.version = start, reach, seen.version
        self._size, self._need = seen.grid.size, radius + GAP
        middle, half = seen.cells(np.append(start, 0))[:2], math.ceil(reach / self._size)
        low = np.clip(middle - half, 0, len(seen.grid.floor) - 1)
        self._corner = seen.grid.corner[:2] + low * self._size
        self.states = seen.grid.floor[low[0] :, low[1] :][: 2 * half, : 2 * half].copy()
        self.states[[0, -1]] = self.states[:, [0, -1]] = OCCUPIED  # the edge of what is searched
        for points in doubts:
            cells = self._cells(points)
            self.states[cells] = np.where(self.states[cells] == CLEAR, CLEAR, OCCUPIED)
        self._room = self._distance(self.states == OCCUPIED)
        self._known = self._distance(self.states != CLEAR)

    def cost(self, points: Array) -> Array:
        """About the metres to drive to each point; infinite if there is no way."""
        x, y = self._cells(points)
        reached = self._search[0][x // STRIDE, y // STRIDE]
        return np.asarray(np.where(np.isfinite(self._toll[x, y]), reached, np.inf))

    def waypoint(self, end: Array) -> Array:
        """The farthest point of the way to `end` that it pays to drive straight to."""
        costs, parents = self._search
        cell = tuple(index // STRIDE for index in self._cells(end))
        point = end
        while parents[cell] >= 0:
            line = self._line(point)
            toll = self._toll[self._cells(line)].mean() * math.dist(self.start, point)
            if toll <= 1.1 * costs[cell] + self._size * STRIDE:
                break
            cell = divmod(parents[cell], costs.shape[1])
            if parents[cell] >= 0:
                point = self._points(np.array(cell) * STRIDE)
        return point

    def run(self, end: Array) -> tuple[float, Array]:
        """The metres toward `end` that are seen clear, and the unseen points that end them."""
        line = self._line(end)
        known = self._known[self._cells(line)]
        short = np.flatnonzero(known < min(self._need, known[0]) - self._size / 2)
        if not len(short):
            return math.inf, np.empty((0, 2))
        unseen = self._points(np.argwhere((self.states == UNKNOWN) | (self.states == HIDDEN)))
        near = np.linalg.norm(unseen - line[short[0]], axis=1) < self._need + self._size
        return math.dist(self.start, line[short[0] - 1]), unseen[near]

    def frontiers(self) -> Array:
        """Points where clear floor gives on to a stretch that is unseen, the nearest first."""
        stretches = cv2.erode((self.states == UNKNOWN).astype(np.uint8), np.ones((9, 9), np.uint8))
        beside = self._distance(self.states == CLEAR) < 6 * self._size
        points = self._points(np.argwhere((stretches > 0) & beside & (self._room > self._need)))
        return points[np.argsort(np.linalg.norm(points - self.start, axis=1))]

    @cached_property
    def _toll(self) -> Array:
        """The cost of a metre in each cell. A base that is too near something may move off."""
        room, need = self._room, self._need + self._size
        toll = 1 + 0.5 * (self._known < need) + 8 * np.maximum(need + 0.1 - room, 0)
        toll += 3 * (self._distance(self.states == HIDDEN) < need)
        here = tuple(index // STRIDE * STRIDE for index in self._cells(self.start))
        least = min(room[here], room[self._cells(self.start)])
        around = np.ones(room.shape, bool)
        around[tuple(slice(max(index - 8, 0), index + 9) for index in here)] = False
        return np.where(room < np.where(around, need, min(need, least)), np.inf, toll)

    @cached_property
    def _search(self) -> tuple[Array, Array]:
        x, y = self._cells(self.start)
        tolls = self._toll[::STRIDE, ::STRIDE] * (STRIDE * self._size)
        return _dijkstra(tolls.astype(float), int(x) // STRIDE, int(y) // STRIDE)

    def _line(self, end: Array) -> Array:
        return np.linspace(self.start, end, int(2 * math.dist(self.start, end) / self._size) + 2)

    def _distance(self, to: Array) -> Array:
        return cv2.distanceTransform((~to).astype(np.uint8), cv2.DIST_L2, 5) * self._size

    def _cells(self, points: Array) -> tuple[Array, Array]:
        cells = np.clip((points - self._corner) // self._size, 0, np.subtract(self.states.shape, 1))
        return cells[..., 0].astype(int), cells[..., 1].astype(int)

    def _points(self, cells: Array) -> Array:
        return np.asarray(self._corner + (cells + 0.5) * self._size)


@kernel
def _dijkstra(tolls: Array, x: int, y: int) -> tuple[Array, Array]:
    """The least cost from one cell to each, and the flat index of the cell before it."""
    rows, columns = tolls.shape
    costs, parents = np.full((rows, columns), np.inf), np.full((rows, columns), -1)
    costs[x, y] = 0.0
    queue = [(0.0, x * columns + y)]
    while queue:
        cost, cell = heapq.heappop(queue)
        x, y = divmod(cell, columns)
        if cost > costs[x, y]:
            continue
        for i in range(max(x - 1, 0), min(x + 2, rows)):
            for j in range(max(y - 1, 0), min(y + 2, columns)):
                further = cost + tolls[i, j] * (1.0 if i == x or j == y else math.sqrt(2))
                if further < costs[i, j]:
                    costs[i, j], parents[i, j] = further, cell
                    heapq.heappush(queue, (further, i * columns + j))
    return costs, parents
