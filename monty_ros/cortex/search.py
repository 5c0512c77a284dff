"""How hard a learning module looks for hypotheses, and when."""

import math

import numpy as np

from monty_ros.cortex import hypotheses
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.shapes import Shapes
from monty_ros.cortex.shortlist import plausibility
from monty_ros.cortex.trail import Sensed

PERCEPTS_A_SEARCH = 3
CONTENT = 20.0  # nats; with such a leader, rivals are sought only before an answer
PUZZLED = 14.0  # percepts; if nothing fits by then, it looks harder

# Reference percepts, and objects tried for each.
SEARCHES = 24
BIRTHS = 12
CHECKS = 12  # before any answer
CHECK_BIRTHS = 8
LAST_CHECKS = 20  # before "unknown"
LAST_BIRTHS = 16

SHORTLIST = 96  # objects that one search tries, however many are known
NUDGES = 40
BLUR = {"location_noise": 0.004, "normal_noise": 0.25}  # between the poses of a sweep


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
        if len(living) and living[0]["evidence"] >= CONTENT:
            return living
        if (
            not len(trail.views)
            and trail.weight > PUZZLED
            and not (len(living) and living[0]["evidence"] > 0)
        ):
            return self._search(trail, living, min(2 * fresh, self._searches, CHECKS), LAST_BIRTHS)
        count = min(math.ceil(fresh / PERCEPTS_A_SEARCH), self._searches)
        return self._search(trail, living, count, BIRTHS)

    def double_check(self, trail: Sensed, living: Array) -> Array:
        """A lead means little until rivals have been looked for in earnest."""
        living = self._search(trail, living, CHECKS, CHECK_BIRTHS)
        if not len(living) or living[0]["evidence"] < 0:
            living = self._search(trail, living, LAST_CHECKS, LAST_BIRTHS)
        return hypotheses.challenge(self.tables, trail, living, NUDGES)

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
