"""The focus: where the thing that is being attended to is, as far as it has been sensed."""

from collections import deque

import numpy as np

from monty_ros.cortex.goals import Goal
from monty_ros.cortex.percepts import Array, Percepts

MAX_POINTS = 600
MAX_VIEWS = 12
TOUCHING = 0.015  # metres between two views' surfaces, for them to be of one thing


class Focus:
    def __init__(self, points: Array) -> None:
        self.points = points  # (N, 3), in the fixed frame
        self.looks: list[Array] = []  # the directions that it has been seen from
        self.touches: list[Array] = []  # where the finger has been sent
        self.views: deque[Percepts] = deque(maxlen=MAX_VIEWS)  # a sample of each of the latest

    @property
    def centre(self) -> Array:
        return np.asarray((self.points.min(0) + self.points.max(0)) / 2)

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points - self.centre, axis=1).max())

    def holds(self, points: Array) -> bool:
        """Are these points, such as a segment's, on the same thing?"""
        half = np.ptp(self.points, axis=0) / 2
        if (np.abs(np.median(points, axis=0) - self.centre) < half + TOUCHING).all():
            return True
        ours, theirs = self.points - self.centre, points[:: 1 + len(points) // 100] - self.centre
        squares = np.square(theirs).sum(1)[:, None] + np.square(ours).sum(1) - 2 * theirs @ ours.T
        near = squares < (TOUCHING + 0.05 * half.max()) ** 2
        return bool(near.any(1).mean() > 0.15 or near.any(0).mean() > 0.5)

    def note(self, goal: Goal) -> None:
        """Remember that a goal has been pursued, so that the next is another."""
        if goal.sense == "look":
            self.looks.append(goal.direction)
        else:
            self.touches.append(goal.location)

    def grow(self, points: Array) -> None:
        self.points = np.vstack([self.points, points])
        if len(self.points) > MAX_POINTS:
            extremes = np.append(self.points.argmin(0), self.points.argmax(0))
            kept = np.linspace(0, len(self.points) - 1, MAX_POINTS - len(extremes)).astype(int)
            self.points = self.points[np.append(kept, extremes)]
