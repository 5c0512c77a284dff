"""A node that only listens to a robot's drivers, for `monty doctor` and `monty calibrate`."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from audio_common_msgs.msg import AudioDataStamped

from monty_ros.codecs.headers import Message
from monty_ros.errors import MontyError
from monty_ros.nodes import dds, inputs
from monty_ros.nodes.graph import plan
from monty_ros.nodes.node import Node
from monty_ros.readings import CameraReading


class Visitor(Node):
    """It takes in what the graph's nodes would, and by the same code."""

    def __init__(self) -> None:
        super().__init__("visitor")
        self.arrivals: dict[str, list[float]] = {}  # by topic, of those that should stream
        self.placed: set[str] = set()  # the sensors whose readings TF has placed
        self.rig, self.fixed_frame = inputs.rig_of(self), inputs.fixed_frame(self)
        assert self.rig
        self.transforms = transforms = inputs.listen_to_tf(self)
        self.camera = self.rig.camera and inputs.listen_to_camera(self, transforms)
        self.joints = inputs.Joints(self, self.rig, transforms) if self.rig.urdf else None
        self.finger = self.rig.finger and inputs.Finger(self, transforms)
        if self.rig.microphone:
            self.listen(AudioDataStamped, "microphone/audio", lambda _: None, stream=True)
        self.refused: dict[str, str] = {}  # why a topic's or a sensor's data could not be used

    def listen(
        self,
        kind: Any,
        topic: str,
        take: Callable[[Message], object],
        depth: int = 10,
        latched: bool = False,
        stream: bool = False,
    ) -> None:
        name = self.resolve_topic_name(topic)
        arrivals = self.arrivals.setdefault(name, []) if stream else []

        def count(message: Message) -> None:
            if stream:
                arrivals.append(time.monotonic())
            with self._noting(name):
                take(message)

        super().listen(kind, topic, count, depth, latched, stream)

    def offered(self) -> dict[str, list[str]]:
        """The types of the topics that something publishes."""
        topics = self.get_topic_names_and_types()
        return {name: kinds for name, kinds in topics if self.count_publishers(name)}

    def place(self) -> dict[str, str]:
        """Take in what has come. By sensor, what keeps its readings from being placed, if known."""
        self._turn(0.05)
        sources = {"camera": self.camera, "joints": self.joints, "finger": self.finger}
        for name, source in sources.items():
            with self._noting(name):
                found = source.read() if source else None
                if list(found) if isinstance(found, Iterator) else found:
                    self.placed.add(name)
        return {name: source.trouble for name, source in sources.items() if source}

    def sense(self) -> tuple[dict[str, float], CameraReading | None]:
        """The joints, and a frame if a new one has come. The frame's place is not needed."""
        assert self.camera and self.joints
        self.camera.fixed_frame = ""
        self._turn(0)
        joints, frame = self.joints.read(), self.camera.read()
        return joints[1].positions if joints else {}, frame[1] if frame else None

    def _turn(self, patience: float) -> None:
        """As `turn`, but it says nothing on /diagnostics or in the log."""
        self.take_in(patience)
        if self.is_due("chores", 0.25):
            self._match_publishers()

    @contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except MontyError as error:
            self.refused[what] = str(error)


@contextmanager
def visit(robot: str | Path, camera: str | None = None, namespace: str = "") -> Iterator[Visitor]:
    """Discovery is as for the graph: on this host, unless the environment says otherwise."""
    for name, value in plan({"mode": "hardware", "namespace": namespace}).environment.items():
        os.environ.setdefault(name, value)
    dds.configure()
    words = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    for name, value in {"robot": str(robot), "camera": camera or "default"}.items():
        words += "-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"
    rclpy.init(args=words, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    try:
        visitor = Visitor()
        try:
            yield visitor
        finally:
            visitor.close()
    finally:
        rclpy.shutdown()
