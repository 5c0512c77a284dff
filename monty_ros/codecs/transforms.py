"""Poses in messages, and the buffer of TF's transforms."""

import math
from bisect import bisect_left, insort
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monty_ros.codecs.headers import JUMP, SECOND, Fields, Header, Message
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, orientation_of

HISTORY = 10 * SECOND
MAX_SAMPLES = 10_000  # of one frame
MAX_FRAMES = 5000


class MissingTransform(MontyError):
    """It may yet arrive."""


class Sample(NamedTuple):
    stamp: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]  # xyzw, of unit length


class Link(NamedTuple):
    parent: str
    static: bool
    samples: list[Sample]  # oldest first


def xyz(values: Array) -> Fields:
    """A point, a vector or, with four values, a quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))


def encode_pose(pose: Array) -> Fields:
    return {"position": xyz(pose[:3, 3]), "orientation": xyz(orientation_of(pose))}


def encode_transforms(header: Header, poses: Mapping[str, Array]) -> list[Fields]:
    """Each pose carries the frame that it is named for into the header's."""
    return [
        {
            **header.fields,
            "child_frame_id": child,
            "transform": {"translation": xyz(pose[:3, 3]), "rotation": xyz(orientation_of(pose))},
        }
        for child, pose in poses.items()
    ]


class Transforms:
    """It interpolates between transforms, and never guesses beyond them."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}  # by child

    def add(self, message: Message, static: bool = False) -> None:
        """Take in a TFMessage. A bad transform in it does not cost the good ones."""
        bad = [each.child_frame_id for each in message.transforms if not self._add(each, static)]
        if bad:
            raise MontyError(f"the transform of {bad[0]!r} is no rigid pose between two frames.")

    def root(self, frame: str) -> str:
        return self._ancestry(frame)[-1]

    def moves(self, frame: str) -> bool:
        """Whether any transform between a frame and its root is not static."""
        return not all(self._links[child].static for child in self._ancestry(frame)[:-1])

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The pose that carried `source` into `target` at that time."""
        up, down = self._ancestry(source), self._ancestry(target)
        if not (shared := [frame for frame in up if frame in down]):
            raise MissingTransform(
                f"no transform joins {source!r} to {target!r}: "
                f"their trees end at {up[-1]!r} and {down[-1]!r}."
            )
        one, other = (self._chain(side[: side.index(shared[0])], stamp) for side in (up, down))
        return np.asarray(invert(other) @ one)

    def _add(self, message: Message, static: bool) -> bool:
        (stamp, parent), child = Header.of(message), message.child_frame_id.lstrip("/")
        t, q = message.transform.translation, message.transform.rotation
        size = math.hypot(q.x, q.y, q.z, q.w)
        if not (abs(size - 1) < 0.1 and math.isfinite(t.x + t.y + t.z) and child and parent):
            return False
        if child in self._ancestry(parent):
            return False
        link = self._links.get(child)
        if link and not (static or link.static) and stamp < link.samples[-1].stamp - JUMP:
            self._links = {name: kept for name, kept in self._links.items() if kept.static}
            link = None
        if static or not link or link[:2] != (parent, static):
            if child not in self._links and len(self._links) >= MAX_FRAMES:
                raise MontyError(f"TF has over {MAX_FRAMES} frames.")
            link = self._links[child] = Link(parent, static, [])
        turn = q.x / size, q.y / size, q.z / size, q.w / size
        samples = link.samples
        insort(samples, Sample(stamp, (t.x, t.y, t.z), turn))
        old = bisect_left(samples, (samples[-1].stamp - HISTORY,))
        del samples[: max(old, len(samples) - MAX_SAMPLES)]
        return True

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while link := self._links.get(frames[-1]):
            frames.append(link.parent)
        return frames

    def _chain(self, frames: list[str], stamp: int) -> Array:
        pose = np.eye(4)
        for frame in frames:
            pose = self._at(frame, stamp) @ pose
        return pose

    def _at(self, child: str, stamp: int) -> Array:
        parent, static, samples = self._links[child]
        if static:
            return make_pose(*samples[0][1:])
        if not samples[0].stamp <= stamp <= samples[-1].stamp:
            raise MissingTransform(
                f"the transform from {child!r} to {parent!r} is known from "
                f"{samples[0].stamp / SECOND:.3f} to {samples[-1].stamp / SECOND:.3f} s, "
                f"but not at {stamp / SECOND:.3f} s."
            )
        after = bisect_left(samples, (stamp,))
        if samples[after].stamp == stamp:
            return make_pose(*samples[after][1:])
        return _between(samples[after - 1], samples[after], stamp)


def _between(a: Sample, b: Sample, stamp: int) -> Array:
    """Along a straight line, and turning steadily the short way round."""
    share = (stamp - a.stamp) / (b.stamp - a.stamp)
    shares, cosine = np.array([1 - share, share]), float(np.dot(a.orientation, b.orientation))
    turns = shares * np.sinc(shares * math.acos(min(abs(cosine), 1)) / math.pi)
    turns[1] *= math.copysign(1, cosine)
    return make_pose(shares @ [a.position, b.position], turns @ [a.orientation, b.orientation])
