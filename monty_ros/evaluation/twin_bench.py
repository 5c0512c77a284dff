"""Benchmarks in the twin, with all its realism: eye, finger, ear, policy, voting and house."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monty_ros.actions import Result
from monty_ros.agents import Agent, EarAgent, EyeAgent, FingerAgent
from monty_ros.ai import AI
from monty_ros.bodies.twin.realism import Realism
from monty_ros.cortex.goals import Sense
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.policy import Policy
from monty_ros.evaluation.stage import Episode, Stage
from monty_ros.geometry import Array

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


class RandomPolicy(Policy):
    """It goes to a random place on the leading hypotheses, with no regard for their rivals."""

    def __init__(self, seed: int, patience: Mapping[Sense, int]) -> None:
        super().__init__(patience)
        self.rng = np.random.default_rng(seed)

    def merit(self, nats: Array) -> Array:
        return self.rng.random(len(nats)) * (nats > 0)


def bench_eye(meshes: Meshes, seed: int = 0, episodes: int = 3, poses: int = POSES) -> Tally:
    """Objects learned by looking at them, and met again in new resting poses."""
    return Tally.of(meet(_ai(look_at_all(meshes, seed, poses), EyeAgent()), meshes, seed, episodes))


def bench_finger(meshes: Meshes, seed: int = 0, episodes: int = 3) -> Tally:
    """The finger alone, in the dark, on objects that only the eye has learned."""
    ai = _ai(look_at_all(meshes, seed), FingerAgent().add_actuator())
    return Tally.of(meet(ai, meshes, seed, episodes, "so101", DARK))


def bench_ear(seed: int = 0, episodes: int = 5) -> dict[str, Tally]:
    """One mug in four materials that look alike, met with every sense and with the eye alone."""
    agents = EyeAgent(), FingerAgent().add_actuator(), EarAgent()
    teacher = Stage(_ai(Memory(), *agents), "so101", 2 * seed)
    for material in MUG_MATERIALS:
        teacher.show("mug", material, upright=True)
        teacher.teach(material, POSES)
    tallies = {}
    for label, used in {"every sense": agents, "eye alone": agents[:1]}.items():
        stage, met = Stage(_ai(teacher.ai.memory, *used), "so101", 2 * seed + 1), []
        for material in MUG_MATERIALS * episodes:
            stage.show("mug", material, upright=True)
            met.append(stage.run("identify", material))
        tallies[label] = Tally.of(met)
    return tallies


def bench_policy(meshes: Meshes, seed: int = 0, episodes: int = 3) -> dict[str, Tally]:
    """The policy beside a random one: by eye, and by finger alone, each until it is sure."""
    memory, tallies = look_at_all(meshes, seed), {}
    policies = {"policy": Policy(LONG_PATIENCE), "random": RandomPolicy(seed, LONG_PATIENCE)}
    for label, policy in policies.items():
        ai = _ai(memory, EyeAgent(), policy=policy)
        tallies[f"eye, {label}"] = Tally.of(meet(ai, meshes, seed, episodes))
        ai = _ai(memory, FingerAgent().add_actuator(), policy=policy)
        tallies[f"finger, {label}"] = Tally.of(meet(ai, meshes, seed, episodes, "so101", DARK))
    return tallies


def bench_voting(meshes: Meshes, seed: int = 0, episodes: int = 10) -> dict[str, Tally]:
    """One learning module with one patch, beside five with one patch each."""
    memory, tallies = look_at_all(meshes, seed), {}
    for label, count in {"one module": 1, "five modules": 5}.items():
        ai = _ai(memory, EyeAgent().add_vision_sensor(num_patches=count), modules=count)
        tallies[label] = Tally.of(meet(ai, meshes, seed, episodes))
    return tallies


def look_at_all(meshes: Meshes, seed: int, poses: int = POSES) -> Memory:
    stage = Stage(AI().add_agents(EyeAgent()), "handheld", 2 * seed)
    with stage.env:
        for name, mesh in meshes.items():
            stage.show(mesh, upright=True)
            stage.teach(name, poses)
    return stage.ai.memory


def meet(
    ai: AI,
    meshes: Meshes,
    seed: int,
    episodes: int,
    robot: str = "handheld",
    realism: Realism | bool = True,
) -> list[Episode]:
    stage, met = Stage(ai, robot, 2 * seed + 1, realism), []
    with stage.env:
        for name, mesh in meshes.items():
            for _ in range(episodes):
                stage.show(mesh)
                met.append(stage.run("identify", name))
    return met


def _ai(memory: Memory, *agents: Agent, modules: int = 1, policy: Policy | None = None) -> AI:
    ai = AI(modules, policy).add_agents(*agents)
    ai.memory = memory
    return ai
