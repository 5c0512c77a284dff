"""Laying points on a model's surface, by many poses at once."""

import math
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from monty_ros.cortex.fusion import HEIGHT, LIGHTNESS, NORMAL, TINT
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Array

TOLERANCE = 0.0012  # metres that two surfaces may be apart and count as one
FOOT = 0.003  # metres, and a share of its height, that may be missing where a thing met the table
FOOT_SHARE = 0.12
ONE_SIDED = 0.18, 0.3  # how lopsided a surface is, from one seen all round to one seen from a side
SHADOW = 0.8  # of its size, by which the latter may go on behind what was seen
SPLAY = 0.25  # and the sine of the angle by which it may widen
LIGHT = np.array([0.06, 0.06, 0.4])  # how far the light may shift all of a thing's colours
TINT_CHANGE, LIGHTNESS_CHANGE = 0.1, 0.65  # and shading, one of them

_WAYS = np.random.default_rng(0).normal(size=(300, 3))


class Surface:
    """A model's points, and the box around them."""

    def __init__(self, model: ObjectModel) -> None:
        self.points, self.spacing = model.points, model.spacing
        self.location = model.points["location"].astype(float)
        self.normal = model.points["normal"].astype(float)
        axes = np.linalg.eigh(np.cov(self.location.T, ddof=0))[1]
        self.axes = axes * np.linalg.det(axes)  # columns, the thinnest first
        low, high = np.percentile(self.location @ self.axes, [0.2, 99.8], axis=0)
        self.middle, self.size = self.axes @ (low + high) / 2, high - low
        opening = -self.normal.mean(0)  # a closed surface's normals sum to zero
        self.opening = opening / max(np.linalg.norm(opening), 0.07)  # toward its unseen side

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.location)

    @cached_property
    def _palette(self) -> tuple[Array, Array]:
        """The bounds of the colours around each point, as a pattern's edge may fall either side."""
        near = self._tree.query(self.location, [*range(1, min(5, len(self.points)) + 1)])[1]
        colour = self.points["colour"][near]
        colour[(self.normal[near] * self.normal[:, None]).sum(-1) < 0] = np.nan  # across a wall
        return np.fmin.reduce(colour, 1), np.fmax.reduce(colour, 1)

    @cached_property
    def _hull(self) -> tuple[Array, Array]:
        """Directions, and how far the object can reach along each."""
        ways = _WAYS / np.sqrt(np.maximum(self.size, self.spacing)) @ self.axes.T  # most across
        ways = np.vstack([ways / np.linalg.norm(ways, axis=1, keepdims=True), self.normal[:100]])
        reach = (self.location @ ways.T).max(0)
        foot = FOOT + FOOT_SHARE * np.ptp(self.location @ self.opening)
        shadow = SHADOW * self.size[1] * np.interp(lopsided(self.normal), ONE_SIDED, (0, 1))
        behind = ways @ self.opening
        reach += foot * np.maximum(behind, 0) ** 2
        return ways, reach + shadow * np.maximum(behind + SPLAY, 0)

    def settle(self, points: Array, poses: Array, steps: int) -> Array:
        """Point-to-plane steps for poses that carry points into this frame."""
        for step in range(steps):
            location, normal = _carried(points, poses)
            near = self._facing(location, normal)[0]
            offset, facing = location - self.location[near], self.normal[near]
            height = (offset * facing).sum(-1)
            play = self.spacing * (0.5 + 2 * 0.5**step)
            weight = ((normal * facing).sum(-1) > 0.7) / (1 + np.square(offset / play).sum(-1)) ** 2
            arm = (location - self.middle) / self.size[2]
            rates = np.concatenate([np.cross(arm, facing), facing], -1)
            pulls = (rates * weight[..., None]).swapaxes(1, 2)
            stiffness = pulls @ rates + 2e-4 * len(points) * np.eye(6)
            twist = -np.linalg.solve(stiffness, pulls @ height[..., None])[..., 0]
            turn = Rotation.from_rotvec(twist[:, :3] / self.size[2]).as_matrix()
            poses = poses_taking(turn, self.middle, self.middle + twist[:, 3:]) @ poses
        return poses

    def judge(self, points: Array, spacing: float, poses: Array) -> tuple[Array, Array]:
        """For each pose and point: does it agree with this surface, and does it conflict?"""
        location, normal = _carried(points, poses)
        near, nearest = self._facing(location, normal)
        ours, offset = self.points[near], location - self.location[near]
        spacing = max(spacing, self.spacing)
        spread = ours["spread"] + points["spread"]
        allowed = np.sqrt(TOLERANCE**2 + (spacing / 5) ** 2 + 2 * spread[..., HEIGHT])
        height = (offset * self.normal[near]).sum(-1)
        over = np.square(offset).sum(-1) - height**2 < (1.3 * spacing) ** 2
        over &= 1 - (normal * self.normal[near]).sum(-1) < 0.2 + 2 * spread[..., NORMAL]
        on = over & (np.abs(height) < allowed)

        change = np.nan_to_num(points["colour"] - ours["colour"])
        light = (change * on[..., None]).sum(1) / np.maximum(on.sum(1), 1)[:, None]
        colour = points["colour"] - np.clip(light, -LIGHT, LIGHT)[:, None]
        low, high = self._palette
        change = np.square(colour - np.clip(colour, low[near], high[near]))  # NaN if unseen
        recoloured = change[..., :2].sum(-1) / 2 > TINT_CHANGE**2 + 3 * spread[..., TINT]
        recoloured |= change[..., 2] > LIGHTNESS_CHANGE**2 + 3 * spread[..., LIGHTNESS]

        # What is behind this surface may be a side that it never saw. What is before it cannot be.
        offset = location[..., None, :] - self.location[nearest]
        height = (offset * self.normal[nearest]).sum(-1)
        alike = (normal * self.normal[nearest[..., 0]]).sum(-1)
        ahead = height.min(-1) > allowed * np.where(alike < -0.5, 2.6, 1.3)  # a thin wall's sides
        ahead &= (np.abs(alike) > 0.7) | (normal @ self.opening < 0.7)  # an unseen base in its rim
        ahead &= (height > 0.7 * np.linalg.norm(offset, axis=-1)).any(-1)  # not across a hole
        ways, reach = self._hull
        beyond = (location @ ways.T - reach).max(-1) > allowed + spacing / 4
        return on & ~recoloured, np.where(on, recoloured, ahead | beyond)

    def _facing(self, location: Array, normal: Array) -> tuple[Array, Array]:
        """The point nearby that is most like each of these, and the few nearest of any facing."""
        distance, near = self._tree.query(location, [*range(1, min(6, len(self.points)) + 1)], 0.3)
        turned = 1 - (self.normal[near] * normal[..., None, :]).sum(-1)
        best = (distance + 3 * self.spacing * turned).argmin(-1)
        return np.take_along_axis(near, best[..., None], -1)[..., 0], near[..., :3]


def lopsided(normals: Array) -> float:
    """How much of a surface is missing, other than underneath. A closed one's normals cancel."""
    x, y, z = normals.mean(0)
    return math.hypot(x, y, min(z, 0))


def _carried(points: Array, poses: Array) -> tuple[Array, Array]:
    turns = poses[:, :3, :3].swapaxes(1, 2)
    return points["location"] @ turns + poses[:, None, :3, 3], points["normal"] @ turns


def poses_taking(turns: Array, start: Array, end: Array) -> Array:
    """Poses with these turns that take one place to another."""
    poses = np.tile(np.eye(4), (len(turns), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns, end - turns @ start
    return poses
