"""One way to open any recording: a BOP scene folder or a bag."""

from collections.abc import Sequence
from pathlib import Path

from monty_ros.bodies.recordings.frames import Recording
from monty_ros.bodies.recordings.inputs import Kind, kind_of
from monty_ros.errors import MontyError


def open_recording(
    source: str | Path, masks: bool = False, topics: Sequence[str] = (), start: float = 0.0
) -> Recording:
    """`masks` are a BOP scene's. `topics` choose among a bag's, and `start` skips its seconds."""
    kind = kind_of(Path(source))
    if kind is Kind.SCENE:
        from monty_ros.bodies.recordings.bop import open_scene

        if topics or start:
            raise MontyError(f"{source}: --topic and --start are for bags, not for BOP scenes.")
        return open_scene(source, masks)
    if kind is Kind.BAG:
        from monty_ros.bodies.recordings.bags.player import Player

        if masks:
            raise MontyError(f"{source}: a bag has no masks. Leave out --masks.")
        return Player(source, topics).recording(start)
    raise MontyError(f"{source}: a recording is {Kind.SCENE.value}, or {Kind.BAG.value}.")
