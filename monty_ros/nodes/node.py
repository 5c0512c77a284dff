"""What all the nodes share: one loop, described parameters, QoS, diagnostics and signs of life."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import rclpy.node
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, LivelinessPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from monty_ros.codecs.headers import Fields, Header, Message
from monty_ros.errors import MontyError
from monty_ros.nodes.graph import take_settings
from monty_ros.nodes.messages import build

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

T = TypeVar("T")

# Seconds of wall time: a clock that has stopped is one of the things to report.
CHORES = 0.25
REPORT = 1.0
SILENCE = 3.0
THROTTLE = 10.0
ROS_OWN = {"use_sim_time", "start_type_description_service"}  # parameters
# DDS itself renews this lease, so a node that is thinking hard is not taken for dead.
ALIVE = QoSProfile(
    depth=1, liveliness=LivelinessPolicy.AUTOMATIC, liveliness_lease_duration=Duration(seconds=1)
)


def quality(depth: int, latched: bool = False) -> QoSProfile:
    kept = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=kept)


@dataclass
class Input:
    subscription: Any
    stream: bool  # whether silence is a fault
    heard: float = field(default_factory=time.monotonic)


class Node(rclpy.node.Node):  # type: ignore[misc]
    """Callbacks only take messages in. Then `work` runs, so it always has the newest."""

    patience = 0.05  # seconds that it waits for a message before it works anyway

    def __init__(self, kind: str) -> None:
        super().__init__(kind, automatically_declare_parameters_from_overrides=True)
        take_settings(given := self.get_parameters_by_prefix(""))
        for name in given.keys() - ROS_OWN:  # `parameter` declares each anew, with its type
            self.undeclare_parameter(name)
        self.log = self.get_logger()
        self._loop = SingleThreadedExecutor()
        self._loop.add_node(self)
        self._inputs: list[Input] = []
        self._due: dict[object, float] = {}
        self._faults: dict[str, str] = {}  # since the last report, by cause
        self._living: dict[str, int] = {}
        self._diagnose = self.speak(DiagnosticArray, "/diagnostics")
        self.create_publisher(Empty, f"alive/{kind}", ALIVE)

    def work(self) -> None:
        """Act on what has been taken in."""

    def troubles(self) -> list[str]:
        """What keeps it from working, beside silent topics."""
        return []

    def close(self) -> None:
        self.destroy_node()

    def turn(self) -> None:
        self.take_in(self.patience)
        with self.guard("work"):
            self.work()
        if self.is_due("chores", CHORES):
            self._match_publishers()
        if self.is_due("report", REPORT):
            self._report()

    def take_in(self, patience: float) -> None:
        """The executor only waits, and serves. It would spend a millisecond on each message."""
        self._loop.spin_once(patience)
        for subscription in (entry.subscription for entry in self._inputs):
            for _ in range(subscription.qos_profile.depth):
                if not (taken := subscription.handle.take_message(subscription.msg_type, False)):
                    break
                subscription.callback(taken[0])

    def parameter(self, name: str, default: T, description: str) -> T:
        if not self.has_parameter(name):
            about = ParameterDescriptor(description=description, read_only=True)
            try:
                self.declare_parameter(name, default, about)
            except InvalidParameterTypeException as error:
                raise MontyError(f"{error}. Write it like {default!r}.") from error
        return cast(T, self.get_parameter(name).value)

    def listen(
        self,
        kind: Any,
        topic: str,
        take: Callable[[Message], object],
        depth: int = 10,
        latched: bool = False,
        stream: bool = False,
    ) -> None:
        def receive(message: Message) -> None:
            entry.heard = time.monotonic()
            with self.guard(f"Dropped a message on {entry.subscription.topic_name}"):
                take(message)

        entry = Input(self._subscribe(kind, topic, receive, quality(depth, latched)), stream)
        self._inputs.append(entry)

    def speak(
        self, kind: Any, topic: str, depth: int = 10, latched: bool = False
    ) -> Callable[[Fields], None]:
        publisher = self.create_publisher(kind, topic, quality(depth, latched))
        return lambda fields: publisher.publish(build(kind, fields))

    def serve(self, name: str, act: Callable[[], str]) -> None:
        def respond(_: Message, response: Message) -> Message:
            try:
                response.success, response.message = True, act()
            except MontyError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, respond)

    def watch(self, kind: str) -> None:
        """Follow whether a node of this kind is running, for `is_alive`."""
        self._living[kind] = 0

        def count(change: Any) -> None:
            self._living[kind] = change.alive_count

        self._subscribe(Empty, f"alive/{kind}", lambda _: None, ALIVE, liveliness=count)

    def is_alive(self, kind: str) -> bool:
        return self._living[kind] > 0

    def is_due(self, task: object, period: float) -> bool:
        if due := (now := time.monotonic()) >= self._due.get(task, 0):
            self._due[task] = now + period
        return due

    @contextmanager
    def guard(self, cause: str) -> Iterator[None]:
        """Nothing that another program sends may end a node."""
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, MontyError) else repr(error)
            self._faults[cause] = why if cause == "work" else f"{cause}: {why}"
            self._warn(cause, self._faults[cause])

    def _warn(self, cause: str, text: str) -> None:
        if self.is_due(("warning", cause), THROTTLE):
            self.log.warning(text)

    def _match_publishers(self) -> None:
        """Best effort loses large messages, but is all that some publishers can be heard by."""
        for entry in self._inputs:
            old = entry.subscription
            offers = self.get_publishers_info_by_topic(old.topic_name)
            lossy = any(o.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for o in offers)
            wanted = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
            if offers and wanted != (qos := old.qos_profile).reliability:
                qos.reliability = wanted
                self.destroy_subscription(old)
                entry.subscription = self._subscribe(old.msg_type, old.topic, old.callback, qos)

    def _subscribe(self, *arguments: Any, **events: Any) -> Any:
        callbacks = SubscriptionEventCallbacks(use_default_callbacks=False, **events)
        return self.create_subscription(*arguments, event_callbacks=callbacks)

    def _report(self) -> None:
        now = time.monotonic()
        silent = [
            e.subscription.topic_name for e in self._inputs if e.stream and now - e.heard > SILENCE
        ]
        problems = [f"Nothing is coming on {', '.join(silent)}."] if silent else []
        problems += filter(None, self.troubles())
        if not problems:  # one that passes within moments, as at the start, is not worth a warning
            self._due["warning", "report"] = now + SILENCE
        else:
            self._due.setdefault(("warning", "report"), now + SILENCE)
            self._warn("report", " ".join(problems))
        problems += self._faults.values()
        self._faults.clear()
        status = {
            "level": DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            "name": self.get_fully_qualified_name(),
            "message": " ".join(problems) or "OK",
            "hardware_id": "monty_ros",
        }
        header = Header(self.get_clock().now().nanoseconds)
        self._diagnose(header.fields | {"status": [status]})
