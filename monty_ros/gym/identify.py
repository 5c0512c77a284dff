"""The environment MontyRos/Identify-v0."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from monty_ros.cortex.focus import Focus
from monty_ros.cortex.learning_module import KNOWN_LEAD
from monty_ros.evaluation.bench import find_meshes
from monty_ros.evaluation.specimens import Specimen
from monty_ros.geometry import Array
from monty_ros.gym import steering
from monty_ros.gym.finger import touch
from monty_ros.mind import Mind

OBJECTS = "cup", "jar", "mug", "soup_can"  # of much the same size
CONTACTS = 10  # about the fewest that make a learning module sure
MOVE, ANSWER = 0.1, 1.0  # what a touch costs, and what an answer wins or loses


class Identify(gymnasium.Env[Array, Array]):
    """A learner steers a finger over a known object, in the dark, until a learning module is sure.

    `meshes` is a folder of them, by default the built-in objects. `objects` are those to use.
    """

    def __init__(self, objects: Sequence[str] = (), meshes: str | Path | None = None) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (steering.ACTION,))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (steering.OBSERVATION,))
        self.mind = Mind()
        folder, usual = (Path(meshes), ()) if meshes else (None, OBJECTS)
        found = find_meshes(folder, only=objects or usual)
        self._specimens = {name: Specimen.read(path) for name, path in found.items()}
        for name, specimen in self._specimens.items():
            self.mind.learn(name, specimen.surface)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        self._truth = [*self._specimens][rng.integers(len(self._specimens))]
        self._surface = self._specimens[self._truth].set_down(rng).surface
        self._module, self._focus = self.mind.attend(), Focus(np.zeros((1, 3)))
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        module, before = self._module, self._progress()
        goal = steering.goal_of(action, self._frame)
        felt = touch(self._surface, goal, self.np_random)
        self._focus.note(goal)
        self._focus.grow(felt.surface["location"])
        module.step(felt)
        reward, info = self._progress() - before - MOVE, {"touched": len(felt) > 0}
        if module.sure:
            info["is_success"] = module.belief().object == self._truth
            reward += ANSWER if info["is_success"] else -ANSWER
        return self._observe(), reward, module.sure, False, info

    def _observe(self) -> Array:
        self._frame = steering.frame_of(self._module, self._focus, 0.0)
        return steering.observe(self._module, self._focus, self._frame)

    def _progress(self) -> float:
        """Toward being sure, which takes contacts, and a lead for the true object."""
        module = self._module
        evidence, truth = module.evidence(), module.index.names.index(self._truth)
        lead = max(evidence[truth], 0) - np.delete(evidence, truth).max(initial=0)
        return float(min(len(module.trail) / CONTACTS, 1) + np.clip(lead / KNOWN_LEAD, 0, 1))
