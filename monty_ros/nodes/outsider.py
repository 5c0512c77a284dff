"""A stranger to the graph, for benchmarks and tests: it plays a camera, and keeps the answers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection3DArray

from monty_ros.codecs.cameras import Topics, info_topic
from monty_ros.codecs.headers import Header, Message
from monty_ros.codecs.images import encode_image
from monty_ros.codecs.lenses import encode_lens
from monty_ros.nodes.messages import build
from monty_ros.nodes.node import Node
from monty_ros.readings import CameraReading


class Outsider(Node):
    def __init__(self, topics: Topics, reliable: bool = True) -> None:
        super().__init__("outsider")
        qos = 10 if reliable else qos_profile_sensor_data
        self._senders = [
            self.create_publisher(kind, name, qos)
            for topic in topics
            for kind, name in ((CameraInfo, info_topic(topic)), (Image, topic))
        ]
        self.answers: list[tuple[int, Message]] = []  # when each came, by `time.time_ns`
        self.listen(Detection3DArray, "monty/detections", self._keep, 100)

    @staticmethod
    def prepare(frame: CameraReading) -> list[Message]:
        """As drivers send them: depth in millimetres."""
        assert frame.rgb is not None
        lens = encode_lens(frame.intrinsics, frame.depth.shape)
        colour, depth = encode_image(frame.rgb), encode_image(frame.depth, millimetres=True)
        return [
            build(*each)
            for image in (colour, depth)
            for each in ((CameraInfo, lens), (Image, image))
        ]

    def show(self, messages: list[Message], header: Header) -> None:
        for sender, message in zip(self._senders, messages, strict=True):
            message.header = build(type(message.header), header.fields["header"])
            sender.publish(message)

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.take_in(left)

    def _keep(self, message: Message) -> None:
        self.answers.append((time.time_ns(), message))


@contextmanager
def outsider(topics: Topics, reliable: bool = True) -> Iterator[Outsider]:
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = Outsider(topics, reliable)
    try:
        yield node
    finally:
        node.close()
        rclpy.shutdown()
