"""The checkers of memories, learning modules and policies, on two of the built-in objects."""

from functools import cache

import numpy as np

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin.catalogue import mesh_path
from monty_ros.checks.needs import POSE, is_unit, need
from monty_ros.components.container import Factory
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.policy import Means
from monty_ros.geometry import transform
from monty_ros.senses.scan import scan

SENSES: tuple[Sense, ...] = "look", "touch", "tap"


def check_memory(make: Factory) -> None:
    memory = make()
    need(not memory, "it must start empty")
    memory.update(_memory())
    need(set(memory) == set(memory.index.names) == {*_memory()}, "it must hold what it is given")
    need(memory.index is memory.index, "its index must stay the same object until it changes")
    memory.rename("mug", "cup")
    del memory["banana"]
    need([*memory] == [*memory.index.names] == ["cup"], "its index must follow every change")
    need(memory["cup"] is _memory()["mug"], "it must give back the very model that it was given")


def check_learning_module(make: Factory) -> None:
    need(make(_memory().index).belief().object is None, "with no percepts it must name nothing")
    belief = _walked(make(_memory().index), "mug").belief()
    need(belief.object == "mug", "it must recognise a mug that it knows")
    need(0 <= belief.confidence <= 1, "its confidence must be from 0 to 1")
    need((pose := np.asarray(belief.pose)).shape == (4, 4), "its belief must have a 4x4 pose")
    points = _memory()["mug"].points["location"]
    apart = np.linalg.norm(transform(pose, points).mean(0) - transform(POSE, points).mean(0))
    need(apart < 0.02, "its pose must carry the object's frame into the fixed frame")
    for memory in Memory(), Memory({"banana": _memory()["banana"]}):
        named = _walked(make(memory.index), "mug").belief().object
        need(named is None, "it must not name a mug that it does not know")


def check_policy(make: Factory) -> None:
    policy, percepts = make(), _percepts("mug")
    need(set(policy.patience) >= {*SENSES}, "its `patience` must cover look, touch and tap")
    modules = [LearningModule(each.index) for each in (_memory(), _memory(), Memory())]
    for module in modules[1:]:
        module.step(percepts[:12])
    for senses in (SENSES, *((sense,) for sense in SENSES), ()):
        means, focus = Means(senses, 0.3, POSE[:3, 3] - (0.3, 0, 0)), Focus(_places(percepts))
        for _ in range(2):  # before any goal has been pursued, and after one
            offers = [policy.to_recognise(module, focus, means) for module in modules]
            offers += [policy.to_learn(focus, means)] if "look" in senses else []
            offers += [policy.to_tap(percepts.surface, focus, means)] if "tap" in senses else []
            for goals in offers:
                _need_goals(goals, means, focus)
            need(any(offers) or senses != SENSES, "with every sense, it must offer some goal")
            if goal := next((goals[0] for goals in offers if goals), None):
                focus.note(goal)


def _need_goals(goals: list[Goal], means: Means, focus: Focus) -> None:
    listed = isinstance(goals, list) and all(isinstance(goal, Goal) for goal in goals)
    need(listed, "it must return a list of Goals, which may be empty")
    for goal in goals:
        need(goal.sense in means.senses, "a goal must use one of `means.senses`, or no job ends")
        shaped = np.shape(goal.location) == np.shape(goal.direction) == (3,)
        need(shaped and is_unit(goal.direction), "a goal needs a location and a unit direction")
        near = np.linalg.norm(goal.location - focus.centre) < 0.5
        need(near, "a goal's location must be at the focus, in metres in the fixed frame")
        need(0 < goal.distance < 10, "a goal's distance must be in metres, and above 0")


def _places(percepts: Percepts) -> np.ndarray:
    return percepts.surface["location"].astype(float)


def _walked(module: LearningModule, name: str) -> LearningModule:
    for first in range(0, len(percepts := _percepts(name)), 20):
        module.step(percepts[first : first + 20])
    return module


def _percepts(name: str) -> Percepts:
    points = np.random.default_rng(0).choice(_memory()[name].points, 200)
    return Percepts.at(points["location"], points["normal"], colour=points["colour"]).moved(POSE)


@cache
def _memory() -> Memory:
    return Memory({n: ObjectModel.learn(scan(read_mesh(mesh_path(n)))) for n in ("mug", "banana")})
