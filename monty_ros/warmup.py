"""Loading the kernels before they are needed, so that the first answer is as quick as the rest."""

from functools import cache
from itertools import count

import numpy as np

from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.likeness import disagreement, looks_different
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.pool import HYPOTHESIS, load
from monty_ros.cortex.shortlist import plausibility
from monty_ros.cortex.tracking import Tracker
from monty_ros.cortex.trail import Trail
from monty_ros.mind import Mind
from monty_ros.readings import CameraReading, Intrinsics
from monty_ros.senses.vision import VisionSensorModule


def warm_mind(mind: Mind) -> None:
    """Build the memory's index, and recognise one of its own models."""
    _, models, shapes, _ = mind.memory.index
    if shapes:
        points = models[0].points[:60]
        mind.recognize(Percepts.at(points["location"], points["normal"], colour=points["colour"]))
        guess = load(np.zeros(1, HYPOTHESIS)[0])  # for the kernels that only a rival calls on
        looks_different(shapes.tables, guess, guess)
        disagreement(shapes.tables, guess, guess)
        plausibility(shapes.profiles, Trail().sensed)


@cache
def warm_eye() -> None:
    """Look at a block on a table."""
    depth = np.ones((48, 64), np.float32)
    depth[16:32, 24:40] = 0.95
    rgb = np.zeros((48, 64, 3), np.uint8)
    frame = CameraReading(depth=depth, rgb=rgb, intrinsics=Intrinsics(64, 64, 32, 24))
    eye, mind = VisionSensorModule(), Mind()
    for segment in eye.segment(frame):
        segment.percepts(1)
    tracker = Tracker(mind.memory.index, count())
    for _ in range(2):
        tracker.see(Lattice(eye.lattice(frame)), mind.ponder)
