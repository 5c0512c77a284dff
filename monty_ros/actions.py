"""Actions: what leaves the AI. A body performs the movements; Results are for the user."""

from dataclasses import dataclass

from monty_ros.geometry import Array, make_pose


@dataclass(frozen=True, eq=False)
class Action:
    """Anything that `AI.step` returns."""


@dataclass(frozen=True, eq=False)
class Place(Action):
    """Put a hand-held sensor at a pose in the fixed frame."""

    sensor: str
    pose: Array


@dataclass(frozen=True)
class Result(Action):
    """An answer: which object this is, and the pose that carries its own frame into `frame_id`."""

    object: str | None  # None for something unknown
    confidence: float
    position: tuple[float, ...] | None = None  # metres
    orientation: tuple[float, ...] | None = None  # xyzw
    frame_id: str | None = None
    symmetry: str | None = None  # the pose is one of those that this symmetry allows
    steps: int = 0  # percepts used
    cpu_seconds: float = 0.0
    source: str | None = None
    frame: int | None = None

    @property
    def pose(self) -> Array | None:
        if self.position is None or self.orientation is None:
            return None
        return make_pose(self.position, self.orientation)
