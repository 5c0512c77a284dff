"""One way to open any recording: a BOP scene folder, a bag, or what a project's source reads."""

from collections.abc import Sequence
from pathlib import Path

from monty_ros.bodies.recordings.frames import Recording
from monty_ros.bodies.recordings.inputs import Kind
from monty_ros.components.container import added_sources, container
from monty_ros.errors import MontyError


def open_recording(
    source: str | Path, masks: bool = False, topics: Sequence[str] = (), start: float = 0.0
) -> Recording:
    """`masks` are a BOP scene's. `topics` choose among a bag's, and `start` skips its seconds."""
    for each in (*added_sources(), *container().each("sources")):
        if each.reads(Path(source)):
            recording: Recording = each.open(str(source), masks, topics, start)
            return recording
    raise MontyError(f"{source}: a recording is {Kind.SCENE.value}, or {Kind.BAG.value}.")
