"""Where a piece of surface has gone between two views that are a moment apart."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.vectors import square, sub, vector

SAMPLE = 32  # percepts that stand for the piece
SWING = 0.08  # radians across the view, at most
SURGE = 0.05  # metres along it
ALIKE = 12.0  # squared deviations of depth, normal and colour, within which two percepts match


class Flow(NamedTuple):
    matches: Array  # the lattice's percept for each of the sample's that has one
    shift: Array  # (3,) metres, in the fixed frame


def flow(sample: Array, lattice: Lattice) -> Flow:
    """Slide some percepts of another view over a lattice, to where they match it best."""
    cells, depth = lattice.project(sample["location"])
    reach = round(SWING * lattice.empty.intrinsics[0])
    found = _slide(sample, cells, depth, lattice.surface, lattice.depth, lattice.numbers, reach)
    matches = found[found >= 0]
    offsets = lattice.surface["location"][matches] - sample["location"][found >= 0]
    return Flow(matches, offsets.sum(0) / max(len(matches), 1))


@kernel
def _slide(
    sample: Array, cells: Array, depth: Array, surface: Array, z: Array, numbers: Array, reach: int
) -> Array:
    """Coarse to fine. Of equal matches, the shortest move wins."""
    found, best = np.empty(len(sample), np.int64), np.empty(len(sample), np.int64)
    least, down, right, step = math.inf, 0, 0, max(reach // 4, 1)
    while step:
        for v in range(down - reach // step * step, down + reach + 1, step):
            for u in range(right - reach // step * step, right + reach + 1, step):
                for i in range(len(sample)):
                    row, column = cells[i, 0] + v, cells[i, 1] + u
                    inside = 0 <= row < numbers.shape[0] and 0 <= column < numbers.shape[1]
                    found[i] = numbers[row, column] if inside else -1
                cost = _misfit(sample, depth, surface, z, found) + 0.5 * math.hypot(v, u)
                if cost < least:
                    least, spot, best, found = cost, (v, u), found, best
        (down, right), reach, step = spot, step // 2, step // 2
    return best


@lean
def _misfit(sample: Array, depth: Array, surface: Array, z: Array, found: Array) -> float:
    """Of percepts with those `found` for them. Any that do not match are struck out."""
    surge, count = 0.0, 1e-9
    for i, j in enumerate(found):
        if j >= 0 and abs(z[j] - depth[i]) < SURGE:
            surge, count = surge + z[j] - depth[i], count + 1
    total = 0.0
    for i, j in enumerate(found):
        misfit = math.inf
        if j >= 0:
            a, b = sample[i], surface[j]
            misfit = ((z[j] - depth[i] - surge / count) / (2 * a.location_noise + 0.002)) ** 2
            misfit += square(sub(vector(a.normal), vector(b.normal))) / (2 * a.normal_noise**2)
            x, y, lightness = sub(vector(a.colour), vector(b.colour))
            if not math.isnan(x):
                misfit += (x * x + y * y + (0.3 * lightness) ** 2) / a.colour_noise[0] ** 2
        found[i] = j if misfit < ALIKE else -1
        total += min(misfit, ALIKE)
    return total
