"""The policy: where to sense next, and with what. It offers goals, the best first."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import OBJECT_LEAD, LearningModule
from monty_ros.cortex.likeness import CONFLICT, MISSING, SAME, disagreement
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.pool import load

PATIENCE: dict[Sense, int] = {"look": 6, "touch": 15, "tap": 3}
CONTENDERS = 6  # hypotheses that are compared
SOFTNESS = 8.0  # nats; a rival that is some way behind must still be ruled out

# The evidence that a goal may give, in nats.
VIEW_NATS = 150.0  # a view in which two hypotheses differ everywhere
NEW_SIDE = 1.0  # any new view: to a pose, and to being sure of a stranger
TOUCH_NATS = 5.0  # a touch where they differ
NEW_SPOT = 0.2

VIEW_GAP = math.radians(32)  # a view this near to an earlier one shows little that is new
APPROACH = 0.025  # metres from which a touch starts
CONTACT_GOALS = 60
FEEL_OUT = 4  # touches before hypotheses are worth following
REACH_AROUND = 0.09  # metres out from a thing of unknown size, where a sweep starts
UP = np.array([0.0, 0.0, 1.0])


def _directions() -> Array:
    """Toward a camera, from low down to overhead."""
    rings = [(20, 12), (35, 12), (50, 10), (65, 6), (85, 1)]  # degrees up, and views around
    rise = np.radians([degrees for degrees, n in rings for _ in range(n)])
    turn = np.concatenate([(np.arange(n) + k / 2) * math.tau / n for k, (_, n) in enumerate(rings)])
    return np.column_stack([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)])


DIRECTIONS = _directions()
RISE = math.sin(math.radians(35))  # of the ring of them that shows most

Offer = tuple[float, Goal]


class Means(NamedTuple):
    """What the body has to sense a thing with."""

    senses: Collection[Sense]
    range: float  # metres to look at it from
    base: Array  # where the robot stands


class Disputes(NamedTuple):
    """Places on the leading hypotheses, and how likely each is to rule out a rival."""

    location: Array
    normal: Array
    by_sight: Array
    by_touch: Array


class Policy:
    """`patience` is how many goals of each kind it sets, at most, to recognise one thing."""

    def __init__(self, patience: Mapping[Sense, int] | None = None) -> None:
        self.patience = PATIENCE | dict(patience or {})

    def merit(self, nats: Array) -> Array:
        """What places are ranked by, from the evidence that each is expected to give."""
        return nats

    def to_recognise(self, module: LearningModule, focus: Focus, means: Means) -> list[Goal]:
        """Go where, and use the sense with which, the leading hypotheses differ most."""
        disputes = _disputes(module)
        offers: list[Offer] = []
        if "look" in means.senses:
            seen = np.maximum(DIRECTIONS @ disputes.normal.T, 0)
            shares = seen @ disputes.by_sight / np.maximum(seen.sum(1), 1e-9)
            nats = _novelty(focus) * (VIEW_NATS * np.maximum(shares - CONFLICT, 0) + NEW_SIDE)
            offers += _looks(self.merit(nats), focus, means, "hypotheses differ there")
        # A touch adds little to a view, so it is for when there is none to be had.
        if "touch" in means.senses and not (offers and focus.looks):
            if len(module.trail) < FEEL_OUT:
                return _feel_out(module, focus)
            nats = TOUCH_NATS * disputes.by_touch + NEW_SPOT * (not focus.looks)
            nats = nats * _untouched(focus, disputes.location)
            offers += _contacts("touch", self.merit(nats), disputes.location, disputes.normal)
        if "tap" in means.senses and (contrast := _contrast(module)) > 0:
            ease, location, normal = _tap_spots(module.trail.sensed.percepts, focus, means)
            offers += _contacts("tap", self.merit(contrast * (0.9 + 0.1 * ease)), location, normal)
        return _best_first(offers)

    def to_learn(self, focus: Focus, means: Means) -> list[Goal]:
        """Look from each side that has not been seen, the nearest first, which saves travel."""
        last = focus.looks[-1] if focus.looks else np.zeros(3)
        nearness = 2 + DIRECTIONS @ last - DIRECTIONS[:, 2] / 2
        unseen = _novelty(focus) >= 0.4
        unseen[-1] = all(look[2] < 0.95 for look in focus.looks)  # only that shows a hollow's floor
        return _best_first(_looks(unseen * nearness, focus, means, "unseen"))

    def to_tap(self, surface: Array, focus: Focus, means: Means) -> list[Goal]:
        """Tap what has been seen, away from earlier taps."""
        return _best_first(_contacts("tap", *_tap_spots(surface, focus, means)))


def _contenders(module: LearningModule) -> Array:
    """The best hypotheses, where another object counts for more than another pose of the same."""
    rows = module.living.copy()
    best_of_object = np.unique(rows["object"], return_index=True)[1]
    shift = np.zeros(len(module.index.names))  # to each object's whole evidence, of every kind
    numbers = rows["object"][best_of_object]
    shift[numbers] = module.evidence()[numbers] - rows["evidence"][best_of_object]
    rows["evidence"] += shift[rows["object"]]
    merit = rows["evidence"].copy()
    merit[best_of_object] += OBJECT_LEAD
    rows = rows[np.argsort(-merit, kind="stable")[:CONTENDERS]]
    return rows[np.argsort(-rows["evidence"], kind="stable")]


def _disputes(module: LearningModule) -> Disputes:
    if module.index.shapes is None or not len(module.living):
        return Disputes(np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0))
    rows, tables = _contenders(module), module.index.shapes.tables
    odds = np.exp((rows["evidence"] - rows["evidence"][0]) / SOFTNESS)
    guesses, parts = [load(row) for row in rows], []
    for guess, own_odds in zip(guesses[:3], odds, strict=False):
        found = [disagreement(tables, guess, rival) for rival in guesses]
        differences = np.array([difference for _, _, difference in found])
        weights = own_odds * odds / max(odds[1:].sum(), 1e-9)
        parts.append(
            (*found[0][:2], weights @ (differences > SAME), weights @ (differences >= MISSING))
        )
    return Disputes(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _feel_out(module: LearningModule, focus: Focus) -> list[Goal]:
    """With nothing to go on: feel for the top, then sweep in from one side after another."""
    felt, paths = module.trail.sensed.percepts["location"], module.trail.sensed.paths
    if not len(paths):
        return [Goal("touch", focus.centre, UP, 2 * APPROACH, "to find it")]
    floor = paths["support"][-1]
    spot = felt.mean(0) if len(felt) else focus.centre
    spot = np.append(spot[:2], floor + max((felt[:, 2].max(initial=floor) - floor) / 2, 0.007))
    turns = 2.2 * len(focus.touches) + np.array([0, 0.4, -0.4, 0.8, -0.8, 1.2, -1.2])
    return [
        Goal("touch", spot, np.array([math.cos(turn), math.sin(turn), 0]), reach, "to find it")
        for reach in (REACH_AROUND, 0.6 * REACH_AROUND)
        for turn in turns
    ]


def _contrast(module: LearningModule) -> float:
    """What a tap should add to the lead of the leading object over its nearest rival."""
    evidence = module.evidence()
    if np.isfinite(evidence).sum() < 2:
        return 0.0
    first, second = np.argsort(-evidence)[:2].tolist()
    if evidence[first] - evidence[second] >= OBJECT_LEAD:
        return 0.0
    return module.index.materials.timbres.contrast(first, second)


def _novelty(focus: Focus) -> Array:
    """For each of DIRECTIONS: 0 near an earlier view, and 1 at a right angle to them all."""
    nearest = np.max(DIRECTIONS @ np.reshape(focus.looks, (-1, 3)).T, axis=1, initial=-1.0)
    gap = np.arccos(np.minimum(nearest, 1))
    rise = np.minimum(gap / (3 * VIEW_GAP), 1.1 - gap / (30 * VIEW_GAP))  # the far side is far
    return rise * (gap > VIEW_GAP / 2)


def _untouched(focus: Focus, location: Array) -> Array:
    touches = np.reshape(focus.touches, (-1, 1, 3))
    gap = np.linalg.norm(location - touches, axis=2).min(0, initial=np.inf)
    return np.minimum(gap / (0.5 * focus.radius + 0.005), 1)


def _tap_spots(surface: Array, focus: Focus, means: Means) -> tuple[Array, Array, Array]:
    """How easy each percept is to tap, up to 1: on the outside, near the robot, and not tried."""
    surface = surface[:: 1 + len(surface) // 400]
    location, normal = surface["location"].astype(float), surface["normal"].astype(float)
    side = (means.base - focus.centre)[:2]
    near = (1.5 + normal[:, :2] @ side / (np.linalg.norm(side) + 1e-9)) / 2.5
    outer = np.where(((location - focus.centre) * normal).sum(1) > 0, 1, 0.2)
    flat = surface["normal_noise"].min(initial=1) / surface["normal_noise"]
    ease = near * outer * flat * (2 + normal @ UP) / 3 * _untouched(focus, location)
    return ease, location, normal


def _looks(merit: Array, focus: Focus, means: Means, reason: str) -> list[Offer]:
    centre = focus.centre
    return [
        (merit[i], Goal("look", centre, DIRECTIONS[i], means.range, reason))
        for i in np.flatnonzero(merit > 0)
    ]


def _contacts(sense: Sense, merit: Array, location: Array, normal: Array) -> list[Offer]:
    merit = merit * (normal @ UP > -0.3)  # nothing reaches an underside
    best = [i for i in np.argsort(-merit)[:CONTACT_GOALS] if merit[i] > 0]
    return [
        (merit[i], Goal(sense, location[i], normal[i], APPROACH, f"to {sense} it")) for i in best
    ]


def _best_first(offers: list[Offer]) -> list[Goal]:
    return [goal for _, goal in sorted(offers, key=lambda offer: -offer[0])]
