"""What a hypothesis claims of a whole view."""

import math

import numpy as np

from monty_ros.cortex.evidence import Hypothesis, slack, variances
from monty_ros.cortex.jit import kernel
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables, nearest
from monty_ros.cortex.vectors import carry, dot, rotate, square, sub, vector

ON = 3.0  # deviations from a surface
HELD = 0.35  # the share of a part, or of the claim, that makes the part the object's
FRINGE = 0.025  # metres, over a surface with no edge on it


@kernel
def on_surface(tables: Tables, surface: Array, free: Array, guess: Hypothesis) -> Array:
    """The free percepts that lie on a hypothesis."""
    model, members, count = tables.objects[guess.object], np.empty(len(surface), np.int64), 0
    for i, percept in enumerate(surface):
        if not free[i]:
            continue
        location = carry(guess.pose, vector(percept.location))
        found = nearest(tables, model, location, rotate(guess.pose, vector(percept.normal)))
        if found < 0:
            continue
        point = tables.points[found]
        offset = sub(location, vector(point.location))
        height = dot(offset, vector(point.normal)) ** 2
        overhang = max(square(offset) - height - slack(model, percept), 0.0)
        if height + overhang < ON**2 * variances(percept, point)[0]:
            members[count] = i
            count += 1
    return members[:count]


@kernel
def widen(links: Array, lengths: Array, parts: Array, claimed: Array) -> Array:
    """What a claim must answer for: the parts that it holds, up to a fringe beyond what fits.

    So a model that fits a corner of something larger is charged for where the surface goes on.
    `lengths` are the metres that it costs to leave each percept.
    """
    sizes, held = np.zeros((2, len(parts) + 1))
    for part in parts:
        sizes[part] += 1
    for i in claimed:
        held[parts[i]] += 1
    reach = np.full(len(parts), math.inf)
    queue = [i for i in claimed if held[parts[i]] > HELD * min(sizes[parts[i]], len(claimed))]
    for i in queue:
        reach[i] = 0
    for i in queue:
        further = reach[i] + lengths[i]
        for way in range(4):
            other = links[i, way]
            joined = other >= 0 and parts[other] == parts[i] >= 0
            if joined and further < min(0.8 * reach[other], FRINGE):
                reach[other] = further
                queue.append(other)
    return np.flatnonzero(reach < math.inf)
