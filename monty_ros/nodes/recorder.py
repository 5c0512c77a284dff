"""The recorder node: the sensors, TF and detections in; an MCAP file out."""

import time
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.serialization import serialize_message

from monty_ros.bodies.recordings.bags.types import DETECTIONS, TEXT, read_cdr
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.codecs import streams
from monty_ros.codecs.cameras import PRESETS, info_topic, is_compressed
from monty_ros.codecs.headers import Message
from monty_ros.errors import MontyError
from monty_ros.nodes.node import Node

QUEUE = 100  # messages of each topic
# No commands are among them, so that playing a recording can move nothing.
TOPICS = {
    "/tf": streams.TF,
    "/tf_static": streams.TF,
    "joint_states": streams.JOINTS,
    "joint_setpoints": streams.JOINTS,
    "finger/taxels": streams.CLOUD,
    "microphone/audio": streams.AUDIO,
    "microphone/audio_info": streams.AUDIO_INFO,
    "monty/job": TEXT,
    streams.FOUND: DETECTIONS,
    streams.TRUTH: streams.TF,
    streams.SURFACES: streams.CLOUD,
}
LATCHED = "/tf_static", streams.SURFACES


def message_type(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), kind)


class RecorderNode(Node):
    """Topics are written under the names that they have before any remapping."""

    def __init__(self) -> None:
        super().__init__("recorder")
        if not (path := self.parameter("record", "", "A new MCAP file.")):
            raise MontyError("The recorder node needs `record`: the name of a new MCAP file.")
        preset = self.parameter("camera", "default", f"Topic names: {', '.join(PRESETS)}.")
        usual, topics = PRESETS.get(preset, PRESETS["default"]), dict(TOPICS)
        colour = self.parameter("colour_topic", usual.colour, "Empty for depth alone.")
        depth = self.parameter("depth_topic", usual.depth, "Its camera_info lies beside it.")
        for topic in filter(None, (colour, depth)):
            topics[info_topic(topic)] = streams.INFO
            topics[topic] = streams.COMPRESSED if is_compressed(topic) else streams.IMAGE
        self.bag = BagWriter(path)
        for topic, kind in topics.items():
            write = partial(self._write, topic, kind)
            self.listen(message_type(kind), topic, write, QUEUE, latched=topic in LATCHED)
        self.log.info(f"Recording to {path}.")

    def close(self) -> None:
        self.take_in(0)
        self.bag.close()
        super().close()

    def _write(self, topic: str, kind: str, message: Message) -> None:
        data = memoryview(serialize_message(message))  # whose spare bytes are uninitialised
        self.bag.write(topic, kind, time.time_ns(), data[: read_cdr(kind, data)[1]])
