"""The touch node: taxels in; the percepts of each contact out."""

from sensor_msgs.msg import PointCloud2

from monty_ros.codecs.headers import JUMP
from monty_ros.codecs.percepts import encode_contact
from monty_ros.nodes.inputs import Finger, listen_to_tf, pressure_threshold
from monty_ros.nodes.node import Node
from monty_ros.senses.touch import TouchSensorModule


class TouchNode(Node):
    def __init__(self) -> None:
        super().__init__("touch")
        self.finger = Finger(self, listen_to_tf(self))
        self.send = self.speak(PointCloud2, "monty/percepts")
        self.pad, self._stamp = self._new_pad(), 0

    def work(self) -> None:
        for header, reading in self.finger.read():
            if header.stamp < self._stamp - JUMP:
                self.pad = self._new_pad()
            self._stamp = header.stamp
            if len(percepts := self.pad.sense(reading)):
                self.send(header.fields | encode_contact(percepts))

    def troubles(self) -> list[str]:
        return [self.finger.trouble]

    def _new_pad(self) -> TouchSensorModule:
        return TouchSensorModule(
            self.parameter("num_patches", 20, "The most percepts of one contact."),
            self.parameter("patch_area", 0.05, "Of each patch, in square centimetres."),
            pressure_threshold(self),
        )
