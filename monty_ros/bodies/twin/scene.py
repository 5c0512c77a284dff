"""The default scene, which `sim` and `hil` share."""

from pathlib import Path

import numpy as np

from monty_ros.bodies.twin.environment import START, Environment, Mind
from monty_ros.motor.rig import Rig

ROOM = 4.0  # metres a side
PLACES = {"mug": (0, 0), "apple": (-0.03, 0.16), "soup_can": (-0.03, -0.16)}  # metres off centre
SPREAD = 4  # times further apart, for a robot that drives between them


def default_scene(ai: Mind, robot: str | Path = "so101", seed: int = 0) -> Environment:
    """A mug at the workspace's centre, with an apple to its left and a can to its right.

    A robot that drives has them on the floor ahead. The seed turns them, and draws the noise.
    """
    rig, base = Rig.load(robot), np.array([ROOM / 2, ROOM / 2, 0])
    centre, spread = ((START, 0), SPREAD) if rig.base else (rig.workspace.centre[:2], 1)
    env = Environment(width=ROOM, depth=ROOM, height=2.5, seed=seed).add_AI(ai, base, robot)
    for name, place in PLACES.items():
        spot = base + np.append(centre + spread * np.array(place), 0)
        env.add_object(name, spot, orientation=(0, 0, *env.rng.normal(size=2)))
    return env
