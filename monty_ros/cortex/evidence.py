"""Evidence: the log-likelihood ratio, in nats, of a hypothesis against "something I don't know".

The stranger is taken to be much like the hypothesis, only off by a few deviations. So a percept
adds a little where it fits within its noise, and takes away a bounded amount where it does not.
"""

import math
from typing import NamedTuple

from monty_ros.cortex.emptiness import empty_evidence
from monty_ros.cortex.fusion import HEIGHT, LIGHTNESS, NORMAL, TINT
from monty_ros.cortex.jit import inline, kernel, lean, variable
from monty_ros.cortex.tables import Tables, nearest, outside
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    Record,
    Rigid,
    Vector,
    carry,
    dot,
    rotate,
    square,
    sub,
    vector,
)

# Nats for one percept: the gain of a perfect fit, and the most that each misfit takes from it.
SHAPE_GAIN = 2.3
HEIGHT_LOSS = 12.0
NORMAL_LOSS = 4.5  # less, as near an edge the nearest point often faces another way
COLOUR_GAIN = 1.5
COLOUR_LOSS = 11.0
MISS = -7.0  # the outlier floor, and what a percept with no point near it gives
GAP = -2.0  # the same, within a model that is known to be incomplete

# A point pays for a spread that would fit anything: this share of its log.
VAGUE_SHAPE = 0.3
VAGUE_COLOUR = 0.2
TILT = 0.75  # the share of a normal's misfit that counts, as spreads understate it
BEND = 1.3  # how much of a percept's own curvature excuses a point's spread

TINT_CHANGE = 0.09  # how far light shifts a colour, for a `light_noise` of 1
LIGHTNESS_CHANGE = 0.5


class Hypothesis(NamedTuple):
    object: int
    pose: Rigid  # carries the fixed frame into the object's
    light: Vector  # what the light adds to the model's colours
    evidence: float


@kernel
def loss(misfit: float, most: float) -> float:
    """Half a squared misfit, levelling off at `most`: Geman and McClure's robust loss."""
    return most * misfit / (misfit + 2.0 * most)


@inline
def variances(percept: Record, point: Record) -> tuple[float, float]:
    """Of a percept's height over a point, and of its normal about the point's, per axis."""
    height_variance = percept.location_noise**2 + point.spread[HEIGHT]
    return height_variance, percept.normal_noise**2 + point.spread[NORMAL]


@inline
def expected_variance(percept: Record) -> float:
    """Of a percept's normal about any good model's: more where the percept says it is curved."""
    bend = (percept.curvature[0] ** 2 + percept.curvature[1] ** 2) * percept.location_noise**2
    return float(percept.normal_noise**2 + (0.0 if math.isnan(bend) else min(BEND * bend, 0.1)))


@inline
def colour_misfit(percept: Record, point: Record, light: Vector) -> tuple[float, float]:
    """The squared deviations between two colours, and how much the point's spread eased them."""
    a, b, lightness = vector(percept.colour)
    c, d = point.colour[0] + light[0], point.colour[1] + light[1]
    sensed, learned = math.sqrt(a * a + b * b), math.sqrt(c * c + d * d)
    radial = (sensed - learned) ** 2
    around = (a - c) ** 2 + (b - d) ** 2 - radial  # what is left of the distance is hue
    tint_noise, lightness_noise = percept.colour_noise[0] ** 2, percept.colour_noise[2] ** 2
    tint_variance = tint_noise + point.spread[TINT]
    lightness_variance = lightness_noise + point.spread[LIGHTNESS]
    misfit = (
        radial / tint_variance
        + around / (tint_variance + sensed * learned * percept.colour_noise[1] ** 2)
        + (lightness - point.colour[2] - light[2]) ** 2 / lightness_variance
    )
    return misfit, tint_variance * lightness_variance / (tint_noise * lightness_noise)


@lean
def surface_evidence(tables: Tables, trail: Sensed, guess: Hypothesis, stride: int) -> float:
    """The evidence of a trail's percepts, estimated from one in every `stride` of them."""
    model = tables.objects[guess.object]
    total, count = 0.0, 0
    for i in range(0, len(trail.percepts), stride):
        total += trail.percepts[i].weight * _evidence(tables, model, trail.percepts[i], guess)
        count += 1
    return total * len(trail.percepts) / max(count, 1) - _light_cost(trail, guess.light)


@lean
def contradiction(tables: Tables, trail: Sensed, guess: Hypothesis) -> float:
    """The nats that speak against a hypothesis, but for gaps in its model."""
    model, total = tables.objects[guess.object], 0.0
    for percept in trail.percepts:
        nats = _evidence(tables, model, percept, guess)
        total += percept.weight * nats * (nats < GAP)
    return -total - empty_evidence(tables, trail, model, guess.pose)


@inline
def _evidence(tables: Tables, model: Record, percept: Record, guess: Hypothesis) -> float:
    location = carry(guess.pose, vector(percept.location))
    normal = rotate(guess.pose, vector(percept.normal))
    found = nearest(tables, model, location, normal)
    nats, missing = MISS, found < 0
    if found >= 0:
        point = tables.points[found]
        offset = sub(location, vector(point.location))
        height = dot(offset, vector(point.normal)) ** 2
        overhang = max(square(offset) - height - slack(model, percept), 0.0)
        missing = overhang > model.spacing**2
        height_variance, normal_variance = variances(percept, point)
        tilt = square(sub(normal, vector(point.normal)))
        nats = SHAPE_GAIN - loss((height + overhang) / height_variance, HEIGHT_LOSS)
        nats -= loss(TILT * tilt / normal_variance, NORMAL_LOSS)
        nats -= VAGUE_SHAPE * math.log(normal_variance / expected_variance(percept))
        if not math.isnan(percept.colour[0] + point.colour[0]):
            misfit, eased = colour_misfit(percept, point, guess.light)
            nats += COLOUR_GAIN - loss(misfit, COLOUR_LOSS) - VAGUE_COLOUR * math.log(eased)
    return max(nats, _unseen(model, location, normal, missing)) if nats < 0 else nats


@inline
def slack(model: Record, percept: Record) -> float:
    """How far along the surface, squared, a percept may lie from its point and still be on it."""
    return float(1.5 * model.spacing**2 + 4.0 * percept.location_noise**2)


@inline
def _unseen(model: Record, location: Vector, normal: Vector, missing: bool) -> float:
    """The least that a percept gives, if it may be on a side that the model was never shown."""
    opening = vector(model.opening)
    if square(opening) > 0:
        if dot(normal, opening) > 0.5 and outside(model, location) < 2 * model.reach:
            return 0.0  # such as its underside
        if missing and outside(model, location) < model.spacing:
            return GAP
    return MISS


@lean
def _light_cost(trail: Sensed, light: Vector) -> float:
    change = (light[0] ** 2 + light[1] ** 2) / TINT_CHANGE**2 + (light[2] / LIGHTNESS_CHANGE) ** 2
    return 0.5 * change / max(trail.light_noise**2, 1e-12)


@lean
def weigh(tables: Tables, trail: Sensed, number: int, pose: Rigid, light: Vector) -> Hypothesis:
    """A hypothesis with all the evidence of a trail."""
    guess = Hypothesis(number, pose, light, 0.0)
    evidence = surface_evidence(tables, trail, guess, variable(1))
    evidence += empty_evidence(tables, trail, tables.objects[number], pose)
    return Hypothesis(number, pose, light, evidence)
