"""Placing a known model on a new study of the object, so that the one can extend the other."""

from collections.abc import Sequence

import numpy as np

from monty_ros.cortex.evidence import Hypothesis, weigh
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.likeness import SAME, disagreement, is_conflict
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.pool import load
from monty_ros.cortex.refinement import Play, refine
from monty_ros.cortex.tables import Tables, join_tables
from monty_ros.cortex.trail import MAX_IN_VIEW, MAX_VIEWS
from monty_ros.cortex.vectors import ZERO, Rigid, as_matrix, as_rows, compose, rigid

CONFLICT_COST = 6.0  # a point that conflicts undoes this many that agree
MOST_CONFLICT = 0.15  # shares of the two surfaces
LEAST_SHARED = 0.15
FLAT = 0.6  # thickness over width
FLIP_EVIDENCE = -2.5  # nats a percept


def register(known: ObjectModel, study: Sequence[Percepts]) -> Array | None:
    """The pose that carries the model's frame into the study's, or None if none fits.

    Evidence would favour laying the sides that both have seen on one another, even with a handle
    left in the wrong place. So poses are judged by how little the two surfaces conflict.
    """
    module = LearningModule(Memory({"known": known}).index)
    views = [percepts for percepts in study if percepts.empty]
    for view in views[:: -(-len(views) // MAX_VIEWS) or 1]:
        module.step(view[:: 1 + len(view) // MAX_IN_VIEW])
    named = module.belief().object is not None
    new = ObjectModel.learn(Percepts.join(study))
    tables, trail = join_tables([known.table(), new.table()]), module.trail.sensed
    if guesses := [load(row) for row in module.living]:
        leader, play = guesses[0], Play(known.spacing / 2, 0.0, ZERO)
        guesses += [
            leader._replace(pose=compose(rigid(t), leader.pose)) for t in known.turns["pose"]
        ]
        guesses = [refine(tables, trail, guess, 2, 3, play) for guess in guesses]
        shared, conflict = np.transpose([_agreement(tables, guess) for guess in guesses])
        best = np.argmax(shared - CONFLICT_COST * conflict)
        if shared[best] > LEAST_SHARED and conflict[best] < MOST_CONFLICT * (1.5 if named else 1):
            return _matrix(guesses[best])
    # A flat thing that is turned over shows nothing that it showed before, but for its outline.
    flips = [weigh(tables, trail, 0, pose, ZERO) for pose in _flips(known, new)]
    flip = max(flips, key=lambda guess: guess.evidence, default=None)
    return _matrix(flip) if flip and flip.evidence > FLIP_EVIDENCE * trail.weight else None


def _flips(known: ObjectModel, new: ObjectModel) -> list[Rigid]:
    """Poses that lay two halves back to back, if they are flat and of one length and width."""
    (axes, middle, size), (new_axes, new_middle, new_size) = _box(known), _box(new)
    if (
        size[0] > FLAT * size[1]
        or np.abs(size - new_size)[1:].max() > 0.03 * size[2] + known.spacing
    ):
        return []
    poses = []
    for signs in ((-1, -1, 1), (-1, 1, -1)):
        pose = np.eye(4)
        pose[:3, :3] = axes * signs @ new_axes.T
        pose[:3, 3] = middle - pose[:3, :3] @ new_middle
        poses.append(rigid(as_rows(pose)))
    return poses


def _box(model: ObjectModel) -> tuple[Array, Array, Array]:
    """A model's box: axes (columns, the thinnest first, out of the seen side), middle and size."""
    location = model.points["location"].astype(float)
    axes = np.linalg.eigh(np.cov(location.T))[1]
    axes[:, 0] *= np.copysign(1, model.points["normal"].mean(0) @ axes[:, 0])
    axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    low, high = (location @ axes).min(0), (location @ axes).max(0)
    return axes, axes @ (low + high) / 2, high - low


def _matrix(guess: Hypothesis) -> Array:
    return np.linalg.inv(as_matrix(np.array(guess.pose)))


def _agreement(tables: Tables, guess: Hypothesis) -> tuple[float, float]:
    """The shares that agree and that conflict, between the placed model and the study."""
    study = Hypothesis(1, rigid(as_rows(np.eye(4))), ZERO, 0.0)
    both = np.concatenate(
        [disagreement(tables, guess, study)[2], disagreement(tables, study, guess)[2]]
    )
    return float(np.mean(both == SAME)), float(np.mean(is_conflict(both)))
