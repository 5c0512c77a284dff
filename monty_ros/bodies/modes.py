"""The bodies of the modes sim, hil and hardware, as components."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from monty_ros.ai import AI
from monty_ros.bodies.hardware.connect import connect

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

log = logging.getLogger(__name__)


class Twin:
    """A robot in the twin's default scene."""

    real = False

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @contextmanager
    def embody(self, ai: AI, robot: str, enable: bool) -> Iterator["Environment | None"]:
        """It yields the twin, if the readings are in its frame."""
        from monty_ros.bodies.twin.scene import default_scene

        with default_scene(ai, robot, self.seed) as env:
            yield env


class InTheLoop(Twin):
    """The real drivers, on virtual devices in the twin's default scene."""

    @contextmanager
    def embody(self, ai: AI, robot: str, enable: bool) -> Iterator["Environment | None"]:
        from monty_ros.bodies.hil.robot import in_the_loop

        with super().embody(ai, robot, enable) as env, in_the_loop(ai) as hil:
            yield env if hil.body.controller else None


@dataclass
class RealRobot:
    """Real devices. With no port, it is a camera alone."""

    port: str = ""
    finger_port: str = ""
    calibration: str = ""
    real = True

    @contextmanager
    def embody(self, ai: AI, robot: str, enable: bool) -> Iterator[None]:
        devices = self.port or None, self.finger_port or None, self.calibration or None
        with connect(robot, *devices, note=log.warning) as body:
            if enable:
                body.check_camera()
                body.enable()
            elif body.controller:
                body = body.as_camera()
                log.warning("The motors wait for --enable. Until then it looks from where it is.")
            ai.attach(body)
            yield None
