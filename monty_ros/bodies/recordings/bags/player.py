"""A bag's messages as readings.

Each topic has its own cursor, so the order of the file does not matter. Messages are matched by
their stamps, among those that were received at about the same time.
"""

import heapq
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

import numpy as np

from monty_ros.bodies.recordings.bags import realsense
from monty_ros.bodies.recordings.bags.bag import CURE, Bag
from monty_ros.bodies.recordings.bags.survey import Survey
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.codecs.audio import decode_audio
from monty_ros.codecs.cameras import SLOP, Camera, Topics
from monty_ros.codecs.headers import JUMP, SECOND, Header, Message, encode_time
from monty_ros.codecs.motion import decode_joints, decode_taxels
from monty_ros.codecs.transforms import MissingTransform, Transforms
from monty_ros.errors import MontyError
from monty_ros.readings import CameraReading, JointReading, Reading

LATE = 2 * SECOND  # by which a message may be received before or after those of the same stamp
MAX_SLOP = 0.2  # seconds between the colour and the depth of a slow camera
TREE_SAMPLES = 500  # messages of TF at the start, and again throughout, that show its tree
PERIOD_SAMPLES = 1000  # images that show a camera's rate

T = TypeVar("T")
log = logging.getLogger("monty_ros")


class Cursor:
    """Hands a topic's messages on in order. It passes over those that are damaged."""

    def __init__(self, bag: Bag, topic: str, take: Callable[[Message], object]) -> None:
        self.bag, self.topic, self.take = bag, topic, take
        self.times = bag.times(topic) if topic else np.empty(0, np.int64)
        self.number = 0  # of the next

    def skip(self, until: int) -> None:
        """To the last message that was received before a time."""
        self.number = max(self.number, int(np.searchsorted(self.times, until)) - 1)

    def step(self, until: int) -> bool:
        if self.number == len(self.times) or self.times[self.number] > until:
            return False
        self.number += 1
        with suppress(MontyError):
            self.take(self.bag.read(self.topic, self.number - 1))
        return True


class Tree:
    """TF as it was at some time of the bag. Static transforms come from the whole of it."""

    def __init__(self, bag: Bag, survey: Survey) -> None:
        self.transforms = Transforms()
        keep = partial(self.transforms.add, static=True)
        static = Cursor(bag, survey.topic("static transforms"), keep)
        while static.step(bag.end):
            pass
        realsense.add_extrinsics(bag, self.transforms)
        self.cursor = Cursor(bag, survey.topic("transforms"), self.transforms.add)

    def whole(self) -> Transforms:
        """With every link, though not at every time."""
        count = len(self.cursor.times)
        spread = range(0, count, 1 + count // TREE_SAMPLES)
        for self.cursor.number in sorted({*range(min(count, TREE_SAMPLES)), *spread}):
            self.cursor.step(self.cursor.bag.end)
        return self.transforms

    def wait(self, time: int, lookup: Callable[[], T]) -> T:
        """Look something up, with no more of TF than it takes."""
        self.cursor.skip(time - LATE)
        while self.cursor.step(time):
            pass
        while True:
            try:
                return lookup()
            except MissingTransform:
                if not self.cursor.step(time + LATE):
                    raise


class Eye:
    """One pass through a bag's camera frames."""

    def __init__(self, bag: Bag, survey: Survey, fixed_frame: str) -> None:
        self.bag, self.tree = bag, Tree(bag, survey)
        topics = Topics(survey.colour, survey.depth)
        slop = np.clip(max(_period(bag, topic) for topic in topics), SLOP, MAX_SLOP)
        self.camera = camera = Camera(topics, self.tree.transforms, fixed_frame, slop)
        camera.depth_scale = realsense.depth_scale(bag, topics.depth)
        self.colours = Cursor(bag, topics.colour, camera.colour.add)
        self.lenses = [(s, survey.info(s.topic)) for s in (camera.depth, camera.colour) if s.topic]
        self._calibrated: dict[str, int] = {}

    def read(self, number: int) -> CameraReading:
        camera, time = self.camera, int(self.bag.times(self.camera.depth.topic)[number])
        depth = self.bag.read(camera.depth.topic, number)
        header = _header(camera.depth.topic, depth)
        colour = self._colour(header.stamp, time) if camera.colour.topic else None
        eye = _header(camera.colour.topic, colour) if colour else header
        self._calibrate(time)
        between, fixed, pose = self.tree.wait(time, lambda: camera.locate(header, eye))
        return camera.decode(Header(header.stamp, fixed), depth, colour, between, pose)

    def _calibrate(self, time: int) -> None:
        """By the CameraInfo that was received nearest in time."""
        for stream, topic in self.lenses:
            times = self.bag.times(topic)
            after = min(int(np.searchsorted(times, time)), len(times) - 1)
            nearest = min(after, max(after - 1, 0), key=lambda n: abs(times[n] - time))
            if self._calibrated.get(stream.topic) != nearest:
                stream.calibrate(self.bag.read(topic, nearest))
                self._calibrated[stream.topic] = nearest

    def _colour(self, stamp: int, time: int) -> Message:
        images, cursor = self.camera.colour.images, self.colours
        cursor.skip(time - LATE)
        while True:
            last = images[-1][0].stamp if images else -1
            # An image that is far ahead, or has no stamp, is stale unless it has only just come.
            ahead = last > stamp + JUMP or last == stamp == 0
            if (last >= stamp and not ahead) or not cursor.step(time + LATE * (not ahead)):
                break
        gaps = [(abs(header.stamp - stamp), -n) for n, (header, _) in enumerate(images)]
        if not gaps or min(gaps)[0] > self.camera.slop * SECOND:
            raise MontyError(
                f"no colour image is stamped within {self.camera.slop:.2f} s of depth."
            )
        return images[-min(gaps)[1]][1]


class Player:
    """`topics` choose where several could be a sensor's."""

    def __init__(self, source: str | Path | Bag, topics: Sequence[str] = ()) -> None:
        self.bag = bag = source if isinstance(source, Bag) else Bag(source)
        self.survey = Survey(bag, topics)
        if bag.faults:
            log.warning("%r is partial: %s %s", bag.source, " ".join(bag.faults), CURE)

    def recording(self, start: float = 0.0) -> Recording:
        """Its camera frames, from some seconds after its first message."""
        bag, survey = self.bag, self.survey
        if survey.is_blind():
            return self._blind(start)
        if lack := survey.lacks():
            raise MontyError(f"{bag.source}: {lack}")
        if why := survey.lost_colour():
            log.warning("%r: %s", bag.source, why)
        times = bag.times(survey.depth)
        if not 0 <= start <= (last := (times[-1] - bag.start) / SECOND):
            raise MontyError(f"{bag.source}: --start is from 0 to {last:.1f} s, not {start}.")
        topic = survey.colour or survey.depth
        eye = realsense.stream(topic) or (survey.colours | survey.depths)[topic].frame_id
        tree = Tree(bag, survey).whole()
        fixed = eye if realsense.stream(topic) else tree.root(eye)
        numbers = range(int(np.searchsorted(times, bag.start + round(start * SECOND))), len(times))
        read = partial(self._frames, fixed)
        return Recording(bag.source, numbers, read, tree.moves(eye), bag.faults, bag=bag)

    def readings(self) -> Iterator[Reading]:
        """Of every sensor, in the order that they were received. Joints have no pose."""
        survey, streams = self.survey, list[Iterator[tuple[int, Reading]]]()
        if survey.depth:
            times = self.bag.times(survey.depth)
            streams.append((times[f.number], f.reading) for f in self.recording())
        decoders: dict[str, Callable[[], Callable[[Message, int], Reading]]]
        decoders = {"touch": self._feel, "sound": self._hear, "joints": lambda: _joints}
        for role in (*survey.contacts(), "joints"):
            if topic := survey.topic(role):
                streams.append(self._decoded(topic, decoders[role](), not streams))
        if not streams:
            raise MontyError(f"{self.bag.source}: {survey.lacks()} Nor has it any other sensor.")
        return (reading for _, reading in heapq.merge(*streams, key=lambda each: each[0]))

    def _blind(self, start: float) -> Recording:
        bag = self.bag
        if start:
            raise MontyError(f"{bag.source}: --start skips camera frames, and it has none.")
        if self.survey.colours:
            log.warning("%r: it has no depth images, so its colour is not used.", bag.source)
        return Recording(bag.source, (), lambda _: iter(()), False, bag.faults, self.readings, bag)

    def _frames(self, fixed: str, numbers: Sequence[int]) -> Iterator[Frame]:
        eye = Eye(self.bag, self.survey, fixed)
        for number, reading in self._whole(self.survey.depth, numbers, eye.read):
            yield Frame(self.bag.source, number, reading)

    def _decoded(
        self, topic: str, decode: Callable[[Message, int], Reading], needed: bool
    ) -> Iterator[tuple[int, Reading]]:
        times = self.bag.times(topic)
        whole = self._whole(
            topic,
            range(len(times)),
            lambda n: decode(self.bag.read(topic, n), int(times[n])),
            needed,
        )
        return ((times[number], reading) for number, reading in whole)

    def _whole(
        self, topic: str, numbers: Sequence[int], read: Callable[[int], T], needed: bool = True
    ) -> Iterator[tuple[int, T]]:
        """What cannot be read is left out, and told of. If `needed`, something must be read."""
        skipped, why = 0, ""
        for number in numbers:
            try:
                found = read(number)
            except MontyError as error:
                skipped, why = skipped + 1, why or f"In message {number}, {error}"
            else:
                yield number, found
        if needed and skipped == len(numbers) > 0:
            raise MontyError(f"{self.bag.source}: nothing on {topic} can be used. {why}")
        if skipped:
            fault = f"{skipped} of {len(numbers)} messages on {topic!r} were left out. {why}"
            log.warning("%r: %s", self.bag.source, fault)
            self.bag.faults += [fault] * (fault not in self.bag.faults)

    def _feel(self) -> Callable[[Message, int], Reading]:
        tree, whole = Tree(self.bag, self.survey), Tree(self.bag, self.survey).whole()

        def decode(message: Message, time: int) -> Reading:
            stamp, frame = Header.of(message)
            fixed = whole.root(frame)
            pose = tree.wait(time, lambda: tree.transforms.lookup(fixed, frame, stamp))
            return decode_taxels(message, pose, fixed)

        return decode

    def _hear(self) -> Callable[[Message, int], Reading]:
        info = self.bag.read(self.survey.audio_info(), 0)

        def decode(message: Message, time: int) -> Reading:
            if not hasattr(message, "header"):  # it is stamped when it was received
                header = SimpleNamespace(stamp=SimpleNamespace(**encode_time(time)), frame_id="")
                message = SimpleNamespace(header=header, audio=message)
            return decode_audio(message, info)

        return decode


def _joints(message: Message, _: int) -> Reading:
    positions = decode_joints(message.name, message.position)
    return JointReading(stamp=Header.of(message).stamp / SECOND, positions=positions)


def _header(topic: str, image: Message) -> Header:
    stamp, frame_id = Header.of(image)
    return Header(stamp, realsense.stream(topic) or frame_id)


def _period(bag: Bag, topic: str) -> float:
    gaps = np.diff(bag.times(topic)[:PERIOD_SAMPLES]) if topic else np.empty(0)
    return float(np.median(gaps)) / SECOND if len(gaps) else 0.0
