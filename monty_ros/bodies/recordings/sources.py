"""Our readers of recordings, as components."""

from collections.abc import Sequence
from pathlib import Path

from monty_ros.bodies.recordings.frames import Recording
from monty_ros.bodies.recordings.inputs import Kind, kind_of
from monty_ros.errors import MontyError


class Scenes:
    """BOP scene folders."""

    def reads(self, path: Path) -> bool:
        return kind_of(path) is Kind.SCENE

    def open(self, source: str, masks: bool, topics: Sequence[str], start: float) -> Recording:
        from monty_ros.bodies.recordings.bop import open_scene

        if topics or start:
            raise MontyError(f"{source}: --topic and --start are for bags, not for BOP scenes.")
        return open_scene(source, masks)


class Bags:
    """ROS 1 and ROS 2 bags."""

    def reads(self, path: Path) -> bool:
        return kind_of(path) is Kind.BAG

    def open(self, source: str, masks: bool, topics: Sequence[str], start: float) -> Recording:
        from monty_ros.bodies.recordings.bags.player import Player

        if masks:
            raise MontyError(f"{source}: a bag has no masks. Leave out --masks.")
        return Player(source, topics).recording(start)
