"""What the agents sensed in one tick."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from monty_ros.agents import Agent
from monty_ros.components.roles import Eye
from monty_ros.cortex.percepts import Percepts
from monty_ros.geometry import Array
from monty_ros.readings import CameraReading, Reading, SoundReading


class Segment(Protocol):
    """The part of a view that seems to be one object."""

    @property
    def points(self) -> Array:
        """Some hundreds of its locations, in the fixed frame."""

    def scan(self) -> Iterator[Percepts]:
        """The eye's patches, a batch a tick, until the view has no more to give."""

    def percepts(self, count: int, /) -> Percepts:
        """Up to this many percepts, evenly spread."""

    def union(self, others: Sequence[Any], /) -> "Segment":
        """This and other parts of the same view, taken as one object."""


class View(Protocol):
    @property
    def pose(self) -> Array:
        """Of the camera's optical frame."""

    @property
    def segments(self) -> Sequence[Segment]: ...

    @property
    def camera(self) -> Hashable:
        """What tells its camera's views from another's."""

    @property
    def whole(self) -> Percepts | None:
        """All of it, for a `Lattice`. None where its segments are known to be the objects."""


@dataclass
class Observation:
    views: list[View] = field(default_factory=list)
    contacts: list[Percepts] = field(default_factory=list)  # touches and knocks
    frame_id: str = "world"


@dataclass(eq=False)
class _Frame:
    """A view that is segmented only if it is wanted."""

    eye: Eye
    reading: CameraReading

    @property
    def pose(self) -> Array:
        return self.reading.pose

    @cached_property
    def segments(self) -> Sequence[Segment]:
        return self.eye.segment(self.reading)

    @property
    def camera(self) -> Hashable:
        return id(self.eye), self.reading.sensor

    @cached_property
    def whole(self) -> Percepts | None:
        return self.eye.lattice(self.reading) if self.reading.masks is None else None


def observe(agents: Sequence[Agent], readings: Iterable[Reading]) -> Observation:
    """Pass each reading to the sensor modules of the agents that read its sensor."""
    observation = Observation()
    for reading in readings:
        observation.frame_id = reading.frame_id
        modules: list[Any] = [m for a in agents if a.sensor == reading.sensor for m in a.modules]
        for module in modules:
            match reading:
                case CameraReading():
                    observation.views.append(_Frame(module, reading))
                case SoundReading():
                    observation.contacts.append(Percepts.of_sounds(module.sense(reading)[1]))
                case _:
                    observation.contacts.append(module.sense(reading))
    observation.contacts = [percepts for percepts in observation.contacts if len(percepts)]
    return observation
