"""The mind: a memory, and the learning modules that consult it. It needs no body."""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from monty_ros.actions import Result
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Index, Memory
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.scene import masked_belief
from monty_ros.cortex.tracking import Sight, Tracker
from monty_ros.cortex.voting import learning_modules
from monty_ros.errors import MontyError
from monty_ros.geometry import orientation_of
from monty_ros.learner import teach
from monty_ros.moments import Publisher
from monty_ros.observation import Observation, View

MAX_MODULES = 1000
MAX_CAMERAS = 16  # whose objects are tracked at once
EFFORT = 0.4  # of a learning module, for each of the many proposals in a view
MAX_STEPS = 5000  # of one recognition; a longer series of percepts is thinned


class Mind:
    def __init__(
        self,
        num_learning_modules: int = 1,
        learning_module: Callable[[Index, int], LearningModule] = learning_modules,
    ) -> None:
        if num_learning_modules not in range(1, MAX_MODULES + 1):
            raise MontyError(
                f"num_learning_modules is from 1 to {MAX_MODULES}, not {num_learning_modules!r}."
            )
        self.num_learning_modules = int(num_learning_modules)
        self.learning_module, self.memory = learning_module, Memory()
        self.publisher = Publisher()
        self._trackers: dict[Hashable, Tracker] = {}
        self._track_numbers = count(1)

    def attend(self) -> LearningModule:
        """Fresh learning modules for one object."""
        module = self.learning_module(self.memory.index, self.num_learning_modules)
        return self.publisher.follow(module)

    def recognize(self, percepts: Percepts, frame_id: str = "world") -> Result:
        """Read one object's percepts in order, until sure."""
        module, start = self.attend(), time.process_time()
        if len(percepts.knocks):
            module.step(Percepts(knocks=percepts.knocks))
        length = len(percepts.surface)
        for i in range(0, length, 1 + length // MAX_STEPS):
            module.step(percepts[i : i + 1])
            if module.sure:
                break
        result = self.answer(module.belief(), module.steps, frame_id)
        return replace(result, cpu_seconds=time.process_time() - start)

    def glance(self, observation: Observation) -> list[Result]:
        """A Result for each object in view. Unless masks are given, they are tracked."""
        if not observation.views:
            return []
        _, start, results = self.memory.index, time.process_time(), []
        for view in observation.views:
            for belief, steps, track in self._sights(view, observation.frame_id):
                results.append(
                    replace(self.answer(belief, steps, observation.frame_id), track=track)
                )
        seconds = (time.process_time() - start) / max(len(results), 1)
        return [replace(result, cpu_seconds=seconds) for result in results]

    def look_away(self) -> None:
        """Forget every track, as the next frame has nothing to do with the last."""
        self._trackers, self._track_numbers = {}, count(1)

    def ponder(self, percepts: Percepts, votes: Array) -> LearningModule:
        """A learning module that has thought once about a part of a view."""
        index, ours = self.memory.index, self.learning_module is learning_modules
        module = LearningModule(index, EFFORT) if ours else self.learning_module(index, 1)
        module.sense(percepts)
        module.think(votes)
        return module

    def learn(self, name: str, percepts: Percepts) -> None:
        """From percepts in the object's frame. A shape replaces the old one; knocks add up."""
        teach(self.memory, name, percepts)

    def answer(self, belief: Belief, steps: int, frame_id: str) -> Result:
        doubts: dict[str, Any] = {"candidates": belief.candidates, "runner_up": belief.runner_up}
        result = Result(belief.object, belief.confidence, steps=steps, **doubts)
        if belief.object is None or belief.pose is None:
            return result
        return replace(
            result,
            position=tuple(belief.pose[:3, 3].tolist()),
            orientation=tuple(orientation_of(belief.pose).tolist()),
            frame_id=frame_id,
            symmetry=self.memory[belief.object].symmetry,
        )

    def _sights(self, view: View, frame_id: str) -> Iterator[Sight]:
        if view.whole is None:
            for segment in view.segments:
                module = self.attend()
                for percepts in segment.scan():
                    module.step(percepts)
                yield Sight(masked_belief(module), module.steps)
            return
        tracker = self._trackers.pop((view.camera, frame_id), None)
        if tracker is None or tracker.index is not self.memory.index:
            tracker = Tracker(self.memory.index, self._track_numbers)
        self._trackers = dict([*self._trackers.items()][1 - MAX_CAMERAS :])
        self._trackers[view.camera, frame_id] = tracker
        yield from tracker.see(Lattice(view.whole), self.ponder)
