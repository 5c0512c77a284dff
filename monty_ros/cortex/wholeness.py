"""Is a claim a whole known object, or a chance fit in a room that is full of surfaces?

Evidence weighs a hypothesis against one stranger. A room offers thousands, and plain, flat or
distant ones fit some model well. These signs tell them apart. Their weights are a logistic
regression on rendered clutter, with and without colour.
"""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.emptiness import view_evidence
from monty_ros.cortex.evidence import Hypothesis, surface_evidence
from monty_ros.cortex.jit import kernel, variable
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.tables import Tables, nearest
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import ZERO, carry, rotate, vector


class Signs(NamedTuple):
    shape: float  # nats a percept
    colour: float  # likewise
    space: float  # likewise, from empty space
    pattern: float  # the correlation of the colours seen with the model's
    tint: float  # how much more the light must have changed them than it usually does
    relief: float  # the spread of the normals, along the way that they spread least
    shown: float  # the share of the model's outline that the claim fills
    seam: float  # the share of the claim's border where the surface goes smoothly on
    area: float  # the log of its pixels
    noise: float  # the log of its depth's noise, in millimetres


WEIGHTS = np.array(Signs(2.7, 0.7, 1.2, 6.1, -10.6, 10.1, 4.7, -8.5, 1.24, -1.4))
BIAS = -14.4
USUAL_TINT = 0.1
MOST_TINT = 0.15  # more than that, by any light
REPAINTED = 30.0  # nats, for each unit of tint beyond it
PLAIN = 0.002  # the variance of colour that is only noise


def wholeness(signs: Signs) -> float:
    """In nats."""
    return float(WEIGHTS @ signs + BIAS - REPAINTED * max(signs.tint - MOST_TINT, 0))


@kernel
def read_signs(tables: Tables, trail: Sensed, guess: Hypothesis, seam: float, area: float) -> Signs:
    """Of a trail that holds one view."""
    model, unlit = tables.objects[guess.object], trail.percepts.copy()
    facings, noise = np.zeros((3, 3)), 0.0
    for percept in unlit:
        percept.colour[0] = np.nan
        noise += math.log(1000 * percept.location_noise) / len(unlit)
        for row, column in np.ndindex(3, 3):
            facings[row, column] += percept.normal[row] * percept.normal[column] / len(unlit)
    dark = Sensed(unlit, trail.weight, trail.views, trail.depth, trail.paths, trail.light_noise)
    shape = surface_evidence(
        tables, dark, Hypothesis(guess.object, guess.pose, ZERO, 0.0), variable(1)
    )
    colour = surface_evidence(tables, trail, guess, variable(1)) - shape
    space, shown = view_evidence(tables, trail, model, guess.pose)
    tint = math.hypot(guess.light[0], guess.light[1])
    return Signs(
        shape / trail.weight,
        colour / trail.weight,
        space / trail.weight,
        _pattern(tables, trail.percepts, guess),
        tint - USUAL_TINT if tint else 0.0,
        math.sqrt(abs(np.linalg.eigvalsh(facings)[0])),
        shown,
        seam,
        area,
        noise,
    )


@kernel
def seam(links: Array, fold: Array, members: Array) -> float:
    within = np.zeros(len(links), np.bool_)
    within[members] = True
    border = smooth = 0.0
    for i in members:
        for way in range(4):
            if links[i, way] < 0 or not within[links[i, way]]:
                border += 1
                smooth += (links[i, way] >= 0) * math.exp(-((fold[i] / 0.4) ** 2))
    return smooth / border


@kernel
def _pattern(tables: Tables, percepts: Array, guess: Hypothesis) -> float:
    model = tables.objects[guess.object]
    sums, count = np.zeros((3, 5)), 1e-9
    for percept in percepts:
        location = carry(guess.pose, vector(percept.location))
        found = nearest(tables, model, location, rotate(guess.pose, vector(percept.normal)))
        if found >= 0 and not math.isnan(percept.colour[0] + tables.points[found].colour[0]):
            count += 1
            for k in range(3):
                scale = 0.4 if k == 2 else 1.0  # shading changes lightness
                a, b = scale * percept.colour[k], scale * tables.points[found].colour[k]
                for j, term in enumerate((a, b, a * a, b * b, a * b)):
                    sums[k, j] += term
    seen = learned = shared = 0.0
    for k in range(3):
        a, b = sums[k, 0] / count, sums[k, 1] / count
        seen, learned = seen + sums[k, 2] / count - a * a, learned + sums[k, 3] / count - b * b
        shared += sums[k, 4] / count - a * b
    return shared / math.sqrt((seen + PLAIN) * (learned + PLAIN))
