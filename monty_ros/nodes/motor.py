"""The motor node: goals in; commands to the arm and the base out."""

import random
import time
from collections import deque

from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Empty, Float64, String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from monty_ros.actions import TICK, Action, Drive, Look, Move, Tap
from monty_ros.agents import configured_agents, motor_system
from monty_ros.codecs.detections import goal_marker
from monty_ros.codecs.headers import JUMP, SECOND, Header, Message
from monty_ros.codecs.motion import MotorState, Request, decode_request, encode_move, encode_state
from monty_ros.nodes import inputs
from monty_ros.nodes.node import Node
from monty_ros.readings import JointReading, Reading, TouchReading

# Seconds of wall time with no fresh state. The arm has stopped long before: a move lasts a tick.
COAST = 2.5 * TICK  # the base is told to stop
STALE = 2.0  # the goal is given up


class MotorNode(Node):
    """It ticks on fresh joint states. Each spell in which it may move is a session.

    A session starts from the measured state, and obeys only goals that quote its number. So no
    old goal, and none meant for another robot, can move this one.
    """

    def __init__(self) -> None:
        super().__init__("motor")
        self.rig, self.simulated = inputs.need_rig(self), inputs.is_simulated(self)
        self.enabled = self.parameter("enable", False, "Move without waiting for monty/enable.")
        self.peers = self.parameter("peers", ["learning"], "It moves only while these nodes run.")
        self.stamped, self.agents = inputs.uses_stamped_twist(self), configured_agents()
        self.system = motor_system(self.rig, self.agents)
        self.state = MotorState(0, False, -1, self.system.base, self.system.centre)
        self.header = Header(-SECOND, inputs.fixed_frame(self))  # of the last tick
        self._request: Request | None = None
        self._pursued = 0  # the number of the request in hand
        self._felt: deque[TouchReading] = deque(maxlen=inputs.KEPT)
        self._looking = self._driving = False
        self._fault = ""  # why a driver last stopped it
        self._ticked = time.monotonic()

        transforms = inputs.listen_to_tf(self)
        self.camera = self.rig.camera and inputs.listen_to_camera(self, transforms, colour=False)
        self.finger = self.rig.finger and inputs.Finger(self, transforms)
        self.joints = inputs.Joints(self, self.rig, transforms)
        self.listen(PointCloud2, "monty/goals", self._take, 1, latched=True)
        self.listen(String, "motor/fault", self._trip, 1)
        self.send_guard = self.speak(Float64, "finger/guard", 1)
        self.send_tap = self.speak(Empty, "finger/tap", 1)
        self.send_move = self.speak(JointTrajectory, "joint_trajectory", 1)
        self.send_twist = self.speak(TwistStamped if self.stamped else Twist, "cmd_vel", 1)
        self.send_state = self.speak(PointCloud2, "motor/state", 1, latched=True)
        self.send_markers = self.speak(MarkerArray, "monty/markers", 1, latched=True)
        self.serve("monty/enable", self.enable)
        self.serve("monty/stop", self.stop)
        for kind in self.peers:
            self.watch(kind)

    def enable(self) -> str:
        self.enabled, self._fault = True, ""
        return " ".join(["Enabled.", *self._hindrances()])

    def stop(self) -> str:
        self.enabled = False
        self._halt("monty/stop was called.")
        return "Stopped until the next monty/enable."

    def close(self) -> None:
        self._halt("the node is ending.")
        super().close()

    def work(self) -> None:
        if self.finger:
            self._felt += (reading for _, reading in self.finger.read())
        measured, waited = self.joints.read(), time.monotonic() - self._ticked
        if hindrances := self._hindrances():
            self._halt(hindrances[0])
        elif measured and measured[0].stamp < self.header.stamp - JUMP:
            self._halt("time has gone back.")
            self.header = self.header._replace(stamp=-SECOND)
        elif measured and self._is_next(*measured):
            try:
                self._tick(*measured)
            except Exception:
                self._halt("a tick failed.")
                raise
            self._ticked = time.monotonic()
        elif waited > STALE:
            self._halt("the joints or the finger have gone silent.")
        elif waited > COAST:
            self._drive(None)

    def troubles(self) -> list[str]:
        feeds = self.joints, self.finger, self.camera if self._looking else None
        return [self._fault, *self._hindrances(), *(feed.trouble for feed in feeds if feed)]

    def _hindrances(self) -> list[str]:
        lost = [
            f"The {kind} node is not running." for kind in self.peers if not self.is_alive(kind)
        ]
        return lost if self.enabled else ["The motors wait for monty/enable.", *lost]

    def _is_next(self, header: Header, joints: JointReading) -> bool:
        """A finger guards every move, so there is no tick without its reading."""
        felt = self._felt and abs(self._felt[-1].stamp - joints.stamp) < 0.9 * TICK
        due = header.stamp - self.header.stamp > 0.99 * TICK * SECOND
        return due and bool(felt or not self.finger)

    def _trip(self, message: Message) -> None:
        """A driver has stopped by itself. That latches in every mode.

        It also undoes an enable that has not taken effect, or letting go of the emergency-stop
        button would start the arm.
        """
        if self.enabled:
            self.enabled, self._fault = False, message.data
            self._halt(message.data)

    def _take(self, message: Message) -> None:
        self._request = decode_request(message)

    def _tick(self, header: Header, joints: JointReading) -> None:
        self.header = header
        if not self.state.session:
            self.system = motor_system(self.rig, self.agents)
            self.state = self.state._replace(session=random.randrange(1, 2**32), answered=0)
            self._felt = deque([*self._felt][-1:], inputs.KEPT)
        system, request = self.system, self._request
        if request and not system.busy:
            self._request = None
            if request.session == self.state.session and request.number != self._pursued:
                self._pursued = request.number
                system.request(request.goals)
                self.send_markers(goal_marker(header, system.goal if system.busy else None))
        readings: list[Reading] = [joints, *self._felt]
        self._felt.clear()
        if self._looking and self.camera and (found := self.camera.read(after=self.state.look)):
            self._looking = False
            readings.append(found[1])
        was_busy = self.state.busy
        self._perform(system.step(readings))
        state = self.state._replace(busy=system.busy, base=system.base, centre=system.centre)
        if not system.busy and (was_busy or state.answered != self._pursued):
            state = state._replace(
                answered=self._pursued, outcome=system.outcome, frontiers=system.frontiers()
            )
        self._announce(state)

    def _perform(self, actions: list[Action]) -> None:
        for action in actions:
            # A frame from before a move would be read with the wrong joints.
            self._looking &= not isinstance(action, Move | Drive)
            if isinstance(action, Move):
                self.send_guard({"data": float(action.force)})
                self.send_move(encode_move(action))
            elif isinstance(action, Tap):
                self.send_tap({})
            elif isinstance(action, Look) and not self._looking:
                self._looking, self.state = True, self.state._replace(look=self.header.stamp)
        self._drive(next((action for action in actions if isinstance(action, Drive)), None))

    def _drive(self, drive: Drive | None) -> None:
        """A twist lasts until the next, so one that is for less than a tick is made gentler."""
        if drive or self._driving:
            self._driving, drive = drive is not None, drive or Drive(0, 0)
            speed, turn = (float(v * drive.seconds / TICK) for v in (drive.speed, drive.turn))
            twist = {"linear": {"x": speed}, "angular": {"z": turn}}
            header = Header(self.get_clock().now().nanoseconds, self.rig.links[0].name)
            self.send_twist(header.fields | {"twist": twist} if self.stamped else twist)

    def _halt(self, why: str) -> None:
        if self.state.session:
            self._drive(None)
            self.enabled &= self.simulated
            self._looking, self._pursued = False, 0
            self._announce(self.state._replace(session=0, busy=False))
            self.send_markers(goal_marker(self.header, None))
            self.log.info(f"Stopped: {why}")

    def _announce(self, state: MotorState) -> None:
        self.state = state
        self.send_state(self.header.fields | encode_state(state))
