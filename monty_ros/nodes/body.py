"""A body as a node: the motor node's commands in; readings and transforms out."""

from collections.abc import Mapping, Sequence

import numpy as np
from audio_common_msgs.msg import AudioDataStamped, AudioInfo
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Empty, Float64, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from monty_ros.actions import TICK, Action, Move, Tap
from monty_ros.bodies.hardware.body import Hardware
from monty_ros.codecs.audio import encode_audio
from monty_ros.codecs.headers import SECOND, Fields, Header, Message
from monty_ros.codecs.motion import decode_trajectory, encode_joints, encode_taxels
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert
from monty_ros.nodes import inputs
from monty_ros.nodes.node import Node
from monty_ros.readings import JointReading, Reading, SoundReading, TouchReading

FINGER = "finger"  # its frame


class BodyNode(Node):
    """All its topics are under `prefix`. `now` is the stamp of its last readings."""

    def __init__(self, kind: str, prefix: str = "") -> None:
        super().__init__(kind)
        self.rig, self.motor, self.now = inputs.need_rig(self, arm=False), inputs.MotorLink(self), 0
        self.ordered = False  # whether a command has come since `orders` were taken
        self.actions: dict[type, Action] = {}  # for the next tick, after which they have expired
        self._trajectory: list[tuple[int, dict[str, float]]] = []
        self._held: dict[str, float] = {}
        self._guard, self._session, self._fault = self.rig.limits.force, 0, ""

        self.listen(Float64, f"{prefix}finger/guard", self._set_guard, 1)
        self.listen(Empty, f"{prefix}finger/tap", self._tap, 1)
        self.listen(JointTrajectory, f"{prefix}joint_trajectory", self._follow, 1)
        outputs = {
            "joint_states": JointState,
            "joint_setpoints": JointState,
            "motor/fault": String,
            "finger/taxels": PointCloud2,
            "microphone/audio": AudioDataStamped,
            "microphone/audio_info": AudioInfo,
        }
        self.send = {topic: self.speak(kind, prefix + topic) for topic, kind in outputs.items()}
        self.send["tf"] = self.speak(TFMessage, f"{prefix or '/'}tf")

    def troubles(self) -> list[str]:
        return [self._fault]

    def orders(self) -> list[Action]:
        """What has been asked for, with this tick's part of the trajectory."""
        actions, self.actions, self.ordered = [*self.actions.values()], {}, False
        self._trajectory = [point for point in self._trajectory if point[0] > self.now]
        if not self._trajectory:
            return actions
        end = self.now + TICK * SECOND
        stamp, wanted = next((p for p in self._trajectory if p[0] >= end), self._trajectory[-1])
        seconds = (stamp - self.now) / SECOND
        share = min(TICK / seconds, 1)
        positions = {name: q + share * (wanted.get(name, q) - q) for name, q in self._held.items()}
        return [*actions, Move(positions, self._guard, share * seconds)]

    def keep_in_session(self, body: Hardware) -> None:
        """Serial motors may move only while the motor node may, and their stop stops it."""
        session = state.session if (state := self.motor.state) else 0
        try:
            if session != self._session:
                self._session, self._trajectory = session, []
                body.stop()
                if session:
                    self._fault = ""
                    body.enable()
            body.check()
        except MontyError as error:
            self._fault = str(error)
        if session and self._fault and self.is_due("fault", TICK):
            self.send["motor/fault"]({"data": self._fault})

    def publish(
        self,
        readings: Sequence[Reading],
        frames: Mapping[str, Array],
        transforms: Sequence[Fields] = (),
    ) -> None:
        """`frames` are poses in the root link's. The joints go last: the motor ticks on them."""
        if not (joints := next((r for r in readings if isinstance(r, JointReading)), None)):
            return
        send, root = self.send, Header(self.now, self.rig.links[0].name)
        if touch := next((r for r in readings if isinstance(r, TouchReading)), None):
            frames = {**frames, FINGER: invert(joints.pose) @ touch.pose}
        send["tf"]({"transforms": [*transforms, *encode_transforms(root, frames)]})
        for reading in readings:
            if isinstance(reading, TouchReading):
                send["finger/taxels"](Header(self.now, FINGER).fields | encode_taxels(reading))
            elif isinstance(reading, SoundReading):
                sound, info = encode_audio(reading)
                if self.is_due("format", 0.5):
                    send["microphone/audio_info"](info)
                send["microphone/audio"](sound)
        self._held = joints.setpoints or {}
        if self._held:
            send["joint_setpoints"](root.fields | encode_joints(self._held))
        send["joint_states"](root.fields | encode_joints(joints.positions))

    def _set_guard(self, message: Message) -> None:
        self._guard, self.ordered = message.data, True

    def _tap(self, _: Message) -> None:
        self.actions[Tap], self.ordered = Tap(np.full(3, np.nan)), True

    def _follow(self, message: Message) -> None:
        self._trajectory, self.ordered = decode_trajectory(message, self.now), True
