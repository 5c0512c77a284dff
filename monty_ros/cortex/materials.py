"""Evidence from what a thing is made of: how it rings, and how it gives. Neither needs a pose."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.timbre import Timbres

SAME_STIFFNESS = 0.5  # the deviation of log stiffness between touches of one object
ANY_STIFFNESS = 1.2  # and between household objects
ODD_TOUCH = 0.1  # the chance that a touch measures neither


class Materials:
    def __init__(self, models: Sequence[ObjectModel]) -> None:
        self._models = models
        self.heard = np.array([len(model.knocks) > 0 for model in models], bool)
        self._log_stiffness = np.array(
            [np.median(np.log(m.stiffness)) if len(m.stiffness) else np.nan for m in models]
        )
        self.felt = ~np.isnan(self._log_stiffness)
        self._any_felt = bool(self.felt.any())

    @cached_property
    def timbres(self) -> Timbres:
        return Timbres([model.knocks["sound"] for model in self._models])

    def evidence(self, percepts: Percepts) -> Array | None:
        """Nats for each object, 0 if it was never tapped or touched; None if nothing was now."""
        nats = [self.timbres.evidence(sound) for sound in percepts.knocks["sound"]]
        if self._any_felt:
            touches = percepts.surface[percepts.surface["stiffness"] > 0]
            nats += [touch["weight"] * self._feel(touch["stiffness"]) for touch in touches]
        return np.sum(nats, axis=0) if nats else None

    def _feel(self, stiffness: float) -> Array:
        misfit = (np.log(stiffness) - self._log_stiffness) / SAME_STIFFNESS
        ratio = ANY_STIFFNESS / SAME_STIFFNESS * np.exp(-0.5 * misfit**2)
        return np.where(self.felt, np.log(ODD_TOUCH + (1 - ODD_TOUCH) * ratio), 0.0)
