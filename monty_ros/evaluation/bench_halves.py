"""Objects taught from every other frame of a real recording, and sought in the frames between.

They lie still and the camera's poses are known, so where each was taught is where it truly is.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from monty_ros.ai import AI
from monty_ros.bodies.recordings.frames import Frame
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.cortex.memory import Memory
from monty_ros.errors import MontyError
from monty_ros.evaluation.scoring import FOUND_MM, NEAR_MM, pose_error
from monty_ros.files import recognize_recording
from monty_ros.geometry import Array, invert, transform
from monty_ros.learner import teach
from monty_ros.progress import Progress, quietly
from monty_ros.senses.scan import scan
from monty_ros.teaching.choosing import Choice
from monty_ros.teaching.lessons import learn_study
from monty_ros.teaching.studies import chosen_frame, study

READ = 0.015  # metres of depth, within which a camera has read a model's point


@dataclass
class Sought:
    """Counts of the frames that were not taught from."""

    frames: int = 0
    found: int = 0  # within FOUND_MM
    half_visible: int = 0  # half of its model has depth
    found_of_those: int = 0
    misplaced: int = 0  # names that are further off than FOUND_MM, but within NEAR_MM
    named_elsewhere: int = 0


def bench_halves(
    source: Path,
    things: Mapping[str, Choice],
    meshes: Mapping[str, Path],
    progress: Progress = quietly,
) -> dict[str, Sought]:
    """`meshes` are learned too. None of them is in view, so each name of theirs is wrong."""
    recording = open_recording(source)
    if not recording.posed:
        raise MontyError(f"{source}: this needs a camera that moves, and its poses.")
    if both := things.keys() & meshes.keys():
        raise MontyError(f"A mesh is named {min(both)!r} too. Give the thing another name.")
    taught, memory, places = replace(recording, numbers=recording.numbers[::2]), Memory(), {}
    for name, choice in things.items():
        pose = learn_study(memory, name, study(taught, choice, progress))
        places[name] = chosen_frame(taught, choice).reading.pose @ pose
    for name, path in progress(meshes.items(), "Learning"):
        teach(memory, name, scan(read_mesh(path)))

    counts, others = {name: Sought() for name in things}, Sought()
    for frame in progress(recording.read(recording.numbers[1::2]), "Recognising"):
        ai = AI()  # a new one, which has nothing to track from the frame before
        ai.memory = memory
        results = list(recognize_recording(ai, replace(recording, numbers=[frame.number])))
        others.frames += 1
        others.named_elsewhere += sum(result.object in meshes for result in results)
        for name, count in counts.items():
            points, true = memory[name].points, invert(frame.reading.pose) @ places[name]
            surface = KDTree(points["location"])
            poses = [r.pose for r in results if r.object == name and r.pose is not None]
            errors = [pose_error(surface, frame.eye @ true, pose).adds_mm for pose in poses]
            found, near = (any(error < most for error in errors) for most in (FOUND_MM, NEAR_MM))
            visible = _visible(transform(true, points["location"]), frame) >= 0.5
            count.frames += 1
            count.found += found
            count.half_visible += visible
            count.found_of_those += found and visible
            count.misplaced += near and not found
            count.named_elsewhere += len(poses) - near
    return counts | {"all the meshes": others}


def _visible(location: Array, frame: Frame) -> float:
    """The share of some locations, in the optical frame, that the camera read."""
    depth = cv2.dilate(frame.reading.depth, np.ones((3, 3), np.uint8))  # over pinholes
    lens, z = np.array(frame.reading.intrinsics), location[:, 2]
    pixels = np.round(location[:, :2] / z[:, None] * lens[:2] + lens[2:]).astype(int)
    within = ((pixels >= 0) & (pixels < depth.shape[::-1])).all(1)
    x, y = pixels[within].T
    return float(np.count_nonzero(np.abs(depth[y, x] - z[within]) < READ) / len(z))
