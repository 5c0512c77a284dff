"""A bag as a node. It stands where the drivers would, but always under `replay/`."""

import time
from collections.abc import Callable

from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.codecs.cameras import PRESETS, info_topic
from monty_ros.codecs.headers import JUMP, SECOND, Fields, Message, encode_time
from monty_ros.codecs.streams import CLOCK, IMAGE, INFO, TF, encode_reading
from monty_ros.errors import MontyError
from monty_ros.nodes.node import Node
from monty_ros.nodes.recorder import message_type
from monty_ros.readings import CameraReading, Reading

SETTLE = 1.0  # seconds for the others to find its topics, once they are listening
LONGEST_GAP = 2.0  # seconds of the bag that it waits between two readings


class ReplayNode(Node):
    """It plays once, when the graph is ready. Frames go out undistorted and registered."""

    def __init__(self) -> None:
        super().__init__("replay")
        bag = self.parameter("bag", "", "The recording: a .mcap, .db3 or .bag, or a folder.")
        topics = self.parameter("topics", "", "Those to use where several could be, with commas.")
        self.speed = self.parameter("speed", 1.0, "Times real time.")
        if not (bag and self.speed > 0):
            raise MontyError("The replay node needs a `bag`, and a `speed` above 0.")
        player = Player(bag, [name.strip() for name in topics.split(",") if name.strip()])
        if lack := player.survey.lacks():
            raise MontyError(f"{bag}: {lack} For touch or sound alone, use `monty recognize`.")
        self._first: Reading | None = next(iter(player.recording())).reading
        self._readings = player.readings()
        self._next: Reading | None = next(self._readings)
        self._senders: dict[str, Callable[[Fields], None]] = {}
        self._due_at: float | None = None
        self._clock_time = self._next.stamp
        self._sender("clock", CLOCK)
        self._sender("/tf", TF)
        for topic in PRESETS["default"]:
            self._sender(topic, IMAGE)
            self._sender(info_topic(topic), INFO)

    def work(self) -> None:
        self.patience = 0.05
        if self._next is None:
            return
        if self._due_at is None:
            depth = f"replay/{PRESETS['default'].depth}"
            names = {i.node_name for t in (depth, "monty/percepts") for i in self._listeners(t)}
            if {"vision", "learning"} <= names:
                self._due_at = time.monotonic() + SETTLE
        elif (wait := self._due_at - time.monotonic()) > 0:
            self.patience = min(wait, 0.05)
            if self._first:  # so that the first frame does not come before its tree is known
                self._publish(self._first, only=TF)
        else:
            self._advance(self._next, self._due_at)

    def troubles(self) -> list[str]:
        return ["It waits for the vision and learning nodes." if self._due_at is None else ""]

    def _listeners(self, topic: str) -> list[Message]:
        return self.get_subscriptions_info_by_topic(self.resolve_topic_name(topic))

    def _advance(self, reading: Reading, due: float) -> None:
        self._sender("clock", CLOCK)({"clock": encode_time(round(self._clock_time * SECOND))})
        self._publish(reading)
        self._first, self._next, self.patience = None, None, 0
        if (following := next(self._readings, None)) is None:
            self.log.info("The bag has ended.")
            return
        gap = following.stamp - self._clock_time
        if gap > 0 or gap < -JUMP / SECOND:
            self._clock_time = following.stamp
        self._next, self._due_at = following, due + min(max(gap, 0), LONGEST_GAP) / self.speed

    def _publish(self, reading: Reading, only: str = "") -> None:
        for topic, kind, fields in encode_reading(reading):
            if only and kind != only:
                return
            self._sender(topic, kind)(fields)
            if isinstance(reading, CameraReading) and reading.rgb is None and kind != TF:
                # The vision node waits for colour, and takes a grey image for none.
                colour = PRESETS["default"].colour
                grey = {"header": fields["header"], "encoding": "mono8"}
                own = (info_topic(colour), fields) if kind == INFO else (colour, grey)
                self._sender(own[0], kind)(own[1])

    def _sender(self, topic: str, kind: str) -> Callable[[Fields], None]:
        if topic not in self._senders:
            self._senders[topic] = self.speak(message_type(kind), f"replay/{topic.lstrip('/')}")
        return self._senders[topic]
