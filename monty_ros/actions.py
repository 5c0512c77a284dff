"""Actions: what leaves the AI. A body performs the movements; Results are for the user."""

from dataclasses import dataclass

from monty_ros.geometry import Array, make_pose

TICK = 0.1  # seconds from one step of the AI to the next


@dataclass(frozen=True, eq=False)
class Action:
    """Anything that `AI.step` returns."""


@dataclass(frozen=True, eq=False)
class Place(Action):
    """Put a hand-held sensor at a pose in the fixed frame."""

    sensor: str
    pose: Array


@dataclass(frozen=True, eq=False)
class Move(Action):
    """Turn joints steadily to these positions, but stop at once if the finger feels `force`."""

    positions: dict[str, float]  # radians or metres, by joint
    force: float  # newtons
    seconds: float = TICK  # how long it takes, after which it has expired


@dataclass(frozen=True, eq=False)
class Drive(Action):
    """Drive the base for some seconds, and then stop."""

    speed: float  # m/s, forward
    turn: float  # rad/s, to the left
    seconds: float = TICK


@dataclass(frozen=True, eq=False)
class Tap(Action):
    """Knock once, now, on what the finger is touching."""

    location: Array  # (3,) metres, in the fixed frame


@dataclass(frozen=True, eq=False)
class Look(Action):
    """Ask for a camera frame, now. A camera that streams has no need to be asked."""


@dataclass(frozen=True)
class Result(Action):
    """An answer: which object this is, and the pose that carries its own frame into `frame_id`."""

    object: str | None  # None for something unknown
    confidence: float
    position: tuple[float, ...] | None = None  # metres
    orientation: tuple[float, ...] | None = None  # xyzw
    frame_id: str | None = None
    symmetry: str | None = None  # the pose is one of those that this symmetry allows
    candidates: tuple[str, ...] = ()  # known objects that it cannot tell between, if it names none
    steps: int = 0  # percepts used
    moves: int = 0  # goals that the body pursued for it
    cpu_seconds: float = 0.0
    source: str | None = None
    frame: int | None = None
    runner_up: str | None = None  # the best-supported object but the answer
    track: int | None = None  # the same for one object, from frame to frame of a camera

    @property
    def pose(self) -> Array | None:
        if self.position is None or self.orientation is None:
            return None
        return make_pose(self.position, self.orientation)
