"""The policy: where to sense next, and with what. It offers goals, the best first."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import OBJECT_LEAD, LearningModule
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.pool import load
from monty_ros.cortex.symmetry import disagreement

PATIENCE: dict[Sense, int] = {"look": 6, "touch": 15, "tap": 3}
CONTENDERS = 6  # hypotheses that are compared
VIEW_GAP = math.radians(32)  # a view this near to an earlier one shows little that is new
VIEW_NATS = 150.0  # from a view in which two hypotheses differ everywhere
NEW_SIDE = 1.0  # nats
TOUCH_NATS = 5.0
CHANCE = 0.04  # the share of their surface on which two models of one thing differ anyway
APPROACH = 0.025  # metres from which a touch starts
TOUCH_GOALS = 40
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

    def to_recognise(
        self, module: LearningModule, focus: Focus, senses: Collection[Sense], distance: float
    ) -> list[Goal]:
        """Go where, and use the sense with which, the leading hypotheses differ most."""
        disputes = _disputes(module)
        offers: list[tuple[float, Goal]] = []
        if "look" in senses:
            seen = np.maximum(DIRECTIONS @ disputes.normal.T, 0)
            shares = seen @ disputes.by_sight / np.maximum(seen.sum(1), 1e-9)
            # Any new side is worth something: to a pose, and to being sure of a stranger.
            nats = _novelty(focus) * (VIEW_NATS * np.maximum(shares - CHANCE, 0) + NEW_SIDE)
            offers += _looks(self.merit(nats), focus, distance, "hypotheses differ there")
        if "touch" in senses and len(module.trail) < FEEL_OUT:
            offers += [(0.1 / rank, goal) for rank, goal in enumerate(_feel_out(focus, module), 1)]
        elif "touch" in senses:
            nats = TOUCH_NATS * (disputes.by_touch + CHANCE) * _untouched(focus, disputes.location)
            offers += _contacts("touch", self.merit(nats), disputes.location, disputes.normal)
        if "tap" in senses and (nats_a_tap := _contrast(module)) > 0:
            merit, location, normal = _tap_spots(module.trail.sensed.percepts, focus)
            nats = nats_a_tap * (0.9 + 0.1 * merit)
            offers += _contacts("tap", self.merit(nats), location, normal)
        return _best_first(offers)

    def to_learn(self, focus: Focus, distance: float) -> list[Goal]:
        """Look from each side that has not been seen, the nearest first, which saves travel."""
        if not focus.looks:
            return _best_first(
                _looks(1 - np.abs(DIRECTIONS[:, 2] - RISE), focus, distance, "unseen")
            )
        nearness = 2 + DIRECTIONS @ focus.looks[-1] - DIRECTIONS[:, 2] / 2
        return _best_first(_looks((_novelty(focus) >= 0.4) * nearness, focus, distance, "unseen"))

    def to_tap(self, surface: Array, focus: Focus, robot: Array) -> list[Goal]:
        """Tap what has been seen, away from earlier taps, on the robot's side of it."""
        merit, location, normal = _tap_spots(surface, focus)
        side = (robot - focus.centre)[:2]
        merit *= 1.5 + normal[:, :2] @ side / (np.linalg.norm(side) + 1e-9)
        return _best_first(_contacts("tap", merit, location, normal))


def _contenders(module: LearningModule) -> Array:
    """The best hypotheses, where another object counts for more than another pose of the same."""
    rows = module.living.copy()
    rows["evidence"] += module.material[rows["object"]]
    rows = rows[np.argsort(-rows["evidence"], kind="stable")]
    merit = rows["evidence"].copy()
    merit[np.unique(rows["object"], return_index=True)[1]] += OBJECT_LEAD
    return rows[np.sort(np.argsort(-merit, kind="stable")[:CONTENDERS])]


def _disputes(module: LearningModule) -> Disputes:
    rows, shapes = _contenders(module), module.index.shapes
    if shapes is None or not len(rows):
        return Disputes(np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0))
    # Softened, as a rival that is some way behind must still be ruled out.
    odds = np.exp((rows["evidence"] - rows["evidence"][0]) / 8)
    guesses, parts = [load(row) for row in rows], []
    for guess, own_odds in zip(guesses[:3], odds, strict=False):
        found = [disagreement(shapes.tables, guess, rival) for rival in guesses]
        location, normal, _, _ = found[0]
        share = own_odds / max(odds[1:].sum(), 1e-9)
        shape, either = (share * odds @ [each[k] for each in found] for k in (2, 3))
        parts.append((location, normal, either, shape))
    return Disputes(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _feel_out(focus: Focus, module: LearningModule) -> list[Goal]:
    """With nothing to go on: feel for the top, then sweep in from one side after another."""
    felt = module.trail.sensed.percepts["location"]
    floor = module.trail.sensed.paths["support"][-1:].sum()
    if not focus.touches:
        return [Goal("touch", focus.centre, UP, 0.05, "to find it")]
    spot = felt.mean(0) if len(felt) else focus.centre
    height = max((felt[:, 2].max(initial=floor) - floor) / 2, 0.007)
    spot = np.append(spot[:2], floor + height)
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
    first, second = np.argsort(-evidence)[:2]
    if evidence[first] - evidence[second] >= OBJECT_LEAD:
        return 0.0
    return module.index.materials.timbres.contrast(int(first), int(second))


def _novelty(focus: Focus) -> Array:
    """For each of DIRECTIONS: 0 near an earlier view, and 1 at a right angle to them all."""
    nearest = np.max(DIRECTIONS @ np.reshape(focus.looks, (-1, 3)).T, axis=1, initial=-1.0)
    gap = np.arccos(np.minimum(nearest, 1))
    rise = np.minimum(
        gap / (3 * VIEW_GAP), 1.1 - gap / (30 * VIEW_GAP)
    )  # the far side is a long way
    return np.asarray(rise * (gap > VIEW_GAP / 2))


def _untouched(focus: Focus, location: Array) -> Array:
    touches = np.reshape(focus.touches, (-1, 1, 3))
    gap = np.linalg.norm(location - touches, axis=2).min(0, initial=np.inf)
    return np.asarray(np.minimum(gap / (0.5 * focus.radius + 0.005), 1))


def _tap_spots(surface: Array, focus: Focus) -> tuple[Array, Array, Array]:
    """How good a place each seen percept is for the finger: flat, facing up, and not yet tried."""
    surface = surface[:: 1 + len(surface) // 400]
    location, normal = surface["location"].astype(float), surface["normal"].astype(float)
    merit = (
        (1.2 + normal @ UP) / 2.2 * surface["normal_noise"].min(initial=1) / surface["normal_noise"]
    )
    return merit * _untouched(focus, location), location, normal


def _looks(nats: Array, focus: Focus, distance: float, reason: str) -> list[tuple[float, Goal]]:
    centre = focus.centre
    return [
        (nats[i], Goal("look", centre, DIRECTIONS[i], distance, reason))
        for i in np.flatnonzero(nats > 0)
    ]


def _contacts(
    sense: Sense, nats: Array, location: Array, normal: Array
) -> list[tuple[float, Goal]]:
    nats = nats * (normal @ UP > -0.3)  # nothing reaches an underside
    best = [i for i in np.argsort(-nats)[:TOUCH_GOALS] if nats[i] > 0]
    return [
        (nats[i], Goal(sense, location[i], normal[i], APPROACH, f"to {sense} it")) for i in best
    ]


def _best_first(offers: list[tuple[float, Goal]]) -> list[Goal]:
    return [goal for _, goal in sorted(offers, key=lambda offer: -offer[0])]
