"""A policy that learns a thing by circling it."""

import logging
import math

import numpy as np

from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.policy import Means, Policy

log = logging.getLogger("monty_ros.tabletop")


class Orbit(Policy):
    def __init__(self, views: int = 8, degrees_up: float = 50.0) -> None:
        super().__init__()
        self.views, self.rise = views, math.radians(degrees_up)

    def to_learn(self, focus: Focus, means: Means) -> list[Goal]:
        """Every view that is left, the best first. The robot takes the first that it can reach."""
        turns = np.linspace(0, math.tau, self.views, endpoint=False)
        out, up = math.cos(self.rise), math.sin(self.rise)
        ring = [np.array([out * math.cos(turn), out * math.sin(turn), up]) for turn in turns]
        left = [way for way in ring if all(way @ look < 0.999 for look in focus.looks)]
        log.debug("%d of %d views are left", len(left), self.views)
        return [Goal("look", focus.centre, way, means.range, "to circle it") for way in left]
