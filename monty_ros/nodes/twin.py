"""The twin as a node. It stands where the drivers would, but always under `sim/`."""

import math
import time

import numpy as np
from audio_common_msgs.msg import AudioDataStamped, AudioInfo
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Empty, Float64
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from monty_ros.actions import TICK, Action, Drive, Look, Move, Tap
from monty_ros.bodies.twin.robot import Robot
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.codecs.audio import encode_audio
from monty_ros.codecs.cameras import PRESETS, info_topic
from monty_ros.codecs.headers import SECOND, Header, Message, encode_time
from monty_ros.codecs.images import encode_image
from monty_ros.codecs.lenses import encode_lens
from monty_ros.codecs.motion import decode_trajectory, encode_joints, encode_taxels
from monty_ros.codecs.transforms import encode_pose, encode_transforms
from monty_ros.errors import MontyError
from monty_ros.geometry import invert
from monty_ros.nodes import inputs
from monty_ros.nodes.graph import TWIN_FRAME
from monty_ros.nodes.node import Node
from monty_ros.readings import CameraReading, JointReading, SoundReading, TouchReading

LONGEST_WAIT = 0.5  # seconds, for a busy motor node to answer a tick
FRAMES = {"camera": "camera_optical_frame", "finger": "finger"}


class TwinNode(Node):
    """It keeps real time, but runs ahead while the robot moves, in step with the motor node."""

    def __init__(self) -> None:
        super().__init__("twin")
        self.rig = inputs.need_rig(self)
        self.speed = self.parameter("speed", 20.0, "The most times real time, while it moves.")
        self.rate = self.parameter("frame_rate", 5.0, "Frames a second, beside those asked for.")
        if not (self.speed > 0 and self.rate > 0):
            raise MontyError("The twin's speed and frame_rate must be above 0.")
        seed = self.parameter("seed", 0, "It turns the scene's objects, and draws the noise.")
        self.env = default_scene(self, self.get_parameter("robot").value, seed)
        self.motor, self.now = inputs.MotorLink(self), 0
        self._trajectory: list[tuple[int, dict[str, float]]] = []
        self._actions: dict[type, Action] = {}  # for the next tick, after which they have expired
        self._guard, self._served, self._ticked = math.inf, -1.0, 0.0

        stamped = inputs.uses_stamped_twist(self)
        self.listen(Float64, "sim/finger/guard", self._set_guard, 1)
        self.listen(Empty, "sim/finger/tap", self._tap, 1)
        self.listen(JointTrajectory, "sim/joint_trajectory", self._follow, 1)
        self.listen(TwistStamped if stamped else Twist, "sim/cmd_vel", self._drive, 1)
        outputs = {
            "clock": Clock,
            "tf": TFMessage,
            "odom": Odometry,
            "joint_states": JointState,
            "joint_setpoints": JointState,
            "finger/taxels": PointCloud2,
            "microphone/audio": AudioDataStamped,
            "microphone/audio_info": AudioInfo,
        }
        for topic in PRESETS["default"]:
            outputs |= {topic: Image, info_topic(topic): CameraInfo}
        self.send = {topic: self.speak(kind, f"sim/{topic}") for topic, kind in outputs.items()}

    def attach(self, body: Robot) -> None:
        self.body = body

    def close(self) -> None:
        self.env.close()
        super().close()

    def work(self) -> None:
        state, period = self.motor.state, TICK
        if state and state.busy:
            period = TICK / self.speed if self.motor.header.stamp == self.now else LONGEST_WAIT
        self.patience = min(max(self._ticked + period - time.monotonic(), 0), TICK)
        if self.patience:
            return
        self._ticked = time.monotonic()
        actions, self._actions = [*self._actions.values(), *self._move()], {}
        if self.is_due("frame", 1 / self.rate) or (state and state.look != self._served):
            self._served = state.look if state else -1
            actions.append(Look())
        self.body.perform(actions)
        self.now = round(self.env.world.time * SECOND)
        self._publish()

    def _set_guard(self, message: Message) -> None:
        self._guard = message.data

    def _tap(self, _: Message) -> None:
        self._actions[Tap] = Tap(np.full(3, np.nan))

    def _follow(self, message: Message) -> None:
        self._trajectory = decode_trajectory(message, self.now)

    def _drive(self, message: Message) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        if not math.isfinite(twist.linear.x + twist.angular.z):
            raise MontyError("the twist is not finite.")
        self._actions[Drive] = Drive(twist.linear.x, twist.angular.z)

    def _move(self) -> list[Move]:
        """This tick's part of the trajectory."""
        self._trajectory = [point for point in self._trajectory if point[0] > self.now]
        if not self._trajectory:
            return []
        end = self.now + TICK * SECOND
        stamp, wanted = next((p for p in self._trajectory if p[0] >= end), self._trajectory[-1])
        seconds, held = (stamp - self.now) / SECOND, self.rig.named(self.body.servos.setpoints)
        share = min(TICK / seconds, 1)
        positions = {name: q + share * (wanted.get(name, q) - q) for name, q in held.items()}
        return [Move(positions, self._guard, share * seconds)]

    def _publish(self) -> None:
        """The joints go last, since the motor node ticks on them."""
        send, world, root = self.send, Header(self.now, TWIN_FRAME), self.rig.links[0].name
        joints, *others = self.body.read()
        assert isinstance(joints, JointReading)
        sensors = {
            FRAMES[r.sensor]: invert(joints.pose) @ r.pose for r in others if r.sensor in FRAMES
        }
        transforms = encode_transforms(world, {root: joints.pose})
        transforms += encode_transforms(Header(self.now, root), sensors)
        send["clock"]({"clock": encode_time(self.now)})
        send["tf"]({"transforms": transforms})
        for reading in others:
            header = Header(self.now, FRAMES.get(reading.sensor, "")).fields
            if isinstance(reading, CameraReading) and reading.rgb is not None:
                lens = header | encode_lens(reading.intrinsics, reading.depth.shape)
                for topic, image in zip(
                    PRESETS["default"], (reading.rgb, reading.depth), strict=True
                ):
                    send[info_topic(topic)](lens)
                    send[topic](header | encode_image(image))
            elif isinstance(reading, TouchReading):
                send["finger/taxels"](header | encode_taxels(reading))
            elif isinstance(reading, SoundReading):
                sound, info = encode_audio(reading)
                if self.is_due("format", 0.5):
                    send["microphone/audio_info"](info)
                send["microphone/audio"](sound)
        if self.rig.base:
            place = {"child_frame_id": root, "pose": {"pose": encode_pose(joints.pose)}}
            send["odom"](world.fields | place)
        send["joint_setpoints"](world.fields | encode_joints(joints.setpoints or {}))
        send["joint_states"](world.fields | encode_joints(joints.positions))
