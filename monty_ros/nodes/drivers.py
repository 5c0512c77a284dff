"""The drivers of real serial devices, as nodes. Cameras come from their makers' drivers."""

import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_msgs.msg import Empty, String

from monty_ros.actions import TICK
from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.body import UNMEASURED
from monty_ros.bodies.hardware.connect import connect
from monty_ros.bodies.hardware.control import PERIOD
from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.codecs.cameras import info_topic
from monty_ros.codecs.headers import JUMP, SECOND, Header, Message
from monty_ros.codecs.motion import encode_taxels
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, transform
from monty_ros.motor.urdf import offset
from monty_ros.nodes import inputs
from monty_ros.nodes.body import BodyNode
from monty_ros.nodes.node import Node
from monty_ros.readings import JointReading, SoundReading

JITTER = 0.02  # seconds by which a stamp may be early, so that stamps are a whole tick apart


def _finger_port(node: Node) -> str:
    if inputs.is_simulated(node):
        raise MontyError("The twin's graph opens no real port. Use mode:=hardware.")
    return node.parameter("finger_port", "", "The fingertip's serial port, if there is one.")


class ArmNode(BodyNode):
    """A serial arm, with its fingertip and microphone. It also says where the camera is."""

    def __init__(self) -> None:
        super().__init__("arm")
        self._open, self._optical = ExitStack(), ""
        self.body = self._open.enter_context(
            connect(
                self.get_parameter("robot").value,
                self.parameter("port", "", "The arm's serial port."),
                _finger_port(self),
                self.parameter("calibration", "", "A LeRobot calibration's file or id."),
                camera=False,
                note=self.log.warning,
            )
        )
        self._unplaced = bool(self.rig.camera and not self.rig.camera.measured)
        self._lead = 0.0  # seconds from the drivers' clock to the node's
        self._statics = inputs.listen_to_tf(self, moving=False)
        if self.rig.camera:
            topics = inputs.camera_topics(self)
            self.listen(CameraInfo, info_topic(topics.colour or topics.depth), self._place, 1)

    def close(self) -> None:
        self._open.close()
        super().close()

    def troubles(self) -> list[str]:
        return [*super().troubles(), UNMEASURED if self._unplaced else ""]

    def work(self) -> None:
        self.keep_in_session(self.body)
        if self.ordered:
            self.body.begin(self.orders())
        now, due = self.get_clock().now().nanoseconds, self.now + round(TICK * SECOND)
        if now >= due or now < self.now - JUMP:
            self.now = due if 0 <= now - due < JITTER * SECOND else now
            if abs((lead := now / SECOND - time.monotonic()) - self._lead) > JITTER:
                self._lead = lead
            self.body.begin(self.orders())
            readings = [
                replace(r, stamp=r.stamp + self._lead) if isinstance(r, SoundReading) else r
                for r in self.body.read()
            ]
            joints = [reading for reading in readings if isinstance(reading, JointReading)]
            self.publish(readings, self._camera(joints[0]) if joints and self._optical else {})
        self.patience = min(max((self.now - now) / SECOND + TICK, 0), TICK)

    def _place(self, info: Message) -> None:
        self._optical = Header.of(info).frame_id

    def _camera(self, joints: JointReading) -> dict[str, Array]:
        """The pose of the root of the camera's own frames, which may have no other parent."""
        root, pose = self._statics.root(self._optical), self.rig.ordered(joints.positions)
        if root == self.rig.links[0].name:  # a fixed camera, which the user has placed
            self._unplaced = False
            return {}
        if self._unplaced:  # and with no frame that can be placed, there is no goal
            return {}
        return {root: self.rig.pose(":camera", pose) @ self._statics.lookup(self._optical, root, 0)}


class FingerNode(Node):
    """A fingertip on an arm that ros2_control drives. Its taxels are in its link's frame."""

    patience = PERIOD

    def __init__(self) -> None:
        super().__init__("finger")
        if not (mount := inputs.need_rig(self).finger):
            raise MontyError("The finger node needs a `robot` that has a finger.")
        calibration = saved.taxels(self.get_parameter("robot").value)
        self.finger = Fingertip(_finger_port(self), mount, calibration)
        self.motor, self._link, self._fault = inputs.MotorLink(self), mount.link, ""
        self._mount = offset(mount.xyz, mount.rpy)
        self.listen(Empty, "finger/tap", self._tap, 1)
        self.send = self.speak(PointCloud2, "finger/taxels")
        self.send_fault = self.speak(String, "motor/fault")

    def close(self) -> None:
        self.finger.close()
        super().close()

    def work(self) -> None:
        why = self.finger.poll()
        self._fault = f"The arm may not move, as {why}." if why else ""
        if why:  # and with no taxels, the motor node takes no step
            self.send_fault({"data": self._fault})
        elif self.is_due("taxels", 2 * PERIOD):
            felt = self.finger.read(0, np.eye(4))
            positions, normals = transform(self._mount, felt.positions), felt.normals
            felt = replace(felt, positions=positions, normals=normals @ self._mount[:3, :3].T)
            header = Header(self.get_clock().now().nanoseconds, self._link)
            self.send(header.fields | encode_taxels(felt))

    def troubles(self) -> list[str]:
        return [self._fault]

    def _tap(self, _: Message) -> None:
        if self.motor.state:
            self.finger.tap()
