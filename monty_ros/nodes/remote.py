"""The motor and the senses as the learning node has them: in other processes."""

import random
from collections import deque
from collections.abc import Sequence

from sensor_msgs.msg import PointCloud2

from monty_ros.codecs.clouds import Columns, decode_cloud
from monty_ros.codecs.headers import Header, Message
from monty_ros.codecs.motion import MotorState, Request, encode_request
from monty_ros.codecs.percepts import SentView, decode_contact, decode_view
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.percepts import Percepts
from monty_ros.geometry import Array
from monty_ros.motor.rig import Rig
from monty_ros.motor.system import Outcome
from monty_ros.nodes.inputs import MotorLink
from monty_ros.nodes.node import Node

KEPT_VIEWS = 8
KEPT_CONTACTS = 64


class RemoteMotor:
    """The pilot's `Motor`. It changes only on `update`, never in the middle of a thought."""

    base: Array
    centre: Array
    outcome: Outcome | None

    def __init__(self, node: Node, rig: Rig) -> None:
        self.rig, self.link = rig, MotorLink(node)
        self.session, self.busy = 0, True
        self.asked = Header(0)  # when it last asked for something
        self.look = -1.0  # a view of what the last goal showed is stamped after this
        self._number = 0
        self._frontiers: Sequence[Goal] = ()
        self._send = node.speak(PointCloud2, "monty/goals", 1, latched=True)

    def update(self, state: MotorState) -> None:
        if state.session != self.session:
            self.session, self.busy, self._number = state.session, True, 0
        if self.busy and not state.busy and self._number in (0, state.answered):
            self.busy, self.look, self.outcome = False, state.look, state.outcome
            self.base, self.centre, self._frontiers = state.base, state.centre, state.frontiers

    def request(self, goals: Sequence[Goal]) -> None:
        self.busy, self.asked, self._number = True, self.link.header, random.randrange(1, 2**32)
        self._send(self.asked.fields | encode_request(Request(self.session, self._number, goals)))

    def frontiers(self) -> list[Goal]:
        return list(self._frontiers)


class RemoteSenses:
    """The newest view from each camera, and every contact."""

    def __init__(self, node: Node) -> None:
        self.contacts: deque[tuple[Header, Percepts]] = deque(maxlen=KEPT_CONTACTS)
        self._percepts: deque[tuple[Header, Columns]] = deque(maxlen=KEPT_VIEWS)
        self._spaces: deque[tuple[Header, Columns]] = deque(maxlen=KEPT_VIEWS)
        node.listen(PointCloud2, "monty/percepts", self._take_percepts, 20)
        node.listen(PointCloud2, "monty/empty_space", self._take_spaces, 3)

    def views(self) -> dict[float, tuple[Header, SentView]]:
        """By camera. Each is given once."""
        whole = {}
        for entry in [*self._spaces]:
            (header, spaces), camera = entry, entry[1].number("camera")
            own = (c for at, c in self._percepts if at == header and camera in c["camera"][:1])
            if (percepts := next(own, None)) or not spaces["percepts"].any():
                whole[camera] = header, percepts, spaces
                self._spaces = deque((e for e in self._spaces if e is not entry), KEPT_VIEWS)
        return {camera: (at, decode_view(*clouds)) for camera, (at, *clouds) in whole.items()}  # type: ignore[arg-type]

    def _take_percepts(self, message: Message) -> None:
        columns = decode_cloud(message)
        if "camera" in columns:
            self._percepts.append((Header.of(message), columns))
        else:
            self.contacts.append((Header.of(message), decode_contact(columns)))

    def _take_spaces(self, message: Message) -> None:
        columns = decode_cloud(message)
        columns.number("camera"), columns["percepts"]  # one without them would block the rest
        self._spaces.append((Header.of(message), columns))
