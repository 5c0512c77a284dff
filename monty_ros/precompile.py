"""Compiling every kernel ahead of time, by small real runs: they give it its real types."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from monty_ros.agents import FingerAgent
from monty_ros.ai import AI
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.codecs.images import decode_depth
from monty_ros.codecs.lenses import Lens, register
from monty_ros.cortex.policy import Policy
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.walks import write_walks
from monty_ros.files import recognize
from monty_ros.progress import Progress, quietly
from monty_ros.readings import Intrinsics
from monty_ros.teaching.lessons import learn

TICKS = {"handheld": 10, "so101": 120, "house": 120}  # in which each has looked, planned and moved


def compile_kernels(progress: Progress = quietly) -> None:
    """Kernels are kept on disk, so a second call takes only the time of the runs."""
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(folder, "memory.monty")
        for rig in progress([None, *TICKS], "Compiling"):
            if rig:
                _drive(rig, memory)
            else:
                _read_files(memory)
        _feel_and_extend(memory)
    _decode_depth()


def _read_files(memory: Path) -> None:
    """It learns one mug under two names, which a robot will then try hard to tell apart."""
    mug, folder = mesh_path("mug"), memory.parent
    list(write_walks({"walked": mug}, folder, episodes=1))
    (scene,) = write_scenes({"mug": mug}, folder, count=1)
    learn([mug, folder / "learn" / "walked.npz"], memory)
    list(recognize([mug, *folder.glob("test/*.npz"), scene], memory))


def _decode_depth() -> None:
    """A pixel with no reading, compressed as RVL and registered to another camera."""
    data = bytes(12) + np.array([1, 1, 1 << 28], "<u4").tobytes()
    depth = decode_depth(SimpleNamespace(format="16UC1; compressedDepth rvl", data=data))
    lens = Lens(Intrinsics(1.0, 1.0, 0.0, 0.0), (1, 1))
    register(depth, lens.intrinsics, np.eye(4), lens)


def _feel_and_extend(memory: Path) -> None:
    """Extend a model by looking, then touch it in the dark."""
    ai = AI().load(memory)
    with default_scene(ai, "handheld"):
        ai.run("learn mug")
    finger = AI(policy=Policy({"touch": 5})).load(memory).add_agents(FingerAgent().add_actuator())
    with default_scene(finger, "so101"):
        finger.run("identify")


def _drive(rig: str, memory: Path) -> None:
    ai = AI(num_learning_modules=2).load(memory)
    with default_scene(ai, rig):
        for _ in range(TICKS[rig]):
            ai.tick()
