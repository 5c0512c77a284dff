"""Benchmarks in the twin, with all its realism: eye, finger, ear, policy and voting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monty_ros.actions import Result
from monty_ros.agents import EyeAgent, FingerAgent
from monty_ros.ai import AI
from monty_ros.bodies.twin.realism import Realism
from monty_ros.cortex.goals import Sense
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.policy import Policy
from monty_ros.evaluation.stage import Episode, Stage
from monty_ros.geometry import Array
from monty_ros.progress import Progress, quietly

Meshes = Mapping[str, Path]

POSES = 3  # that the teacher shows each object in
DARK = Realism(dark=True)
LONG_PATIENCE: dict[Sense, int] = {"look": 20, "touch": 60}
MUG_MATERIALS = "ceramic", "glass", "metal", "plastic"


@dataclass(frozen=True)
class Tally:
    episodes: int
    correct: int
    wrong: int
    in_doubt: int  # it named none, but gave candidates
    mean_moves: float
    mean_ticks: float
    mean_cpu_ms: float  # with the twin's own work
    most_taps: int
    most_pushed_mm: float

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Tally":
        results: list[Result] = [episode.result for episode in episodes]
        return cls(
            len(episodes),
            sum(episode.correct for episode in episodes),
            sum(e.result.object is not None and not e.correct for e in episodes),
            sum(bool(result.candidates) for result in results),
            float(np.mean([result.moves for result in results])),
            float(np.mean([episode.ticks for episode in episodes])),
            1000 * float(np.mean([result.cpu_seconds for result in results])),
            max(episode.taps for episode in episodes),
            1000 * max(episode.moved for episode in episodes),
        )


Tallies = dict[str, Tally]


class RandomPolicy(Policy):
    """It goes to a random place on the leading hypotheses, with no regard for their rivals."""

    def __init__(self, seed: int, patience: Mapping[Sense, int]) -> None:
        super().__init__(patience)
        self.rng = np.random.default_rng(seed)

    def merit(self, nats: Array) -> Array:
        return self.rng.random(len(nats)) * (nats > 0)


def bench_eye(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """Objects learned by looking at them, and met again in new resting poses."""
    tallies = {}
    for label, poses in {f"taught in {POSES} poses": POSES, "taught in 1 pose": 1}.items():
        trial = Trial(meshes, seed, episodes, progress, poses)
        tallies[label] = trial.meet(AI().add_agents(EyeAgent()))
    return tallies


def bench_finger(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tally:
    """The finger alone, in the dark, on objects that only the eye has learned."""
    ai = AI().add_agents(FingerAgent().add_actuator())
    return Trial(meshes, seed, episodes, progress).meet(ai, "so101", DARK)


def bench_policy(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """The policy beside a random one: by eye, and by finger alone, each until it is sure."""
    trial, tallies = Trial(meshes, seed, episodes, progress), {}
    policies = {"policy": Policy(LONG_PATIENCE), "random": RandomPolicy(seed, LONG_PATIENCE)}
    for label, policy in policies.items():
        tallies[f"eye, {label}"] = trial.meet(AI(policy=policy).add_agents(EyeAgent()))
        ai = AI(policy=policy).add_agents(FingerAgent().add_actuator())
        tallies[f"finger, {label}"] = trial.meet(ai, "so101", DARK)
    return tallies


def bench_voting(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """One learning module with one patch, beside five with one patch each."""
    trial = Trial(meshes, seed, episodes, progress)
    return {
        label: trial.meet(AI(count).add_agents(EyeAgent().add_vision_sensor(num_patches=count)))
        for label, count in {"one module": 1, "five modules": 5}.items()
    }


def bench_ear(seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """One mug in four materials that look alike, met with every sense and with the eye alone."""
    teacher, tallies = Stage(AI(), "so101", 2 * seed), {}
    with teacher.env:
        for material in progress(MUG_MATERIALS, "Learning"):
            teacher.show("mug", material, upright=True)
            teacher.teach(material)
    for label, ai in {"every sense": AI(), "eye alone": AI().add_agents(EyeAgent())}.items():
        ai.memory = teacher.ai.memory
        stage, met = Stage(ai, "so101", 2 * seed + 1), []
        with stage.env:
            for material in progress(MUG_MATERIALS * episodes, "Recognising"):
                stage.show("mug", material, upright=True)
                met.append(stage.run("identify", material))
        tallies[label] = Tally.of(met)
    return tallies


class Trial:
    """Objects that a hand-held camera has learned, for any AI to meet."""

    def __init__(
        self, meshes: Meshes, seed: int, episodes: int, progress: Progress, poses: int = POSES
    ) -> None:
        self.meshes, self.seed, self.episodes, self.progress = meshes, seed, episodes, progress
        self.poses, self.memory = poses, Memory()
        self.learn(meshes)

    def learn(self, meshes: Meshes) -> None:
        stage = Stage(AI().add_agents(EyeAgent()), "handheld", 2 * self.seed)
        stage.ai.memory = self.memory
        with stage.env:
            for name, mesh in self.progress(meshes.items(), "Learning"):
                stage.show(mesh, upright=True)
                stage.teach(name, self.poses)

    def meet(self, ai: AI, robot: str = "handheld", realism: Realism | bool = True) -> Tally:
        ai.memory = self.memory
        met = []
        for number, name in enumerate(self.progress(self.meshes, "Recognising")):
            stage = Stage(ai, robot, 2 * (1000 * self.seed + number) + 1, realism)
            with stage.env:
                for _ in range(self.episodes):
                    stage.show(self.meshes[name])
                    met.append(stage.run("identify", name))
        return Tally.of(met)
