"""The mind: a memory, and the learning modules that consult it. It needs no body."""

import time
from dataclasses import replace

from monty_ros.actions import Result
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.voting import learning_modules
from monty_ros.errors import MontyError
from monty_ros.geometry import orientation_of
from monty_ros.learner import teach
from monty_ros.observation import Observation

MAX_MODULES = 1000
CLUTTER = 18.0  # nats against a segment, seen once, being a whole object at all
MAX_STEPS = 5000  # of one recognition; a longer series of percepts is thinned


class Mind:
    def __init__(self, num_learning_modules: int = 1) -> None:
        if num_learning_modules not in range(1, MAX_MODULES + 1):
            raise MontyError(
                f"num_learning_modules is from 1 to {MAX_MODULES}, not {num_learning_modules!r}."
            )
        self.num_learning_modules = int(num_learning_modules)
        self.memory = Memory()

    def attend(self) -> LearningModule:
        """Fresh learning modules for one object."""
        return learning_modules(self.memory.index, self.num_learning_modules)

    def recognize(self, percepts: Percepts, frame_id: str = "world") -> Result:
        """Read one object's percepts in order, until sure."""
        module, start = self.attend(), time.process_time()
        if len(percepts.knocks):
            module.step(Percepts(knocks=percepts.knocks))
        count = len(percepts.surface)
        for i in range(0, count, 1 + count // MAX_STEPS):
            module.step(percepts[i : i + 1])
            if module.sure:
                break
        result = self.answer(module.belief(), module.steps, frame_id)
        return replace(result, cpu_seconds=time.process_time() - start)

    def glance(self, observation: Observation) -> list[Result]:
        """A Result for each object in view, from that view alone."""
        if not observation.views:
            return []
        _, start = self.memory.index, time.process_time()
        results, doubt = [], 0.0 if observation.masked else CLUTTER
        for segment in (segment for view in observation.views for segment in view.segments):
            module = self.attend()
            for percepts in segment.scan():
                module.step(percepts)
            results.append(self.answer(module.belief(doubt), module.steps, observation.frame_id))
        seconds = (time.process_time() - start) / max(len(results), 1)
        return [replace(result, cpu_seconds=seconds) for result in results]

    def learn(self, name: str, percepts: Percepts) -> None:
        """From percepts in the object's frame. A shape replaces the old one; knocks add up."""
        teach(self.memory, name, percepts)

    def answer(self, belief: Belief, steps: int, frame_id: str) -> Result:
        result = Result(belief.object, belief.confidence, candidates=belief.candidates, steps=steps)
        if belief.object is None or belief.pose is None:
            return result
        return replace(
            result,
            position=tuple(belief.pose[:3, 3].tolist()),
            orientation=tuple(orientation_of(belief.pose).tolist()),
            frame_id=frame_id,
            symmetry=self.memory[belief.object].symmetry,
        )
