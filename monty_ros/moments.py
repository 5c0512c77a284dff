"""Moments: what the AI publishes after each step, for whoever watches it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.vectors import as_matrix
from monty_ros.cortex.voting import Voting
from monty_ros.readings import Reading

LEADERS = 4  # objects in a thought
MAX_FOLLOWED = 63  # things in one step, besides the newest


class Leader(NamedTuple):
    """An object's best hypothesis."""

    object: str
    evidence: float  # nats against "something I don't know"
    pose: Array | None  # carries the object's frame into the fixed frame; none for a sound


class Thought(NamedTuple):
    """Where the learning modules that attend to one thing have got to."""

    trail: Array  # PERCEPT
    leaders: tuple[Leader, ...]  # best first
    votes: tuple[str | None, ...]  # each module's own best object; none for a module alone
    steps: int
    sure: bool


@dataclass(frozen=True, eq=False)
class Moment:
    """One step. It costs next to nothing, as `thoughts` are worked out only when asked for."""

    readings: Sequence[Reading]
    results: Sequence[Result]
    memory: Mapping[str, ObjectModel]
    views: Sequence[Percepts]  # a sample of each recent look at the thing attended to
    goal: Goal | None  # the last that the body set out for
    contacts: Sequence[Percepts]  # this step's touches and knocks
    _modules: Sequence[LearningModule]

    @property
    def subject(self) -> object:
        """It is another object whenever a body turns to another thing, or starts afresh."""
        return self._modules[-1] if self._modules else self.views

    @property
    def steps(self) -> int:
        """The percepts that the thoughts rest on. While it stays the same, so do they."""
        return sum(module.steps for module in self._modules)

    def thoughts(self) -> list[Thought]:
        """One for each thing attended to. Ask before the next step, which changes them."""
        ours = (each for each in self._modules if isinstance(each, LearningModule))
        return [_thought(module) for module in ours]  # a plug-in's may think in any way


Watcher = Callable[[Moment], object]


class Publisher:
    """Watchers are called within the step, in its thread."""

    def __init__(self) -> None:
        self.watchers: list[Watcher] = []
        self._modules: list[LearningModule] = []
        self._views: Sequence[Percepts] | None = None
        self._published = False

    def follow(self, module: LearningModule) -> LearningModule:
        """The modules of one step are followed together, until a later step has new ones."""
        if self.watchers:
            earlier = [] if self._published else self._modules[-MAX_FOLLOWED:]
            self._modules, self._published = [*earlier, module], False
        return module

    def publish(
        self,
        readings: Sequence[Reading],
        results: Sequence[Result],
        memory: Mapping[str, ObjectModel],
        views: Sequence[Percepts] | None = None,
        goal: Goal | None = None,
        contacts: Sequence[Percepts] = (),
    ) -> None:
        """`views` come from a body, which attends to one thing at a time."""
        if not self.watchers:
            return
        if views is not None:
            given_up = self._published and views is not self._views and self._views
            self._modules = [] if given_up else self._modules[-1:]
        seen = () if views is None else views
        moment = Moment(readings, results, memory, seen, goal, contacts, self._modules)
        self._published, self._views = True, views
        if results:  # they have answered
            self._modules = []
        for watcher in self.watchers:
            watcher(moment)


def _thought(module: LearningModule) -> Thought:
    names, evidence, leaders = module.index.names, module.evidence(), []
    for number in np.argsort(-evidence, kind="stable")[:LEADERS]:
        if np.isfinite(evidence[number]):
            poses = module.living["pose"][module.living["object"] == number]
            pose = np.linalg.inv(as_matrix(poses[0])) if len(poses) else None
            leaders.append(Leader(names[number], float(evidence[number]), pose))
    voters = module.modules if isinstance(module, Voting) else []
    votes = (names[each.living["object"][0]] if len(each.living) else None for each in voters)
    trail = module.trail.sensed.percepts.copy()
    return Thought(trail, tuple(leaders), tuple(votes), module.steps, module.sure)
