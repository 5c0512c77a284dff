"""The roles that a component can play, and the keys of the settings that each is chosen at."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from contextlib import AbstractContextManager
    from pathlib import Path

    from monty_ros.ai import AI
    from monty_ros.bodies.recordings.frames import Recording
    from monty_ros.cortex.percepts import Array, Percepts
    from monty_ros.motor.rig import Rig
    from monty_ros.motor.safety import ServoState
    from monty_ros.observation import Segment
    from monty_ros.readings import CameraReading, SoundReading, TouchReading


@runtime_checkable
class Eye(Protocol):
    """A sensor module for a camera."""

    def segment(self, reading: CameraReading, /) -> Sequence[Segment]:
        """The objects in view."""

    def lattice(self, reading: CameraReading, /) -> Percepts:
        """All that is in view but the supports."""


@runtime_checkable
class Feeler(Protocol):
    """A sensor module for a fingertip."""

    def sense(self, reading: TouchReading, /) -> Percepts:
        """Each contact's percepts, once, in the reading's fixed frame."""


@runtime_checkable
class Ear(Protocol):
    """A sensor module for a microphone."""

    def sense(self, reading: SoundReading, /) -> tuple[Array, Array]:
        """The stamps (N,) and sounds (N, SOUND_SIZE) of the knocks that have now been heard out."""

    def flush(self) -> tuple[Array, Array]:
        """The same for those that still ring, at the end of a stream."""


@runtime_checkable
class Arm(Protocol):
    """The driver of real joints, in radians. Limits, expiry and stops are kept above it."""

    rig: Rig

    def limits(self) -> dict[str, tuple[float, float]]: ...

    def positions(self) -> dict[str, float]: ...

    def read(self) -> dict[str, ServoState]:
        """One try. Joints that give no sound answer are left out."""

    def engage(self) -> dict[str, float]:
        """Hold the arm where it is, and say where that is. Nothing before this may move it."""

    def send(self, positions: Mapping[str, float], /) -> None: ...

    def disengage(self) -> None:
        """Take no more goals, but go on holding."""

    def __enter__(self) -> Arm: ...

    def __exit__(self, *_: object) -> None: ...


@runtime_checkable
class Embodiment(Protocol):
    """What gives an AI its body. Only the mode hardware may use one that is `real`."""

    real: bool

    def embody(self, ai: AI, robot: str, enable: bool, /) -> AbstractContextManager[object]:
        """Within it `ai` is attached. `robot` names a rig. Real motors move only if `enable`."""


@runtime_checkable
class DataSource(Protocol):
    """A reader of recordings."""

    def reads(self, path: Path, /) -> bool: ...

    def open(self, source: str, masks: bool, topics: Sequence[str], start: float, /) -> Recording:
        """With the user's --masks, --topic and --start. It refuses those that it cannot obey."""


class Role(NamedTuple):
    name: str
    api: int  # it rises when the interface changes
    slots: str  # a pattern of the keys that it is chosen at
    interfaces: tuple[str, ...]  # a component follows one of these protocols or base classes
    given: int = 0  # arguments that are not settings, and are known only when it is needed


def _ours(*names: str) -> tuple[str, ...]:
    return tuple(f"monty_ros.{n}" if ":" in n else f"{__name__}:{n}" for n in names)


_AGENT, _MODULE = r"agents\.[^.]+", r"agents\.[^.]+\.modules\.[^.]+"
ROLES = {
    role.name: role
    for role in (
        Role("agent", 1, _AGENT, _ours("agents:Agent")),
        Role("sensor_module", 1, _MODULE, _ours("Eye", "Ear", "Feeler")),
        Role("learning_module", 1, "learning", _ours("cortex.learning_module:LearningModule"), 1),
        Role("policy", 1, "policy", _ours("cortex.policy:Policy")),
        Role("memory", 1, "memory", _ours("cortex.memory:Memory")),
        Role("body", 1, r"bodies\.(?:sim|hil|hardware)", _ours("Embodiment")),
        Role("arm", 1, r"bodies\.hardware\.arm", _ours("Arm"), 3),
        Role("data_source", 1, r"sources\.[^.]+", _ours("DataSource")),
    )
}
_SLOT = re.compile("|".join(f"(?P<{role.name}>{role.slots})" for role in ROLES.values()))


def protocol_of(module: object) -> type | None:
    """A sensor module's. An ear has all that a feeler has, so it is tried first."""
    return next((kind for kind in (Eye, Ear, Feeler) if isinstance(module, kind)), None)


def role_at(key: str) -> Role | None:
    found = _SLOT.fullmatch(key)
    return ROLES[str(found.lastgroup)] if found else None


def slot_above(key: str) -> str | None:
    """The key of the component that a setting belongs to."""
    while key := key.rpartition(".")[0]:
        if _SLOT.fullmatch(key):
            return key
    return None


def is_listed(key: str) -> bool:
    """Is it an agent or a sensor module, of which there are as many as the user names?"""
    return bool(re.fullmatch(f"{_AGENT}|{_MODULE}", key))
