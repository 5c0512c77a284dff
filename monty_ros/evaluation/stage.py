"""A stage in the twin, on which a teacher shows an AI one object after another."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from monty_ros.actions import Result, Tap
from monty_ros.ai import AI
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.realism import Realism
from monty_ros.geometry import Array, orientation_of
from monty_ros.motor.rig import Rig

ORIGIN = np.array([4.0, 5.0, 0.0])  # where the robot stands
SCATTER = 0.004  # metres: the deviation of where an object is set down
MAX_TICKS = 20_000
SHOWN = "shown"


class Episode(NamedTuple):
    truth: str
    result: Result
    ticks: int
    taps: int
    moved: float  # metres that any corner of the object's box was pushed

    @property
    def correct(self) -> bool:
        return self.result.object == self.truth


class Stage:
    def __init__(
        self, ai: AI, robot: str, seed: int, realism: Realism | bool = True, **optics: Any
    ) -> None:
        self.ai, self.rng = ai, np.random.default_rng(seed)
        self.env = Environment(seed=seed, realism=realism).add_AI(ai, ORIGIN, robot, **optics)
        self.spot = ORIGIN + np.multiply(Rig.load(robot).workspace.centre, (1, 1, 0))

    def show(self, mesh: str | Path, material: str | None = None, upright: bool = False) -> None:
        """Set an object down at the workspace's centre, in a random way that it can rest."""
        if SHOWN in self.env.objects:
            self.env.remove_object(SHOWN)
        self.env.add_object(mesh, self.spot, name=SHOWN, material=material)
        self._set_down(self.env.objects[SHOWN].solid.resting(self.rng, upright))

    def teach(self, name: str, poses: int = 1) -> None:
        """Have what is shown learned, turning it each time to rest on quite another side."""
        thing = self.env.objects[SHOWN]
        ups: list[Array] = []
        for lesson in range(poses):
            if lesson:
                turns = [thing.solid.resting(self.rng) for _ in range(12)]
                self._set_down(min(turns, key=lambda turn: np.max(np.dot(ups, turn[2, :3]))))
            ups.append(thing.pose[2, :3])
            self.run(f"learn {name}", name)

    def run(self, job: str, truth: str) -> Episode:
        thing = self.env.objects[SHOWN]
        corners = np.column_stack([thing.solid.box, np.ones(8)]).T
        before, taps = thing.pose @ corners, 0
        self.ai.start(job)
        for tick in range(1, MAX_TICKS):
            for action in self.ai.tick():
                taps += isinstance(action, Tap)
                if isinstance(action, Result):
                    moved = np.linalg.norm(thing.pose @ corners - before, axis=0).max()
                    return Episode(truth, action, tick, taps, float(moved))
        return Episode(truth, Result(None, 0.0), MAX_TICKS, taps, 0.0)

    def _set_down(self, turn: Array) -> None:
        spot = self.spot + np.append(self.rng.normal(0, SCATTER, 2), 0)
        self.env.move_object(SHOWN, spot, orientation_of(turn))
