"""Loading the kernels before they are needed, so that the first answer is as quick as the rest."""

from functools import cache

import numpy as np

from monty_ros.cortex.percepts import Percepts
from monty_ros.mind import Mind
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading, Intrinsics
from monty_ros.senses.vision import VisionSensorModule


def warm_mind(mind: Mind) -> None:
    """Build the memory's index, and recognise one of its own models."""
    points = next((model.points for model in mind.memory.index.models), np.empty(0))[:60]
    if len(points):
        mind.recognize(Percepts.at(points["location"], points["normal"], colour=points["colour"]))


@cache
def warm_eye() -> None:
    """Look at a block on a table."""
    depth = np.ones((48, 64), np.float32)
    depth[16:32, 24:40] = 0.95
    rgb = np.zeros((48, 64, 3), np.uint8)
    frame = CameraReading(depth=depth, rgb=rgb, intrinsics=Intrinsics(64, 64, 32, 24))
    for segment in VisionSensorModule().segment(frame):
        segment.percepts(1)


def compile_kernels(progress: Progress = quietly) -> None:
    """Run every kernel once, on the types that real work gives it, which caches it on disk."""
    for exercise in progress([_scan, _arm, _base], "Compiling"):
        exercise()


def _scan() -> None:
    from monty_ros.bodies.recordings.meshes import read_mesh
    from monty_ros.bodies.twin.catalogue import mesh_path
    from monty_ros.senses.scan import scan

    mind = Mind()
    for name in "mug", "soup_can":
        mind.learn(name, scan(read_mesh(mesh_path(name))))
    warm_mind(mind)
    warm_eye()


def _arm() -> None:
    _work("so101")


def _base() -> None:
    _work("house")


def _work(robot: str) -> None:
    from monty_ros.ai import AI
    from monty_ros.bodies.twin.scene import default_scene

    ai = AI(2)
    with default_scene(ai, robot):
        ai.run("learn mug")
        ai.run("identify")
