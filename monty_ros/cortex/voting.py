"""Voting between learning modules that attend to one object, through any senses."""

import numpy as np

from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.memory import Index
from monty_ros.cortex.percepts import Percepts

VOTES = 6  # hypotheses in one module's vote


class Voting(LearningModule):
    """Several learning modules that answer as one.

    Each follows its own share of the patches, and votes for its best hypotheses. A vote is scored
    on every module's trail and the evidence adds. That is done on one joint trail, so that patches
    which share their errors are not counted twice. The winners go back to every module.
    """

    def __init__(self, index: Index, count: int) -> None:
        super().__init__(index, effort=1 / count)
        self.modules = [LearningModule(index, effort=1 / count) for _ in range(count)]

    def step(self, percepts: Percepts) -> None:
        count = len(self.modules)
        shares = [percepts.share((k - self.steps) % count, count) for k in range(count)]
        for module, share in zip(self.modules, shares, strict=True):
            if len(share) and module.sense(share):
                module.think(self.living[:VOTES])
        if self.sense(percepts):
            self.think(np.concatenate([module.living[:VOTES] for module in self.modules]))
            self.decide()


def learning_modules(index: Index, count: int = 1) -> LearningModule:
    """One learning module, or several that vote."""
    return LearningModule(index) if count == 1 else Voting(index, count)
