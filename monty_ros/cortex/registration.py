"""Laying one model on another, to tell whether they are of one object, and how they join.

Evidence would favour laying the sides that both have seen on one another, even with a handle left
in the wrong place. So poses are judged by how little the two surfaces conflict.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from monty_ros.cortex.fusion import as_points, fuse
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.materials import Materials
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.overlay import ONE_SIDED, TOLERANCE, Surface, lopsided, poses_taking
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.vectors import as_matrix

# Shares of the two surfaces.
CLEAN = 0.025  # the most that conflicts between models of one object
DOUBTFUL = 0.06  # beyond this, they are of two
LEAST_SHARED = 0.18  # a spoon that is turned over shows little more that it showed before
NOVEL = 0.05  # that must be new, for a model to be worth changing
CONFLICT_COST = 20.0  # a point that conflicts undoes this many that agree

OTHER_RING = -8.0  # nats a knock, under which two things that look alike are not one
SIZE_CHANGE = 0.06  # between two studies of one thing, as a share and in metres
SIZE_NOISE = 0.003
SIDE_CHANGE = 0.2  # likewise, if either was seen from only one side
SHORTLIST = 4  # models
ROUGH, FINE = 96, 500  # points that a pose is judged on
FINALISTS = 3
NEAR_MISS = 0.4  # shared, from which a pose that conflicts is worth turning
SPINS = 24

_TURNS = np.array(
    [np.diag(s)[[*order]] for order in permutations(range(3)) for s in product((1, -1), repeat=3)]
)
_TURNS = _TURNS[np.linalg.det(_TURNS) > 0]  # of a cube

_surface = lru_cache(maxsize=8)(Surface)


class Fit(NamedTuple):
    pose: Array  # carries the known model's frame into the other's
    shared: float
    conflict: float
    novel: float  # the share of the other that the known model lacks

    @property
    def clean(self) -> bool:
        """Sure enough to join them."""
        return self.conflict <= CLEAN and self.shared >= LEAST_SHARED

    @property
    def possible(self) -> bool:
        return self.conflict <= DOUBTFUL and self.shared >= LEAST_SHARED


def register(known: ObjectModel, other: ObjectModel, hint: Array | None = None) -> Fit:
    """The best way to lay a known model on another. A `hint` is a guess at the `Fit.pose`."""
    ours, theirs = _surface(known), _surface(other)
    hints = np.empty((0, 4, 4)) if hint is None else np.linalg.inv(hint)[None]
    poses = np.concatenate([hints, _recognised(known, other), _boxed(ours, theirs)])
    fit = _best(ours, theirs, poses)
    if fit.clean or fit.shared < NEAR_MISS:
        return fit
    # Much of it fits, so it may be a round thing that is wrongly turned.
    again = _best(ours, theirs, _spins(ours, np.linalg.inv(fit.pose)))
    return again if again.shared >= LEAST_SHARED and again.conflict < fit.conflict else fit


def _best(ours: Surface, theirs: Surface, poses: Array) -> Fit:
    poses = ours.settle(theirs.points[:ROUGH], poses, 3)
    shared, conflict, _ = _shares(ours, theirs, poses, ROUGH)
    # A pose that is still rough conflicts more than it will.
    ranks = [np.argsort(cost * conflict - shared)[:FINALISTS] for cost in (4, CONFLICT_COST)]
    poses = poses[np.unique(ranks)]
    poses = np.concatenate([poses, ours.settle(theirs.points[: FINE // 2], poses, 4)])
    shared, conflict, novel = _shares(ours, theirs, poses, FINE)
    best = np.argmin(CONFLICT_COST * conflict - shared + (shared < LEAST_SHARED))
    return Fit(np.linalg.inv(poses[best]), *(float(s[best]) for s in (shared, conflict, novel)))


def _spins(ours: Surface, pose: Array) -> Array:
    """A pose, and it turned about the line along which the surface would slide most freely."""
    arm = (ours.location - ours.middle)[:FINE]
    normal = ours.normal[:FINE]
    moment, weight = np.cross(arm, normal), np.ones(len(arm))
    for _ in range(4):  # a handle has no say
        shift = np.linalg.lstsq(normal * weight[:, None], moment * weight[:, None], rcond=1e-2)[0]
        rubbing = moment - normal @ shift
        axis = np.linalg.eigh((rubbing * weight[:, None] ** 2).T @ rubbing)[1][:, 0]
        weight = 1 / np.hypot(rubbing @ axis, ours.spacing)
    pivot = ours.middle - np.cross(axis, shift @ axis)
    turns = Rotation.from_rotvec(np.outer(np.arange(SPINS) * math.tau / SPINS, axis)).as_matrix()
    return poses_taking(turns, pivot, pivot) @ pose


def grown(known: ObjectModel, other: ObjectModel, fit: Fit) -> ObjectModel:
    """Joined, if the other has something to add. Fusing the same sides again would blur them."""
    news = fit.novel > NOVEL or (len(other.knocks) > 0 and not len(known.knocks))
    return known.joined(other, np.linalg.inv(fit.pose)) if news else known


def unexplained(known: ObjectModel, pose: Array, seen: Percepts) -> float:
    """The share of some percepts that a model, at a pose, lacks or contradicts."""
    points, spacing = fuse(as_points(seen.surface))
    surface, points = _surface(known), points[:FINE]
    poses = surface.settle(points[:ROUGH], np.linalg.inv(pose)[None], 2)
    return 1 - float(surface.judge(points, min(spacing, known.spacing), poses)[0].mean())


def shortlist(memory: Mapping[str, ObjectModel], model: ObjectModel) -> list[str]:
    """The few objects that are worth registering: of its size, and the nearest in tint."""
    if not len(model.points):
        return []
    scores, partial = {}, _is_one_sided(model)
    for name, known in memory.items():
        if not len(known.points):
            continue
        change = SIDE_CHANGE if partial or _is_one_sided(known) else SIZE_CHANGE
        slack = change * model.diameter + SIZE_NOISE
        if (misfit := abs(known.diameter - model.diameter) / slack) < 1:
            scores[name] = misfit + 10 * np.nan_to_num(np.linalg.norm(known.tint - model.tint))
    return sorted(scores, key=scores.__getitem__)[:SHORTLIST]


def rings_otherwise(known: ObjectModel, other: ObjectModel) -> bool:
    nats = Materials([known]).evidence(Percepts(knocks=other.knocks))
    return nats is not None and bool(nats[0] < OTHER_RING * len(other.knocks))


def _is_one_sided(model: ObjectModel) -> bool:
    return lopsided(model.points["normal"][:FINE]) > ONE_SIDED[1]


def _recognised(known: ObjectModel, other: ObjectModel) -> Array:
    """Poses that a learning module finds, and the best one turned in each way that nearly fits."""
    module, points = LearningModule(Memory({"known": known}).index), other.points[:ROUGH]
    module.step(
        Percepts.at(
            points["location"],
            points["normal"],
            colour=points["colour"],
            location_noise=max(known.spacing / 2, TOLERANCE),
            normal_noise=0.12,
            colour_noise=(0.08, 0.15, 0.3),
        )
    )
    module.belief()
    poses = [as_matrix(pose) for pose in module.living["pose"]]
    turned = [as_matrix(turn) @ leader for leader in poses[:1] for turn in known.turns["pose"]]
    return np.reshape(poses + turned, (-1, 4, 4))


def _boxed(ours: Surface, theirs: Surface) -> Array:
    """Poses that lay box on box: a thing that is turned over may show little that it showed."""
    misfit = np.abs(np.abs(_TURNS) @ theirs.size - ours.size).max(1)
    turns = ours.axes @ _TURNS[misfit <= misfit.min() + 0.15 * ours.size[1]] @ theirs.axes.T
    return poses_taking(turns, theirs.middle, ours.middle)


def _shares(ours: Surface, theirs: Surface, poses: Array, count: int) -> tuple[Array, Array, Array]:
    """For each pose: what is shared, what conflicts, and what only `theirs` has."""
    there = np.array(ours.judge(theirs.points[:count], theirs.spacing, poses)).mean(2)
    back = np.array(theirs.judge(ours.points[:count], ours.spacing, np.linalg.inv(poses))).mean(2)
    shared, conflict = (there + back) / 2
    return shared, conflict, 1 - there.sum(0)
