"""How hard a learning module looks for hypotheses, and when."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.cortex import hypotheses
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.shapes import Shapes
from monty_ros.cortex.shortlist import plausibility
from monty_ros.cortex.trail import Sensed

PUZZLED = 14.0  # percepts; if nothing fits by then, it looks harder

# Reference percepts.
SEARCHES = 24
CHECKS = 12  # before any answer
LAST_CHECKS = 20  # before "unknown"
LAST_BIRTHS = 16  # objects tried for each of those

SHORTLIST = 96  # objects that one search tries, however many are known
BLUR = {"location_noise": 0.004, "normal_noise": 0.25}  # between the poses of a sweep


class Pace(NamedTuple):
    content: float  # nats; with such a leader, rivals are sought only before an answer
    percepts: int  # fresh ones, for each new reference
    births: int  # objects tried for each reference
    check_births: int  # the same, before an answer
    nudges: int


THOROUGH = Pace(20.0, 3, 12, 8, 40)
BRISK = Pace(10.0, 5, 7, 5, 12)  # for a walk, whose every step brings another chance


def _pace(trail: Sensed) -> Pace:
    return THOROUGH if len(trail.views) or len(trail.paths) else BRISK


class Search:
    """`effort` is this module's share of the work, where several follow one object."""

    def __init__(self, shapes: Shapes, effort: float) -> None:
        self.tables, self.pairs, self._profiles, self._objects = shapes
        self._searches = math.ceil(effort * SEARCHES)
        self._rng = np.random.default_rng(0)

    def follow(self, trail: Sensed, living: Array, fresh: int) -> Array:
        """Keep up with a trail that has some fresh percepts."""
        living = hypotheses.rescore(self.tables, trail, living)
        if len(trail.paths) and not len(trail.views):
            return self._sweep(trail, living)
        if len(living) and living[0]["evidence"] >= _pace(trail).content:
            return living
        if (
            not len(trail.views)
            and trail.weight > PUZZLED
            and not (len(living) and living[0]["evidence"] > 0)
        ):
            return self._search(trail, living, min(2 * fresh, self._searches, CHECKS), LAST_BIRTHS)
        count = min(math.ceil(fresh / _pace(trail).percepts), self._searches)
        return self._search(trail, living, count, _pace(trail).births)

    def double_check(self, trail: Sensed, living: Array) -> Array:
        """A lead means little until rivals have been looked for in earnest."""
        living = self._search(trail, living, CHECKS, _pace(trail).check_births)
        if not len(living) or living[0]["evidence"] < 0:
            living = self._search(trail, living, LAST_CHECKS, LAST_BIRTHS)
        return hypotheses.challenge(self.tables, trail, living, _pace(trail).nudges)

    def _search(self, trail: Sensed, living: Array, count: int, births: int) -> Array:
        references = self._rng.permutation(len(trail.percepts))[:count]
        objects = self._objects
        if len(objects) > SHORTLIST:
            objects = objects[np.argsort(plausibility(self._profiles, trail)[objects])[-SHORTLIST:]]
        return hypotheses.search(
            self.tables, self.pairs, trail, living, objects, references, births
        )

    def _sweep(self, trail: Sensed, living: Array) -> Array:
        percepts = trail.percepts.copy()
        for name, blur in BLUR.items():
            percepts[name] = np.hypot(percepts[name], blur)
        # Any touch with a sound normal will do, and another each time gives another chance.
        noise = trail.percepts["normal_noise"] * self._rng.uniform(1, 2, len(percepts))
        blurred = trail._replace(percepts=percepts)
        return hypotheses.sweep(
            self.tables, self.pairs, trail, blurred, living, self._objects, int(noise.argmin())
        )
