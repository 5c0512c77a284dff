"""The truth of one input, frame by frame, from wherever it is kept."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.bodies.recordings.frames import OPTICAL, Frame
from monty_ros.codecs.clouds import decode_cloud
from monty_ros.codecs.headers import SECOND, Header, Message
from monty_ros.codecs.streams import CLOUD, SURFACES, TF, TRUTH
from monty_ros.cortex.memory import Memory
from monty_ros.errors import MontyError
from monty_ros.evaluation.labels import Frames, Label
from monty_ros.evaluation.scoring import PoseError, pose_error
from monty_ros.geometry import Array, invert, make_pose, transform
from monty_ros.readings import CameraReading

SAME_FRAME = 0.002  # metres from the true surface, on average, of a model that shares its frame
CELL = 0.008  # metres of an object's outline that are visible or hidden together
SEEN = 0.015  # metres between a point and the depth in front of it
STALE = SECOND // 2  # between a frame and the twin's truth


class Truth:
    """`frames` come first. With none, it takes what the twin recorded in the bag, if anything."""

    def __init__(self, memory: Memory, frames: Frames | None, bag: Bag | None = None) -> None:
        self._memory, self._bag, self._frames = memory, bag, frames or {}
        self._twin = _topic(bag, TF, TRUTH) if frames is None else ""
        self._shapes: dict[str, Array] = {}
        if bag and self._twin:
            self._stamps = np.array([_stamp(message) for message in bag.messages(self._twin)])
            for cloud in bag.messages(topic) if (topic := _topic(bag, CLOUD, SURFACES)) else ():
                self._shapes[cloud.header.frame_id] = decode_cloud(cloud).shaped("location", -1, 3)
        self._surface = cache(lambda name: KDTree(self._points(name)))
        self._shares_frame = cache(self._lies_on_truth)

    def labels(self, frame: Frame | None) -> list[Label] | None:
        """None where it says nothing. An input that is no recording has no frame."""
        own = self._frames.get(frame.number) if frame else None
        always = self._recorded(frame) if frame and self._twin else self._frames.get(None)
        if own is None and always is None:
            return None
        labels = [self._placed(label, frame) for label in own or ()]
        return labels + [self._in_view(self._placed(label, frame), frame) for label in always or ()]

    def measure(self, name: str, true: Array, reported: Array) -> PoseError:
        """A model that a robot taught itself has a frame of its own, so only its surface counts."""
        if self._shares_frame(name):
            return pose_error(self._surface(name), true, reported)
        return PoseError(1000 * self._apart(name, invert(true) @ reported), np.nan)

    def _lies_on_truth(self, name: str) -> bool:
        return name not in self._shapes or self._apart(name, np.eye(4)) < SAME_FRAME

    def _apart(self, name: str, pose: Array) -> float:
        points = transform(pose, self._memory[name].points["location"])
        return float(np.mean(self._surface(name).query(points)[0]))

    def _points(self, name: str) -> Array:
        if name in self._shapes:
            return self._shapes[name]
        return self._memory[name].points["location"]

    def _placed(self, label: Label, frame: Frame | None) -> Label:
        """In the frame that answers are given in."""
        if frame and label.pose is not None:
            if label.frame_id not in (None, frame.frame_id, OPTICAL):
                raise MontyError(
                    f"{frame.source}: its answers are in {frame.frame_id!r}, but the truth of "
                    f"{label.name!r} is in {label.frame_id!r}. Give it in that, or {OPTICAL!r}."
                )
            if label.optical or label.frame_id == OPTICAL != frame.frame_id:
                label = label._replace(pose=frame.eye @ label.pose, optical=False)
        return label._replace(known=label.name in self._memory)

    def _in_view(self, label: Label, frame: Frame | None) -> Label:
        if not (frame and label.known) or label.pose is None or label.visible is not None:
            return label
        if not len(points := self._points(label.name)):
            return label
        seen = transform(invert(frame.eye) @ label.pose, points)
        return label._replace(visible=visible_share(seen, frame.reading))

    def _recorded(self, frame: Frame) -> list[Label] | None:
        gaps = np.abs(self._stamps - round(frame.reading.stamp * SECOND))
        if not self._bag or gaps.min() > STALE:
            return None
        labels = []
        for each in self._bag.read(self._twin, int(gaps.argmin())).transforms:
            t, q = each.transform.translation, each.transform.rotation
            labels += [Label(each.child_frame_id, make_pose((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)))]
        return labels


def visible_share(points: Array, frame: CameraReading) -> float:
    """Of the outline of a surface in the optical frame: how much the depth image shows."""
    if points[:, 2].min() <= 0:
        return 0.0
    (fx, fy, cx, cy), (height, width) = frame.intrinsics, frame.depth.shape
    rays = points[:, :2] / points[:, 2:]
    column, row = np.round(rays * (fx, fy) + (cx, cy)).astype(int).T
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    depth = frame.depth[row * inside, column * inside]
    seen = inside & (depth > 0) & (np.abs(depth - points[:, 2]) < SEEN)
    if not seen.any():
        return 0.0
    cells = (np.floor(rays * points[:, 2].mean() / CELL) @ (1, 2**16)).astype(np.int64)
    return len(np.unique(cells[seen])) / len(np.unique(cells))


def _topic(bag: Bag | None, kind: str, name: str) -> str:
    return next((topic for topic in bag.named(kind) if topic.endswith(name)), "") if bag else ""


def _stamp(message: Message) -> int:
    return next((Header.of(each).stamp for each in message.transforms), -SECOND)
