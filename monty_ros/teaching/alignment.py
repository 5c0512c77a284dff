"""Laying views of an object on one another, by shape and by paint.

Recognition's `refine` holds a pose to a finished model. Here views overlap only in part, and a can
turns without changing its outline, so colour has to pull too. Every residual is a distance along
some direction: the normal, or the slope of one channel of the paint.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from monty_ros.geometry import Array, invert, transform

NEIGHBOURS = 8  # that give the slope of the paint
BACKDROP = 0.012  # metres over which a change of colour is taken for light, not paint
PAINT_NOISE = np.array([0.03, 0.03, 0.1])  # of the three channels of colour.py
LIGHT = 2.0  # deviations by which a whole view may be tinted
FACING = 0.012  # metres that a unit of difference between normals counts as
SLIP = 0.0015  # metres by which colour and depth may be out of register
ROBUST = 4.0  # squared deviations at which a residual's pull is halved
DAMPING = np.diag([1 / 0.1**2] * 3 + [1 / 0.02**2] * 3)  # a step's radians and metres
UNMATCHED = 0.4  # the misfit of a point with no partner; that of a pair is from 0 to 1

# How far a recorded move of the camera is trusted, in radians and metres.
ODOMETRY = np.diag([1 / 0.01**2] * 3 + [1 / 0.005**2] * 3)
WORTH = 20  # independent points in a pair of views
PAIRS = 4  # nearest views that each is held to


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in an even order, so that the first few are a fair sample."""

    location: Array  # (N, 3) metres
    normal: Array
    paint: Array  # (N, 3) colour less its backdrop, in deviations; 0 if there is no colour
    slope: Array  # (N, 3, 3) of each channel of paint, a metre along the surface
    noise: float  # metres
    spacing: float

    @classmethod
    def of(cls, surface: Array) -> "Cloud":
        location, normal = surface["location"].astype(float), surface["normal"].astype(float)
        colour = np.nan_to_num(surface["colour"]) / PAINT_NOISE
        near = KDTree(location[::6]).query(location, 12)
        weight = np.exp(-0.5 * (near[0] ** 2 - near[0][:, :1] ** 2) / BACKDROP**2)
        backdrop = (weight[..., None] * colour[::6][near[1]]).sum(1) / weight.sum(1)[:, None]
        paint = colour - backdrop * (0.5, 0.5, 1)  # tint tells more than lightness, over a distance

        distance, around = KDTree(location).query(location, NEIGHBOURS)
        offset = location[around] - location[:, None]
        offset -= (offset @ normal[..., None]) * normal[:, None]
        scatter = offset.swapaxes(1, 2) @ offset + SLIP**2 * np.eye(3)
        change = offset.swapaxes(1, 2) @ (paint[around] - paint[:, None])
        slope = np.linalg.solve(scatter, change).swapaxes(1, 2)
        noise, spacing = np.median(surface["location_noise"]), np.median(distance[:, 3])
        return cls(location, normal, paint, slope, float(noise), float(spacing))

    @classmethod
    def join(cls, clouds: Sequence["Cloud"], poses: Sequence[Array]) -> "Cloud":
        placed = list(zip(clouds, poses, strict=True))
        return cls(
            np.concatenate([transform(pose, cloud.location) for cloud, pose in placed]),
            np.concatenate([cloud.normal @ pose[:3, :3].T for cloud, pose in placed]),
            np.concatenate([cloud.paint for cloud in clouds]),
            np.concatenate([cloud.slope @ pose[:3, :3].T for cloud, pose in placed]),
            clouds[0].noise,
            clouds[0].spacing,
        )

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(np.hstack([self.location, FACING * self.normal]), balanced_tree=False)

    @cached_property
    def centre(self) -> Array:
        return self.location.mean(0)


class Fit(NamedTuple):
    """Of each of some poses. The equations are of a twist about the target's centre."""

    hessian: Array  # (K, 6, 6)
    gradient: Array  # (K, 6)
    misfit: Array  # (K,) from 0 to 1
    shared: Array  # (K,) the share of the source that lies on the target


def fit(source: Cloud, target: Cloud, poses: Array, count: int, play: float) -> Fit:
    """How `count` points of the source lie on the target, at poses up to `play` metres out."""
    turns = poses[:, :3, :3].swapaxes(1, 2)
    location = source.location[:count] @ turns + poses[:, None, :3, 3]
    normal = source.normal[:count] @ turns
    reach = 1.5 * target.spacing + 3 * source.noise + 2 * play + 0.4 * FACING
    probes = np.concatenate([location, FACING * normal], -1)
    distance, partner = target.tree.query(probes, eps=0.5, distance_upper_bound=reach)
    paired = np.isfinite(distance)
    partner = np.where(paired, partner, 0)

    offset, up = location - target.location[partner], target.normal[partner]
    height = (offset * up).sum(-1)
    # Past the edge of what the target saw, the nearest point is no partner.
    paired &= np.square(offset).sum(-1) - height**2 < (1.2 * target.spacing + 2 * play) ** 2
    ways = np.concatenate([up[..., None, :], target.slope[partner]], -2)
    residual = (ways @ offset[..., None])[..., 0]
    change = (target.paint[partner] - source.paint[:count]) * paired[..., None]
    light = change.sum(1) / (paired.sum(1, keepdims=True) + 0.1 * count)
    residual[..., 1:] += change - light[:, None].clip(-LIGHT, LIGHT)
    variance = (SLIP**2 + play**2) * np.square(ways).sum(-1) + 1
    variance[..., 0] = 2 * source.noise**2 + play**2
    squared = residual**2 / variance
    trust = ROBUST / (ROBUST + squared)
    trust[..., 1:] *= trust[..., :1]
    weight = trust / variance * paired[..., None] * (WORTH / location.shape[1])

    arm = (location - target.centre)[..., None, :]
    jacobian = np.concatenate([np.cross(arm, ways), ways], -1).reshape(len(poses), -1, 6)
    weighted = (jacobian * weight.reshape(len(poses), -1, 1)).swapaxes(1, 2)
    total = squared.sum(-1)
    return Fit(
        weighted @ jacobian,
        (weighted @ residual.reshape(len(poses), -1, 1))[..., 0],
        np.where(paired, total / (total + 2 * ROBUST), UNMATCHED).mean(1),
        (paired & (squared[..., 0] < ROBUST)).mean(1),
    )


def align(
    source: Cloud,
    target: Cloud,
    poses: Array,
    count: int,
    plays: Sequence[float],
    held: bool = False,
) -> Array:
    """Some (K, 4, 4) poses of the source, after a Gauss-Newton step for each play.

    Poses that were recorded are `held`: they give only as far as a recording errs.
    """
    moved, spring = np.zeros((len(poses), 6)), ODOMETRY * held
    for play in plays:
        hessian, gradient, *_ = fit(source, target, poses, count, play)
        pull = -(gradient + moved @ spring)[..., None]
        step = np.linalg.solve(hessian + spring + DAMPING, pull)[..., 0]
        poses, moved = twists(step, target.centre) @ poses, moved + step
    return poses


def twists(steps: Array, pivot: Array) -> Array:
    """(K, 4, 4) poses, from (K, 6) rotation vectors about a pivot and shifts."""
    poses = np.tile(np.eye(4), (len(steps), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    poses[:, :3, 3] = pivot - poses[:, :3, :3] @ pivot + steps[:, 3:]
    return poses


def as_twist(pose: Array, pivot: Array) -> Array:
    return np.append(Rotation.from_matrix(pose[:3, :3]).as_rotvec(), transform(pose, pivot) - pivot)


def adjust(
    clouds: Sequence[Cloud], poses: Array, recorded: Mapping[tuple[int, int], Array]
) -> Array:
    """Move all the views at once, the first apart, which spreads drift around a loop.

    `recorded[i, j]` is view i's pose in view j's frame, where the recording knows it.
    """
    count = len(clouds)
    pivot = transform(poses[0], clouds[0].centre)
    nearest = np.argsort(-poses[:, :3, 2] @ poses[:, :3, 2].T, axis=1)[:, : PAIRS + 1]
    pairs = {(max(i, j), min(i, j)) for i in range(count) for j in nearest[i].tolist() if i != j}
    pairs |= {(i, i - 1) for i in range(1, count)}
    for play in (0.006, 0.004, 0.002, 0.001, 0.0, 0.0):
        hessian, gradient = np.kron(np.eye(count), DAMPING / count), np.zeros(6 * count)
        terms = []
        for i, j in sorted(pairs):
            found = fit(clouds[i], clouds[j], (invert(poses[j]) @ poses[i])[None], 300, play)
            change = _twist_into(poses[j], clouds[j].centre, pivot)
            terms.append((i, j, change.T @ found.hessian[0] @ change, found.gradient[0] @ change))
        for (i, j), move in recorded.items():
            error = as_twist(poses[i] @ invert(poses[j] @ move), pivot)
            terms.append((i, j, ODOMETRY, ODOMETRY @ error))
        for i, j, block, pull in terms:
            both = np.r_[6 * i : 6 * i + 6, 6 * j : 6 * j + 6]
            hessian[np.ix_(both, both)] += np.block([[block, -block], [-block, block]])
            gradient[both] += np.append(pull, -pull)
        steps = np.append(np.zeros(6), np.linalg.solve(hessian[6:, 6:], -gradient[6:]))
        poses = twists(steps.reshape(-1, 6), pivot) @ poses
    return poses


def _twist_into(pose: Array, centre: Array, pivot: Array) -> Array:
    """The matrix that takes a twist about the pivot to one in a view's frame, about its centre."""
    back, lever = pose[:3, :3].T, transform(pose, centre) - pivot
    return np.block([[back, np.zeros((3, 3))], [back @ np.cross(np.eye(3), lever).T, back]])
