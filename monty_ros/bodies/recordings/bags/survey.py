"""Which of a bag's topics are which sensor's, from their types and first messages."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from monty_ros.bodies.recordings.bags import types
from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.codecs import streams
from monty_ros.codecs.cameras import info_topic
from monty_ros.codecs.headers import Header, Message
from monty_ros.codecs.images import decode_colour, decode_depth
from monty_ros.errors import MontyError

TRIES = 5  # at a topic's messages, for one that is whole
NOT_DEPTH = {"ir", "infra", "infra1", "infra2", "infrared", "confidence", "disparity"}
DEPTH_ENCODINGS = "16UC1", "32FC1", "64FC1"


class Picture(NamedTuple):
    """What an image topic's first message says."""

    frame_id: str
    size: tuple[int, int]  # width and height


class Survey:
    """Each role is a topic's name, or "" if the bag has none. An ambiguous one raises."""

    def __init__(self, bag: Bag, chosen: Sequence[str] = ()) -> None:
        self.bag = bag
        self.chosen = [self._spelled(name) for name in chosen]
        self.refused: dict[str, str] = {}  # why topics that look like a sensor's are no use
        self.depths: dict[str, Picture] = {}
        self.colours: dict[str, Picture] = {}
        for topic in bag.named(streams.IMAGE, streams.COMPRESSED):
            try:
                self._classify(topic)
            except MontyError as error:
                self.refused[topic] = str(error)
        self.candidates = {
            "depth": [*self.depths],
            "colour": [*self.colours],
            "touch": [t for t in bag.named(streams.CLOUD) if "force" in self._fields(t)],
            "sound": bag.named(streams.AUDIO) or bag.named(types.BARE_AUDIO),
            "joints": [t for t in bag.named(streams.JOINTS) if not t.endswith("setpoints")],
            "transforms": [
                t
                for t in bag.named(streams.TF, types.OLD_TF)
                if not _words(t) & {"static", "truth"}
            ],
            "static transforms": [t for t in bag.named(streams.TF) if "static" in _words(t)],
        }
        for topic in self.chosen:
            if not any(topic in each for each in self.candidates.values()):
                why = self.refused.get(topic, "it holds no sensor's readings that can be used.")
                raise MontyError(f"{bag.source}: --topic {topic}: {why}")

    @cached_property
    def depth(self) -> str:
        colours = [name for name in self.colours if name in self.chosen]
        frames = {self.colours[name].frame_id for name in colours or self.colours}

        def rank(topic: str) -> tuple[object, ...]:
            aligned = self.depths[topic].frame_id in frames or "aligned" in _words(topic)
            return _nearness(topic, *colours), aligned and self._one_camera()

        return self._choose("depth", rank)

    @cached_property
    def colour(self) -> str:
        frame_id = self.depths[self.depth].frame_id if self.depth else None

        def rank(topic: str) -> tuple[object, ...]:
            aligned = self.colours[topic].frame_id == frame_id
            words = _words(topic)
            return aligned, _nearness(topic, self.depth), "rect" in words, "raw" not in words

        return self._choose("colour", rank)

    def topic(self, role: str) -> str:
        if role in ("depth", "colour"):
            return self.depth if role == "depth" else self.colour
        if role.endswith("transforms"):  # each robot's may be in its own namespace
            near = next(iter(self.chosen or self.depths), "")
            return self._choose(role, lambda t: (near.startswith(_folder(t)) and len(_folder(t)),))
        return self._choose(role, lambda _: ())

    def info(self, topic: str) -> str:
        """The CameraInfo for an image topic: the one beside it, or else one that fits it."""
        infos = self.bag.named(streams.INFO)
        if (beside := info_topic(topic)) in infos:
            return beside
        picture, fitting = (self.depths | self.colours)[topic], []
        for name in infos:
            if (info := self.first(name)) and (info.width, info.height) == picture.size:
                frame_id = Header.of(info).frame_id
                if frame_id in (picture.frame_id, ""):
                    fitting.append((bool(frame_id), _nearness(name, topic), name))
        return max(fitting)[-1] if fitting else ""

    def audio_info(self) -> str:
        sound = self.topic("sound")
        infos = self.bag.named(streams.AUDIO_INFO) if sound else []
        return max(infos, key=lambda name: _nearness(name, sound), default="")

    def contacts(self) -> list[str]:
        """Its usable senses of touch and sound. A touch has no place without TF."""
        needs = {"touch": self.topic("transforms"), "sound": self.audio_info()}
        return [role for role, needed in needs.items() if needed and self.topic(role)]

    def is_blind(self) -> bool:
        """Has it only those? Depth that cannot be read is a fault to mend, and no blindness."""
        spoilt = any("depth" in _words(topic) for topic in self.refused)
        return not (self.depths or spoilt) and bool(self.contacts())

    def lacks(self) -> str:
        """Why it gives no camera frames, or nothing if it does."""
        if not self.depth:
            refusals = " ".join(f"{topic}: {why}" for topic, why in self.refused.items())
            return (
                f"it has no depth images (sensor_msgs/Image or CompressedImage). {refusals}".strip()
            )
        for topic in filter(None, (self.depth, self.colour)):
            if not self.info(topic):
                return f"it has no sensor_msgs/CameraInfo for {topic}. Record {info_topic(topic)}."
        return ""

    def lost_colour(self) -> str:
        """Why its depth comes with no colour, if it has images that might have been that."""
        unread = [topic for topic in self.refused if not _words(topic) & {"depth", *NOT_DEPTH}]
        if self.colours or not (self.depths and unread):
            return ""
        return f"depth alone is used, as {unread[0]} cannot be: {self.refused[unread[0]]}"

    def first(self, topic: str) -> Message | None:
        for number in range(min(TRIES, len(self.bag.times(topic)))):
            with suppress(MontyError):
                return self.bag.read(topic, number)
        return None

    def _choose(self, role: str, rank: Callable[[str], tuple[object, ...]]) -> str:
        topics = self.candidates[role]
        if not (best := [topic for topic in topics if topic in self.chosen]):
            # The same images in another transport are no rival: the one with the most is taken.
            fullest = sorted(topics, key=lambda topic: (self.bag.counts[topic], -len(topic)))
            ranks = {topic: rank(topic) for topic in {_plain(t): t for t in fullest}.values()}
            best = sorted(topic for topic in ranks if ranks[topic] == max(ranks.values()))
        if len(best) > 1:
            raise MontyError(
                f"{self.bag.source}: several topics could give the {role}: {', '.join(best)}. "
                f"Choose one, as in --topic {best[0]}"
            )
        return best[0] if best else ""

    def _one_camera(self) -> bool:
        return len({_camera(topic) for topic in self.depths}) == 1

    def _classify(self, topic: str) -> None:
        words, error = _words(topic), MontyError("its messages are damaged.")
        for number in range(min(TRIES, len(self.bag.times(topic)))):
            try:
                image = self.bag.read(topic, number)
                kind = image.format if hasattr(image, "format") else image.encoding
                if kind.startswith(DEPTH_ENCODINGS) or "compressedDepth" in kind:
                    is_depth = not words & NOT_DEPTH
                else:  # mono16, or a file that does not say what it holds
                    coloured = words & {"color", "colour", "rgb"} and "aligned" not in words
                    is_depth = "depth" in words and not (words & NOT_DEPTH or coloured)
                    is_depth &= not kind.startswith(("rgb", "bgr"))
                pixels = decode_depth(image) if is_depth else decode_colour(image)
            except MontyError as refusal:
                error = refusal
                continue
            if pixels is not None:
                picture = Picture(Header.of(image).frame_id, (pixels.shape[1], pixels.shape[0]))
                (self.depths if is_depth else self.colours)[topic] = picture
            return
        raise error

    def _fields(self, topic: str) -> list[str]:
        return [field.name for field in cloud.fields] if (cloud := self.first(topic)) else []

    def _spelled(self, name: str) -> str:
        """With or without its first slash."""
        for each in name, "/" + name, name.removeprefix("/"):
            if each in self.bag.types:
                return each
        raise MontyError(
            f"{self.bag.source}: it has no topic {name!r}. `monty inspect` lists those it has."
        )


def _words(topic: str) -> set[str]:
    return set(re.split(r"[/_]", topic.lower()))


def _folder(topic: str) -> str:
    return topic[: topic.rfind("/") + 1]


def _plain(topic: str) -> str:
    return re.sub(r"/compressed(Depth)?$", "", topic)


def _camera(topic: str) -> str:
    return "/".join(_plain(topic).split("/")[:-2])


def _nearness(topic: str, *others: str) -> int:
    """The most leading parts that its name shares with any of these."""
    ours, *theirs = (name.strip("/").split("/") for name in (topic, *others))
    return max((sum(takewhile(bool, map(str.__eq__, ours, each))) for each in theirs), default=0)
