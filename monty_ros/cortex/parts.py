"""Cutting a lattice at jumps in depth, at the concave creases where things meet, and by colour."""

import math

import numpy as np

from monty_ros.cortex.jit import inline, kernel
from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.vectors import add, dot, square, sub, unit, vector

SPAN = 0.005  # metres either side of an edge, where its two sides are compared
FOLD = 0.4  # radians, of a clear crease
SOFT_FOLD = 0.25  # either of these, or half of each, is an edge of some kind
COLOUR_CHANGE = 0.2
STEEP = 0.5  # the sine of the slope that joins two percepts, against their own plane
STEP = 2.5  # deviations of their noise, likewise
FURTHEST = 0.025  # metres between neighbours on one surface
WAYS = (0, 1), (1, 0)


class Parts:
    """Each way of cutting gives a label to each `free` percept of the lattice, and -1 to others."""

    def __init__(self, lattice: Lattice) -> None:
        # (N, 4): the neighbours to the right, below, to the left and above, or -1 past an outline.
        self.links = _link(lattice.surface, lattice.cells, lattice.numbers)
        self.fold, change = _edges(lattice.surface, lattice.pitch, self.links)
        self.edge = self.fold / SOFT_FOLD + change / COLOUR_CHANGE
        self._rim = (self.links < 0).any(1)  # or else a thread would join one thing to the next

    def segments(self, free: Array) -> Array:
        """Connected surfaces."""
        return _flood(self.links, free, free)

    def convex(self, free: Array) -> Array:
        return _flood(self.links, free, free & ~self._rim & (self.fold < FOLD))

    def plain(self, free: Array) -> Array:
        """Smooth, and of one colour."""
        return _flood(self.links, free, free & ~self._rim & (self.edge < 1))


def groups(labels: Array, least: float) -> list[Array]:
    """The members of each label that has at least so many."""
    order, ends = np.argsort(labels, kind="stable"), np.bincount(labels + 1).cumsum()
    return [order[ends[k] : ends[k + 1]] for k in np.flatnonzero(np.diff(ends) >= least)]


@kernel
def _flood(links: Array, free: Array, inner: Array) -> Array:
    """Label the connected `inner` percepts, then give each other free one the nearest label."""
    labels, queue = np.full(len(links), -1, np.int64), np.empty(len(links), np.int64)
    count = tail = 0
    for start in range(len(links)):
        if inner[start] and labels[start] < 0:
            labels[start], queue[tail] = count, start
            count, tail = count + 1, _spread(links, inner, labels, queue, tail, tail + 1)
    _spread(links, free, labels, queue, 0, tail)
    return labels


@inline
def _spread(links: Array, within: Array, labels: Array, queue: Array, head: int, tail: int) -> int:
    while head < tail:
        for way in range(4):
            other = links[queue[head], way]
            if other >= 0 and within[other] and labels[other] < 0:
                labels[other], queue[tail] = labels[queue[head]], other
                tail += 1
        head += 1
    return tail


@kernel
def _link(surface: Array, cells: Array, numbers: Array) -> Array:
    links = np.full((len(surface), 4), -1, np.int32)
    rows, columns = numbers.shape
    for i, percept in enumerate(surface):
        for way in range(2):
            for gap in (1, 2):  # it bridges a hole of one cell
                v, u = cells[i, 0] + gap * WAYS[way][0], cells[i, 1] + gap * WAYS[way][1]
                j = numbers[v, u] if v < rows and u < columns else -1
                if j >= 0:
                    offset = sub(vector(surface[j].location), vector(percept.location))
                    up = unit(add(vector(surface[j].normal), vector(percept.normal)))
                    apart = math.sqrt(square(offset))
                    level = abs(dot(offset, up)) < STEP * percept.location_noise + STEEP * apart
                    if level and apart < gap * FURTHEST:
                        links[i, way], links[j, way + 2] = j, i
                    break
    return links


@inline
def _walk(links: Array, i: int, way: int, steps: int) -> int:
    for _ in range(steps):
        i = links[i, way] if links[i, way] >= 0 else i
    return i


@kernel
def _edges(surface: Array, pitch: Array, links: Array) -> Array:
    """(2, N): how far the surface folds inward at each percept, and how far its colour changes."""
    found = np.zeros((2, len(surface)))
    for i in range(len(surface)):
        steps = max(round(SPAN / pitch[i]), 1)
        for way in range(2):
            a, b = surface[_walk(links, i, way, steps)], surface[_walk(links, i, way + 2, steps)]
            along = unit(sub(vector(b.location), vector(a.location)))
            found[0, i] = max(found[0, i], dot(sub(vector(a.normal), vector(b.normal)), along))
            x, y, lightness = sub(vector(a.colour), vector(b.colour))
            if not math.isnan(x):
                found[1, i] = max(found[1, i], math.sqrt(x * x + y * y + (0.3 * lightness) ** 2))
    return found
