"""Objects as bare surfaces, for trials that are too long to afford the twin."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.twin.solids import Solid, skins_of
from monty_ros.cortex.percepts import Percepts
from monty_ros.evaluation.stage import SCATTER
from monty_ros.senses.scan import scan

POINTS = 15_000  # which leave no gap that a fingertip could pass, on anything that a hand holds


class Specimen(NamedTuple):
    solid: Solid
    surface: Percepts  # exact, shuffled, and in the object's frame

    @classmethod
    def read(cls, path: Path) -> "Specimen":
        surface = scan(mesh := read_mesh(path))
        kept = np.random.default_rng(0).permutation(len(surface))[:POINTS]
        return cls(Solid(skins_of(mesh)), surface[kept])

    def set_down(self, rng: np.random.Generator) -> Percepts:
        """Its surface, in a random way that it can rest at z = 0, near the origin."""
        spot = np.append(rng.normal(0, SCATTER, 2), 0)
        return self.surface.moved(self.solid.stand(self.solid.resting(rng), spot))
