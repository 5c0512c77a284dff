"""What several nodes listen to, with the parameters that go with it."""

from collections import deque
from collections.abc import Iterator

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState, PointCloud2
from tf2_msgs.msg import TFMessage

from monty_ros.bodies.hardware.connect import fitted
from monty_ros.codecs import cameras
from monty_ros.codecs.headers import JUMP, SECOND, Header, Message
from monty_ros.codecs.motion import MotorState, decode_joints, decode_state, decode_taxels
from monty_ros.codecs.transforms import MissingTransform, Transforms
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.nodes.node import Node
from monty_ros.readings import JointReading, TouchReading

KEPT = 200  # messages that may wait for their transform


def rig_of(node: Node) -> Rig | None:
    name = node.parameter("robot", "", "A rig's name or file. Empty for a camera alone.")
    if not name:
        return None
    if is_simulated(node):
        return Rig.load(name)
    return fitted(name, node.parameter("fingertip", True, "False if the rig's is not fitted."))


def need_rig(node: Node, arm: bool = True) -> Rig:
    if not (rig := rig_of(node)) or (arm and not rig.urdf):
        raise MontyError(f"The {node.get_name()} node needs a `robot`{' with a URDF' * arm}.")
    return rig


def fixed_frame(node: Node) -> str:
    rig = rig_of(node)
    return node.parameter(
        "fixed_frame",
        "" if not (rig and rig.urdf) else "odom" if rig.base else rig.links[0].name,
        "The frame of percepts, goals and detections, with z up. Empty for the root of TF.",
    )


def is_simulated(node: Node) -> bool:
    return node.parameter("simulated", False, "Whether the robot is the twin.")


def uses_stamped_twist(node: Node) -> bool:
    return node.parameter("stamped_cmd_vel", True, "cmd_vel is TwistStamped, or else Twist.")


def listen_to_tf(node: Node, moving: bool = True) -> Transforms:
    transforms = Transforms()
    if moving:
        node.listen(TFMessage, "/tf", transforms.add, 100)
    node.listen(TFMessage, "/tf_static", lambda tf: transforms.add(tf, True), 100, latched=True)
    return transforms


def camera_topics(node: Node, colour: bool = True) -> cameras.Topics:
    preset = node.parameter("camera", "default", f"Topic names: {', '.join(cameras.PRESETS)}.")
    if preset not in cameras.PRESETS:
        raise MontyError(f"A camera is one of {', '.join(cameras.PRESETS)}, not {preset!r}.")
    usual = cameras.PRESETS[preset]
    if is_simulated(node):  # a real robot's file of parameters must not show its camera to the twin
        own = cameras.PRESETS["default"]
        return own if colour else own._replace(colour="")
    return cameras.Topics(
        node.parameter("colour_topic", usual.colour, "Empty for depth alone.") if colour else "",
        node.parameter("depth_topic", usual.depth, "Its camera_info lies beside it."),
    )


def listen_to_camera(node: Node, transforms: Transforms, colour: bool = True) -> cameras.Camera:
    topics = camera_topics(node, colour)
    slop = node.parameter("slop", cameras.SLOP, "Seconds between a frame's colour and depth.")
    camera = cameras.Camera(topics, transforms, fixed_frame(node), slop)
    for stream in filter(lambda stream: stream.topic, (camera.colour, camera.depth)):
        kind = CompressedImage if cameras.is_compressed(stream.topic) else Image
        node.listen(kind, stream.topic, stream.add, 3, stream=True)
        node.listen(CameraInfo, cameras.info_topic(stream.topic), stream.calibrate, 1, stream=True)
    return camera


class MotorLink:
    """The motor node, as others know it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._last: tuple[Header, MotorState] | None = None
        node.watch("motor")
        node.listen(PointCloud2, "motor/state", self._take, 1, latched=True)

    @property
    def state(self) -> MotorState | None:
        """None unless it is running, and may move."""
        able = self._last and self._last[1].session and self._node.is_alive("motor")
        return self._last[1] if self._last and able else None

    @property
    def header(self) -> Header:
        """Of its last tick."""
        return self._last[0] if self._last else Header(0)

    def _take(self, message: Message) -> None:
        self._last = Header.of(message), decode_state(message)


class Joints:
    """The rig's recent joint states, which several drivers may each give a part of."""

    def __init__(self, node: Node, rig: Rig, transforms: Transforms) -> None:
        self.trouble = ""
        self._rig, self._transforms, self._fixed = rig, transforms, fixed_frame(node)
        self._last: dict[str, tuple[int, float]] = {}
        self._states: deque[tuple[int, dict[str, float]]] = deque(maxlen=KEPT)
        self._setpoints: deque[tuple[int, dict[str, float]]] = deque(maxlen=KEPT)
        node.listen(JointState, "joint_setpoints", self._hold)
        node.listen(JointState, "joint_states", self._measure, stream=True)

    def read(self, near: int | None = None) -> tuple[Header, JointReading] | None:
        """The newest state that can be placed, or the nearest to a stamp."""
        states = [*reversed(self._states)]
        if near is not None:
            states.sort(key=lambda state: abs(state[0] - near))
        for stamp, positions in states:
            try:
                pose = self._transforms.lookup(self._fixed, self._rig.links[0].name, stamp)
            except MissingTransform as missing:
                self.trouble = str(missing)
                continue
            self.trouble = ""
            held = next((q for at, q in reversed(self._setpoints) if at == stamp), None)
            return Header(stamp, self._fixed), JointReading(
                stamp=stamp / SECOND,
                frame_id=self._fixed,
                pose=pose,
                positions=positions,
                setpoints=held,
            )
        return None

    def _hold(self, message: Message) -> None:
        positions = decode_joints(message.name, message.position)
        self._setpoints.append((Header.of(message).stamp, positions))

    def _measure(self, message: Message) -> None:
        stamp, joints = Header.of(message).stamp, self._rig.joints
        positions = decode_joints(message.name, message.position)
        if not (given := {name: (stamp, positions[name]) for name in joints if name in positions}):
            return
        if self._states and stamp < self._states[-1][0] - JUMP:
            self._states.clear()
            self._last.clear()
        self._last |= given
        oldest = min(at for at, _ in self._last.values())
        if lost := [n for n in joints if n not in self._last or self._last[n][0] < stamp - JUMP]:
            self.trouble = f"joint_states has no position for {', '.join(lost)}."
            self._states.clear()
        else:
            self._states.append((oldest, {name: q for name, (_, q) in self._last.items()}))


class Finger:
    def __init__(self, node: Node, transforms: Transforms) -> None:
        self.trouble = ""
        self._transforms, self._fixed = transforms, fixed_frame(node)
        self._waiting: deque[Message] = deque(maxlen=KEPT)
        node.listen(PointCloud2, "finger/taxels", self._waiting.append, 50, stream=True)

    def read(self) -> Iterator[tuple[Header, TouchReading]]:
        """Every reading that can be placed, in order. Those that it passes over never will be."""
        passed = 0
        for message in [*self._waiting]:
            (stamp, frame), passed = Header.of(message), passed + 1
            fixed = self._fixed or self._transforms.root(frame)
            try:
                pose = self._transforms.lookup(fixed, frame, stamp)
            except MissingTransform as missing:
                self.trouble = str(missing)
                continue
            for _ in range(passed):
                self._waiting.popleft()
            self.trouble, passed = "", 0
            yield Header(stamp, fixed), decode_taxels(message, pose, fixed)
