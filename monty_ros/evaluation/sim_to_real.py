"""The same jobs in sim, in hil and on hardware, and how bad a robot may be before they fail."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monty_ros.actions import Result
from monty_ros.agents import EarAgent, FingerAgent
from monty_ros.ai import AI
from monty_ros.bodies.hil.robot import in_the_loop
from monty_ros.bodies.twin.realism import Realism
from monty_ros.components.roles import Embodiment
from monty_ros.evaluation.stage import Stage
from monty_ros.motor.rig import Rig
from monty_ros.progress import Progress, quietly

# One fault at a time. The twin's usual ones are 1 mm, 1° and 0°.
SWEEP = {
    **{f"noise {mm} mm": Realism(depth_noise=mm / 1000) for mm in (2, 4, 8)},
    **{f"backlash {d}°": Realism(backlash=math.radians(d)) for d in (2, 4, 8)},
    **{f"zeros off {d}°": Realism(zero_error=math.radians(d)) for d in (0.5, 1, 2, 4)},
}
USUAL, DARK = Realism(), Realism(dark=True)

Meeting = tuple[str, Result]  # the truth, and the answer


@dataclass(frozen=True)
class Score:
    episodes: int
    correct_percent: float
    wrong: int
    unknown: int
    mean_moves: float

    @classmethod
    def of(cls, meetings: Sequence[Meeting]) -> "Score":
        correct = sum(result.object == truth for truth, result in meetings)
        unknown = sum(result.object is None for _, result in meetings)
        moves = float(np.mean([result.moves for _, result in meetings]))
        count = len(meetings)
        return cls(count, 100 * correct / count, count - correct - unknown, unknown, moves)


@dataclass(frozen=True)
class Study:
    """In each condition the robot learns every object upright, and meets it again, turned."""

    meshes: Mapping[str, Path]
    robot: str = "so101"
    seed: int = 0
    episodes: int = 2

    def compare(self, progress: Progress = quietly) -> dict[str, Score]:
        """The eye settles most meetings by itself, so a finger is also tried in the dark."""
        lit, dark = {}, {}
        for mode in "sim", "hil":
            ai = self._taught(mode, mode, USUAL, progress)
            lit[mode] = self._meet(ai, mode, mode, USUAL, progress)
            if Rig.load(self.robot).finger:
                blind = AI().add_agents(FingerAgent().add_actuator(), EarAgent())
                blind.memory, label = ai.memory, f"{mode}, in the dark"
                dark[label] = self._meet(blind, label, mode, DARK, progress)
        return lit | dark

    def sweep(self, progress: Progress = quietly) -> dict[str, Score]:
        scores = {}
        for label, worse in SWEEP.items():
            ai = self._taught(label, "sim", worse, progress)
            scores[label] = self._meet(ai, label, "sim", worse, progress)
        return scores

    def on_hardware(
        self, hardware: Embodiment, names: Sequence[str], enable: bool, ask: Callable[[str], object]
    ) -> Score:
        """A person sets down each of the named objects, when `ask`ed to."""
        ai, meetings = AI(), []
        with hardware.embody(ai, self.robot, enable):
            for name in names:
                ask(f"Stand the {name} alone at the centre of the workspace, and stand clear.")
                ai.run(f"learn {name}")
            for name in [*names] * self.episodes:
                ask(f"Stand the {name} there alone, turned another way, and stand clear.")
                meetings.append((name, ai.run("identify") or Result(None, 0.0)))
        return Score.of(meetings)

    def _taught(self, label: str, mode: str, realism: Realism, progress: Progress) -> AI:
        ai = AI()
        for number, name in enumerate(progress(self.meshes, f"{label}: learning")):
            with self._stage(ai, mode, realism, 2 * number) as stage:
                stage.show(self.meshes[name], upright=True)
                stage.teach(name)
        return ai

    def _meet(self, ai: AI, label: str, mode: str, realism: Realism, progress: Progress) -> Score:
        meetings = []
        for number, name in enumerate(progress(self.meshes, f"{label}: recognising")):
            with self._stage(ai, mode, realism, 2 * number + 1) as stage:
                for _ in range(self.episodes):
                    stage.show(self.meshes[name], upright=True)
                    meetings.append((name, stage.run("identify", name).result))
        return Score.of(meetings)

    @contextmanager
    def _stage(self, ai: AI, mode: str, realism: Realism, number: int) -> Iterator[Stage]:
        stage = Stage(ai, self.robot, 10_000 * self.seed + number, realism)
        with stage.env, in_the_loop(ai) if mode == "hil" else nullcontext():
            yield stage
