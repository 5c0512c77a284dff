"""The twin as a node. It stands where the drivers would, but always under `sim/`."""

import math
import time
from contextlib import ExitStack
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from monty_ros.actions import TICK, Drive, Look
from monty_ros.bodies.hil.robot import in_the_loop
from monty_ros.bodies.recordings.recorder import encode_surfaces, encode_truth
from monty_ros.bodies.twin.scene import default_scene
from monty_ros.codecs.cameras import PRESETS, info_topic
from monty_ros.codecs.headers import SECOND, Header, Message, encode_time
from monty_ros.codecs.images import encode_image
from monty_ros.codecs.lenses import encode_lens
from monty_ros.codecs.streams import SURFACES, TRUTH
from monty_ros.codecs.transforms import encode_pose, encode_transforms
from monty_ros.components.settings import config
from monty_ros.errors import MontyError
from monty_ros.geometry import invert
from monty_ros.nodes import inputs
from monty_ros.nodes.body import BodyNode
from monty_ros.nodes.graph import TWIN_FRAME
from monty_ros.readings import CameraReading, JointReading

LONGEST_WAIT = 0.5  # seconds, for a busy motor node to answer a tick
CAMERA = "camera_optical_frame"


class TwinNode(BodyNode):
    """It keeps real time, but runs ahead while the robot moves, in step with the motor node."""

    body: Any  # the twin's, or in hil the hardware's

    def __init__(self) -> None:
        super().__init__("twin", "sim/")
        self.speed = self.parameter("speed", 20.0, "The most times real time, while it moves.")
        self.rate = self.parameter("frame_rate", 5.0, "Frames a second, beside those asked for.")
        if not (self.speed > 0 and self.rate > 0):
            raise MontyError("The twin's speed and frame_rate must be above 0.")
        is_hil = self.parameter("hil", False, "Go through the real drivers, on virtual devices.")
        self._open, seed = ExitStack(), config(f"bodies.{'hil' if is_hil else 'sim'}.seed")
        scene = default_scene(self, self.get_parameter("robot").value, seed)
        self.env, self._twin = self._open.enter_context(scene), self.body
        self.hil = self._open.enter_context(in_the_loop(self)) if is_hil else None
        self._served, self._ticked = -1.0, 0.0

        stamped = inputs.uses_stamped_twist(self)
        self.listen(TwistStamped if stamped else Twist, "sim/cmd_vel", self._drive, 1)
        outputs = {"clock": Clock, "odom": Odometry}
        for topic in PRESETS["default"]:
            outputs |= {topic: Image, info_topic(topic): CameraInfo}
        self.send |= {topic: self.speak(kind, f"sim/{topic}") for topic, kind in outputs.items()}
        self.send_truth = self.speak(TFMessage, TRUTH)
        send_surface = self.speak(PointCloud2, SURFACES, 100, latched=True)
        for surface in encode_surfaces(self.env):
            send_surface(surface)

    def attach(self, body: Any) -> None:
        self.body = body

    def close(self) -> None:
        self._open.close()
        super().close()

    def work(self) -> None:
        state, period = self.motor.state, TICK
        if self.hil and self.rig.urdf:
            self.keep_in_session(self.body)
        if state and state.busy:
            period = TICK / self.speed if self.motor.header.stamp == self.now else LONGEST_WAIT
        self.patience = min(max(self._ticked + period - time.monotonic(), 0), TICK)
        if self.patience:
            return
        self._ticked, actions = time.monotonic(), self.orders()
        framing = self.is_due("frame", 1 / self.rate) or bool(state and state.look != self._served)
        actions += [Look()] * framing
        if self.hil:
            self.body.begin(actions)
            self.hil.tick()
        else:
            self.body.perform(actions)
        self.now = round(self.env.world.time * SECOND)
        self.send["clock"]({"clock": encode_time(self.now)})
        if framing or self.rig.urdf:
            self._publish(state.look if state else -1)

    def _drive(self, message: Message) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        if not math.isfinite(twist.linear.x + twist.angular.z):
            raise MontyError("the twist is not finite.")
        self.actions[Drive] = Drive(twist.linear.x, twist.angular.z)

    def _publish(self, look: float) -> None:
        send, world, readings = self.send, Header(self.now, TWIN_FRAME), self.body.read()
        frames = [reading for reading in readings if isinstance(reading, CameraReading)]
        for frame in frames:
            self._served, header = look, Header(self.now, CAMERA).fields
            lens = header | encode_lens(frame.intrinsics, frame.depth.shape)
            for topic, image in zip(PRESETS["default"], (frame.rgb, frame.depth), strict=True):
                assert image is not None
                send[info_topic(topic)](lens)
                send[topic](header | encode_image(image))
            self.send_truth(encode_truth(world, self.env))
        if not self.rig.urdf:
            send["tf"]({"transforms": encode_transforms(world, {CAMERA: self._twin.pose})})
        for joints in (reading for reading in readings if isinstance(reading, JointReading)):
            root = self.rig.links[0].name
            if self.rig.base:
                place = {"child_frame_id": root, "pose": {"pose": encode_pose(joints.pose)}}
                send["odom"](world.fields | place)
            eye = {CAMERA: invert(joints.pose) @ frames[-1].pose} if frames else {}
            self.publish(readings, eye, encode_transforms(world, {root: joints.pose}))
