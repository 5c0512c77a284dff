"""The touch node: taxels in; the percepts of each contact out."""

from sensor_msgs.msg import PointCloud2

from monty_ros.agents import sensor_modules
from monty_ros.codecs.headers import JUMP
from monty_ros.codecs.percepts import encode_contact
from monty_ros.nodes.inputs import Finger, listen_to_tf
from monty_ros.nodes.node import Node


class TouchNode(Node):
    def __init__(self) -> None:
        super().__init__("touch")
        self.finger = Finger(self, listen_to_tf(self))
        self.send = self.speak(PointCloud2, "monty/percepts")
        self.pads, self._stamp = sensor_modules("finger"), 0

    def work(self) -> None:
        for header, reading in self.finger.read():
            if header.stamp < self._stamp - JUMP:
                self.pads = sensor_modules("finger")
            self._stamp = header.stamp
            for pad in self.pads:
                if len(percepts := pad.sense(reading)):
                    self.send(header.fields | encode_contact(percepts))

    def troubles(self) -> list[str]:
        return [self.finger.trouble]
