"""Results as users see them in ROS: detections, TF frames and markers."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from monty_ros.actions import Result
from monty_ros.codecs.headers import Fields, Header
from monty_ros.codecs.transforms import encode_pose, encode_transforms, xyz
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.geometry import Array, make_pose

ARROW, CUBE, TEXT, DELETE = 0, 1, 9, 2  # as visualization_msgs/Marker numbers them
LABEL = 0.02  # metres high
GREEN, WHITE, ORANGE = (0.2, 0.8, 0.4, 0.4), (1.0, 1.0, 1.0, 1.0), (1.0, 0.6, 0.1, 1.0)


class Detection(NamedTuple):
    name: str
    score: float
    pose: Array
    centre: Array  # the pose of its box
    size: Array
    track: int | None

    def displaces(self, old: "Detection") -> bool:
        apart = math.dist(self.centre[:3, 3], old.centre[:3, 3])
        return self.track is None and bool(apart <= min(*self.size, *old.size) / 2)


class Detections:
    """The objects that have been named and placed, by the name of their TF frame."""

    def __init__(self, memory: Mapping[str, ObjectModel]) -> None:
        self._memory = memory
        self._found: dict[str, Detection] = {}
        self._holders: dict[str, tuple[str, int | None]] = {}  # each frame's last name and track
        self._marked = 0

    def replace(self, results: Iterable[Result]) -> None:
        """A tracked object keeps its frame, and has it back after being hidden, if it is free.

        Any other displaces what was found where it is.
        """
        found: list[Detection] = []
        for new in filter(None, map(self._detection, results)):
            found = [old for old in found if not new.displaces(old)] + [new]
        had = {holder: frame for frame, holder in self._holders.items()}
        kept = [
            None if new.track is None else had.pop((new.name, new.track), None) for new in found
        ]
        self._found = {}
        for new, frame in zip(found, kept, strict=True):
            name = "monty/" + re.sub(r"[\s/]", "_", new.name)
            frames = chain([name], (f"{name}_{n}" for n in count(2)))
            free = (each for each in frames if each not in self._found and each not in kept)
            frame = frame or next(free)
            self._found[frame], self._holders[frame] = new, (new.name, new.track)

    def _detection(self, result: Result) -> Detection | None:
        name, pose = result.object, result.pose
        if name is None or name not in self._memory or pose is None:
            return None  # unknown, or since merged or forgotten
        middle, size = _box(self._memory[name])
        return Detection(
            name, result.confidence, pose, pose @ make_pose(middle), size, result.track
        )

    def array(self, header: Header) -> Fields:
        detections = [
            header.fields
            | {
                "id": frame,
                "bbox": {"center": encode_pose(centre), "size": xyz(size)},
                "results": [
                    {
                        "hypothesis": {"class_id": name, "score": score},
                        "pose": {"pose": encode_pose(pose)},
                    }
                ],
            }
            for frame, (name, score, pose, centre, size, _) in self._found.items()
        ]
        return header.fields | {"detections": detections}

    def frames(self, header: Header) -> Fields:
        poses = {frame: found.pose for frame, found in self._found.items()}
        return {"transforms": encode_transforms(header, poses)}

    def markers(self, header: Header) -> Fields:
        """A box and a label for each. Those that the last call drew, and are gone, are deleted."""
        markers: list[Fields] = []
        for i, (name, _, _, centre, size, _) in enumerate(self._found.values()):
            box = {"type": CUBE, "pose": encode_pose(centre), "scale": xyz(size)}
            label = {"type": TEXT, "pose": box["pose"], "scale": {"z": LABEL}, "text": name}
            markers += (
                _marker(header, "objects", i, GREEN) | box,
                _marker(header, "names", i) | label,
            )
        for i in range(len(self._found), self._marked):
            markers += (_marker(header, ns, i) | {"action": DELETE} for ns in ("objects", "names"))
        self._marked = len(self._found)
        return {"markers": markers}


def goal_marker(header: Header, goal: Goal | None) -> Fields:
    """An arrow along the sensor's way in."""
    marker = _marker(header, "goal", 0, ORANGE)
    if goal is None:
        return {"markers": [marker | {"action": DELETE}]}
    ends = [xyz(goal.location + goal.distance * goal.direction), xyz(goal.location)]
    return {
        "markers": [marker | {"type": ARROW, "points": ends, "scale": {"x": 0.003, "y": 0.008}}]
    }


def _marker(header: Header, kind: str, number: int, colour: tuple[float, ...] = WHITE) -> Fields:
    return header.fields | {
        "ns": kind,
        "id": number,
        "color": dict(zip("rgba", colour, strict=True)),
    }


@lru_cache(maxsize=256)
def _box(model: ObjectModel) -> tuple[Array, Array]:
    points = model.points["location"]
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
