"""A study of one object from a recording: its views, placed in one frame."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, make_pose, unit
from monty_ros.progress import Progress, quietly
from monty_ros.readings import CameraReading
from monty_ros.senses.segments import back_project
from monty_ros.senses.supports import find_supports
from monty_ros.teaching.choosing import Choice, choose
from monty_ros.teaching.following import Follower
from monty_ros.teaching.sights import Bounds, Sight
from monty_ros.teaching.views import View, agreed

log = logging.getLogger(__name__)

LOOKS = 60  # frames that are looked at, if that takes no longer a stride than the next
STRIDE = 10  # frames, over which a hand turns a thing as far as it can be followed
MAX_LOOKS = 300
REWOUND = 16  # frames that are held at once, to go through them backwards
CHANGED = 0.002  # the share of a picture that must differ from the last one looked at
NOISE = 12  # by more than this, in 255ths of a colour or else in mm of depth
OFTEN = 0.3  # of the frames
COLLAR = 0.05  # metres around an object, in which its support is looked for


@dataclass(frozen=True)
class Study:
    source: str
    views: list[Percepts]  # in a frame with z up, and x to the right in the first picture
    camera: Array  # the first picture's optical frame, in that frame
    frame: int  # the first picture's number
    box: tuple[int, ...]  # the object's left, top, right and bottom there, in pixels


def study(recording: Recording, choice: Choice, progress: Progress = quietly) -> Study:
    """Follow the chosen object to the recording's end, and back to its beginning."""
    first = chosen_frame(recording, choice)
    sight = Sight(first.reading)
    own, bounds = choose_in(first, sight, choice)
    view = View.of(sight, own, first.reading.pose, np.eye(4))
    up = _up(first.reading, view.cloud.location)
    follower, looks = Follower(view, bounds, up, recording.posed), 1
    count, start = len(recording), recording.numbers.index(first.number)
    stride = max(min(math.ceil(count / LOOKS), STRIDE), math.ceil(count / MAX_LOOKS), 1)
    after, before = (recording.numbers[start::step][1:] for step in (stride, -stride))
    forwards = progress(recording.read(after), recording.source, len(after))
    backwards = progress(_backwards(recording, before, first.number), recording.source, len(before))
    for frames in forwards, backwards:
        follower.rewind()
        for frame in _changed(frames, first):
            follower.see(frame.reading)
            looks += 1
    if follower.lost > OFTEN * looks:
        log.warning(
            "%r: the object was lost in %d of %d frames, which taught nothing. "
            "Move more slowly, and keep all of it in view.",
            *(recording.source, follower.lost, looks),
        )
    ahead = unit(np.cross(up, (1, 0, 0)))
    camera = make_pose()
    camera[:3, :3] = np.cross(ahead, up), ahead, up
    outline = np.round([*sight.pixels[own].min(0), *sight.pixels[own].max(0)]).astype(int)
    views = agreed(follower.settle(), camera)
    return Study(recording.source, views, camera, first.number, tuple(outline.tolist()))


def choose_in(frame: Frame, sight: Sight, choice: Choice) -> tuple[Array, Bounds]:
    try:
        return choose(sight, choice)
    except MontyError as error:
        raise MontyError(f"{frame.source}: in frame {frame.number}, {error}") from None


def chosen_frame(recording: Recording, choice: Choice) -> Frame:
    """The frame that the user points in: the first with depth, from the one that they name."""
    if not (numbers := recording.numbers):
        raise MontyError(f"{recording.source}: it has no depth images to point in.")
    if choice.frame is not None:
        if choice.frame not in numbers:
            raise MontyError(
                f"{recording.source}: it has no frame {choice.frame}. "
                f"Its frames are from {numbers[0]} to {numbers[-1]}."
            )
        numbers = numbers[numbers.index(choice.frame) :]
    for frame in recording.read(numbers):
        if (frame.reading.depth > 0).any():
            return frame
    raise MontyError(f"{recording.source}: it has no frame with depth to learn from.")


def _backwards(recording: Recording, numbers: Sequence[int], whole: int) -> Iterator[Frame]:
    """A recording is only read forwards, and fails if nothing that is asked for is `whole`."""
    for start in range(0, len(numbers), REWOUND):
        yield from reversed(
            [*recording.read([*numbers[start : start + REWOUND][::-1], whole])][:-1]
        )


def _changed(frames: Iterable[Frame], first: Frame) -> Iterator[Frame]:
    """Those that have depth, and that show more than the last did with new noise."""
    last = _thumbnail(first.reading)
    for frame in frames:
        picture = _thumbnail(frame.reading)
        differs = (np.abs(picture - last).max(2) > NOISE).mean() > CHANGED
        if differs and (frame.reading.depth > 0).any():
            last = picture
            yield frame


def _thumbnail(reading: CameraReading) -> Array:
    image = 1000 * np.nan_to_num(reading.depth) if reading.rgb is None else reading.rgb
    small = cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(small).astype(np.float32)


def _up(reading: CameraReading, location: Array) -> Array:
    """The normal of what the object stands on, or else the picture's up, in the optical frame."""
    points = back_project(reading.depth, reading.intrinsics)
    support = points[find_supports(points) < 1][::7]
    collar = support[
        ((support > location.min(0) - COLLAR) & (support < location.max(0) + COLLAR)).all(1)
    ]
    if len(collar) > 50:
        spread, axes = np.linalg.eigh(np.cov(collar.T))
        normal = axes[:, 0] * -np.sign(axes[:, 0] @ collar[0])
        is_wall = normal[1] > -0.3 and reading.pose[2, :3] @ normal < 0.7 and normal[2] > -0.9
        if spread[0] < 0.02 * spread[1] and not is_wall:
            return normal
    return np.array([0.0, -1.0, 0.0])
