"""The mind: a memory, and the learning modules that consult it. It needs no body."""

import difflib
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.pairs import build_pairs
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.registration import register
from monty_ros.cortex.voting import learning_modules
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, orientation_of
from monty_ros.names import check_name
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
        name = check_name(name)
        if not len(percepts):
            raise MontyError(f"There is nothing to learn {name!r} from.")
        if not all(np.isfinite(percepts.surface[field]).all() for field in ("location", "normal")):
            raise MontyError(f"{name!r} has a percept with no location, or a normal of length 0.")
        model = self.memory.get(name, ObjectModel())
        model = (model.without_shape() if len(percepts.surface) else model).extended(percepts)
        if len(percepts.surface) and not len(build_pairs(model.table()).entries):
            raise MontyError(
                f"{name!r} is too small or too large: teach things 1 cm to 10 m across."
            )
        self.memory[name] = model

    def learn_in_place(self, name: str, sensed: Sequence[Percepts]) -> Array:
        """From percepts in the fixed frame. Returns the object's pose there.

        If they fit what is known by that name, they extend it. Otherwise they replace it, in a
        frame with the fixed frame's axes, centred under the object.
        """
        percepts = Percepts.join(sensed)
        if name in self.memory and (pose := register(self.memory[name], sensed)) is not None:
            self.memory[name] = self.memory[name].extended(percepts.moved(invert(pose)))
            return pose
        low, high = np.percentile(percepts.surface["location"], [0.1, 99.9], axis=0)
        pose = make_pose([*(low + high)[:2] / 2, low[2]])
        self.learn(name, percepts.moved(invert(pose)))
        return pose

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

    def check_known(self, name: str) -> str:
        if (name := check_name(name)) not in self.memory:
            near = difflib.get_close_matches(name, self.memory, n=1)
            cure = f"Did you mean {near[0]!r}?" if near else "Learn it first."
            raise MontyError(f"The memory has no object named {name!r}. {cure}")
        return name
