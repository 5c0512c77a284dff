"""The vision node: frames in; percepts and empty space out."""

import zlib

from sensor_msgs.msg import PointCloud2

from monty_ros.agents import sensor_modules
from monty_ros.codecs.headers import Header
from monty_ros.codecs.percepts import encode_view
from monty_ros.motor.shape import remove_self, shape_of
from monty_ros.nodes.inputs import Joints, MotorLink, listen_to_camera, listen_to_tf, rig_of
from monty_ros.nodes.node import Node
from monty_ros.pilot import STUDY_PATCHES
from monty_ros.readings import CameraReading
from monty_ros.warmup import warm_eye


class VisionNode(Node):
    """It senses the newest frame. On a robot at work, it studies those that the motor asks for."""

    def __init__(self) -> None:
        super().__init__("vision")
        self.eyes = sensor_modules("camera")
        warm_eye()
        transforms, self.rig = listen_to_tf(self), rig_of(self)
        self.camera, self.motor = listen_to_camera(self, transforms), MotorLink(self)
        self.joints = Joints(self, self.rig, transforms) if self.rig and self.rig.urdf else None
        if self.rig and self.joints:
            self.shape = shape_of(self.rig)
        self.send_percepts = self.speak(PointCloud2, "monty/percepts", 5)
        self.send_spaces = self.speak(PointCloud2, "monty/empty_space", 5)
        self._served = -1.0  # the last look that got its frame

    def work(self) -> None:
        if not (state := self.motor.state):
            self._sense(self.camera.read(), whole=True)
        elif state.look != self._served and (latest := self.joints and self.joints.read()):
            # The robot can be taken out of a frame only once its joints are known for then.
            found = self.camera.read(after=state.look, until=latest[0].stamp)
            self._served = state.look if found else self._served
            self._sense(found, whole=False)

    def troubles(self) -> list[str]:
        return [self.camera.trouble]

    def _sense(self, found: tuple[Header, CameraReading] | None, whole: bool) -> None:
        if not found:
            return
        header, frame = found
        if self.rig and self.joints and (measured := self.joints.read(near=header.stamp)):
            q, base = self.rig.ordered(measured[1].positions), measured[1].pose
            frame = remove_self(frame, self.shape, q, base)
        for number, eye in enumerate(self.eyes):
            if whole:
                batches = [eye.lattice(frame)]
            else:
                batches = [*filter(len, (s.percepts(STUDY_PATCHES) for s in eye.segment(frame)))]
            name = zlib.crc32(self.camera.depth.topic.encode(), number)
            percepts, spaces = encode_view(frame.pose, batches, name, whole)
            self.send_percepts(header.fields | percepts)
            self.send_spaces(header.fields | spaces)
