"""What the checkers share."""

import numpy as np

from monty_ros.cortex.percepts import PERCEPT, Array, Percepts
from monty_ros.geometry import make_pose

# Of every made-up sensor: far from the origin, so that an answer in the wrong frame shows.
POSE = make_pose((2.0, -1.0, 0.8), (1, 0, 0, 0))


class Unmet(Exception):
    """A component breaks its role's contract."""


class Untried(Exception):
    """The rest of a check needs what it has not been given."""


def need(met: object, what: str) -> None:
    if not met:
        raise Unmet(what)


def is_unit(vectors: Array) -> bool:
    return bool(np.allclose(np.linalg.norm(vectors, axis=-1), 1, atol=0.01))


def need_percepts(percepts: object, source: str, near: Array, within: float) -> None:
    """Sound ones, of a surface that lies `within` metres of a point."""
    need(isinstance(percepts, Percepts), f"{source} must give Percepts")
    assert isinstance(percepts, Percepts)
    surface = percepts.surface
    need(surface.dtype == PERCEPT, f"{source} must make its percepts with Percepts.at")
    apart = np.linalg.norm(surface["location"] - near, axis=1)
    need((apart < within).all(), f"{source} must give locations in metres, in the fixed frame")
    need(is_unit(surface["normal"]), f"{source} must give normals of unit length")
    for noise in "location_noise", "normal_noise":
        need((surface[noise] > 0).all(), f"{source} must give a {noise} above 0")
