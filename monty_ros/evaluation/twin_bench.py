"""Benchmarks in the twin, with all its realism: eye, finger, ear, policy and voting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.agents import EyeAgent, FingerAgent
from monty_ros.ai import AI
from monty_ros.bodies.twin.realism import Realism
from monty_ros.components.cluster import spread
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.policy import DIRECTIONS, FEEL_OUT, REACH_AROUND, Means, Policy
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.stage import Episode, Stage
from monty_ros.geometry import Array
from monty_ros.progress import Progress, quietly

Meshes = Mapping[str, Path]

POSES = 3  # that the teacher shows each object in
DARK = Realism(dark=True)
LONG_PATIENCE: dict[Sense, int] = {"look": 20, "touch": 60}
MARGIN = 0.01  # metres around what has been felt, within which a random touch is aimed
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


class ShuffledPolicy(Policy):
    """It goes to a random place on the leading hypotheses, with no regard for their rivals."""

    def __init__(self, seed: int) -> None:
        super().__init__(LONG_PATIENCE)
        self.rng = np.random.default_rng(seed)

    def merit(self, nats: Array) -> Array:
        return self.rng.random(len(nats)) * (nats > 0)


class RandomPolicy(ShuffledPolicy):
    """It consults no hypothesis, and aims from anywhere at what has been sensed so far."""

    def to_recognise(self, module: LearningModule, focus: Focus, means: Means) -> list[Goal]:
        ways = self.rng.permutation(DIRECTIONS)
        if "look" in means.senses:
            return [Goal("look", focus.centre, way, means.range) for way in ways]
        if "touch" not in means.senses or len(module.trail) < FEEL_OUT:
            return super().to_recognise(module, focus, means)  # it finds the thing as ours does
        felt = module.trail.sensed.percepts["location"]
        aims = self.rng.uniform(felt.min(0) - MARGIN, felt.max(0) + MARGIN, ways.shape)
        aims[:, 2] = np.maximum(aims[:, 2], means.base[2] + MARGIN / 2)
        return [Goal("touch", aim, way, REACH_AROUND) for aim, way in zip(aims, ways, strict=True)]


class Contender(NamedTuple):
    """An AI and its body, in a form that can be sent to a worker."""

    sense: Sense = "look"
    modules: int | None = None  # of one patch each. By default it is as the settings say
    policy: Callable[[int], Policy] | None = None  # from a seed

    def stage(self, seed: int) -> Stage:
        ai = AI(self.modules, self.policy(seed) if self.policy else None)
        if self.sense == "touch":
            return Stage(ai.add_agents(FingerAgent().add_actuator()), "so101", seed, DARK)
        eye = EyeAgent().add_vision_sensor(self.modules) if self.modules else EyeAgent()
        return Stage(ai.add_agents(eye), "handheld", seed)


def bench_eye(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """Objects learned by looking at them, and met again in new resting poses."""
    tallies = {}
    for label, poses in {f"taught in {POSES} poses": POSES, "taught in 1 pose": 1}.items():
        trial = Trial(meshes, seed, episodes, progress, poses)
        tallies[label] = trial.meet(Contender())
    return tallies


def bench_finger(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tally:
    """The finger alone, in the dark, on objects that only the eye has learned."""
    return Trial(meshes, seed, episodes, progress).meet(Contender("touch"))


def bench_policy(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """The policy beside two random ones: by eye, and by finger alone, each until it is sure."""
    trial = Trial(meshes, seed, episodes, progress)
    senses: dict[str, Sense] = {"eye": "look", "finger": "touch"}
    policies: dict[str, Callable[[int], Policy]]
    policies = {"policy": _patient, "shuffled": ShuffledPolicy, "random": RandomPolicy}
    return {
        f"{organ}, {label}": trial.meet(Contender(sense, policy=policy))
        for organ, sense in senses.items()
        for label, policy in policies.items()
    }


def bench_voting(meshes: Meshes, seed: int, episodes: int, progress: Progress = quietly) -> Tallies:
    """One learning module with one patch, beside five with one patch each."""
    trial = Trial(meshes, seed, episodes, progress)
    return {
        label: trial.meet(Contender(modules=count))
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

    def meet(self, contender: Contender) -> Tally:
        jobs = [
            (name, mesh.absolute(), 2 * (1000 * self.seed + number) + 1)
            for number, (name, mesh) in enumerate(self.meshes.items())
        ]
        with scratch() as folder:
            store.save(path := folder / "trial.monty", self.memory)
            met = spread(partial(_meet, contender, path, self.episodes), jobs)
            return Tally.of([*chain(*self.progress(met, "Recognising", len(jobs)))])


def _meet(
    contender: Contender, memory: Path, episodes: int, job: tuple[str, Path, int]
) -> list[Episode]:
    name, mesh, seed = job
    stage, met = contender.stage(seed), []
    stage.ai.memory = _loaded(memory)
    with stage.env:
        for _ in range(episodes):
            stage.show(mesh)
            met.append(stage.run("identify", name))
    return met


@lru_cache(maxsize=1)
def _loaded(path: Path) -> Memory:
    """With its index built, so that no episode pays for that."""
    memory = store.load(path)
    _ = memory.index
    return memory


def _patient(_seed: int) -> Policy:
    return Policy(LONG_PATIENCE)
