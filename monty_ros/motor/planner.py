"""Planning for the arm and the head: joint positions that meet a goal, and safe paths to them."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.goals import Goal
from monty_ros.cortex.vectors import as_rows, rigid, vector
from monty_ros.geometry import Array, unit
from monty_ros.motor.kinematics import Aim, forward, solve, trace
from monty_ros.motor.occupancy import Occupancy
from monty_ros.motor.rig import Rig
from monty_ros.motor.shape import FLOOR_MARGIN, Sweep, shape_of, sweep

LOOK_ANGLE = math.radians(30)  # how far a look's direction may be from the one wanted
LOOK_RANGE = (0.7, 1.5)  # and its range, as shares of the one wanted
NEAR_SIDE = 0.04  # metres kept beyond the camera's minimum range, for an object's nearer parts
TOUCH_ANGLE = math.radians(60)  # between the finger and a touch's direction
SPACING = 0.03  # radians between the poses of a path that are checked
LINE_STEP = 0.004  # metres, likewise, along a straight line
DIP = 0.02  # metres that the hand may be below the workspace's height, in unseen space
HOVER = 0.05  # metres that a finger comes straight down, at the least
LONGEST_APPROACH = 0.5  # metres
POSTURES, SEEDS, DETOURS = 2000, 4, 12
UP = np.array([0.0, 0.0, 1.0])


class Approach(NamedTuple):
    """The two straight lines of a touch, as (N, joints) paths."""

    descent: Array  # down from space that is high, or seen to be clear
    probe: Array  # in along the goal's direction


class Postures(NamedTuple):
    """Random joint positions that move one sensor, to start searches from."""

    q: Array
    position: Array
    axis: Array
    joints: Array  # which joints move the sensor


@cache
def postures_of(rig: Rig, sensor: str) -> Postures:
    links, lower, upper = rig.tree
    joints, link = np.zeros(len(lower), bool), rig.index(sensor)
    while link >= 0:
        joints |= np.arange(len(lower)) == links[link]["joint"]
        link = links[link]["parent"]
    q = np.random.default_rng(0).uniform(lower, upper, (POSTURES, len(lower)))
    link = rig.index(sensor)
    poses = np.array([forward(links, each)[link] for each in q])
    return Postures(q, poses[:, 3].copy(), poses[:, :3, 2].copy(), joints)


class Planner:
    """Plans from joint positions `q`, with the root link at the pose `base`."""

    def __init__(self, rig: Rig, seen: Occupancy) -> None:
        self.rig, self.seen, self.shape = rig, seen, shape_of(rig)
        self.stand(np.eye(4))
        lower, upper = rig.tree[1:]
        slack = np.minimum(0.02, (upper - lower) / 4)  # so that backlash stays within the limits
        self._tree = rig.tree._replace(lower=lower + slack, upper=upper - slack)

    def stand(self, base: Array) -> None:
        self.base, self._base = base, rigid(as_rows(base))

    def look(self, goal: Goal, q: Array, anyhow: bool = False) -> Array | None:
        """Joint positions that show a goal's location; `anyhow`, from any side and range."""
        if not (camera := self.rig.camera):
            return None
        target, axis = self._local(goal)
        least = camera.min_range + NEAR_SIDE
        wanted = max(goal.distance, least)
        nearest, farthest = max(LOOK_RANGE[0] * wanted, least), LOOK_RANGE[1] * wanted
        nearest, farthest = (least, 100.0) if anyhow else (nearest, farthest)
        aim = Aim(vector(target), vector(axis), wanted, nearest, farthest)
        # A camera with too few joints to aim it will do if the target is well within its view.
        aimable = postures_of(self.rig, ":camera").joints.sum() >= 2
        off_centre = math.radians(5 if aimable else camera.field_of_view / 3)
        for found, _ in self._solutions(":camera", aim, q):
            pose = self.rig.pose(":camera", found)
            sight = target - pose[:3, 3]
            distance = math.hypot(*sight)
            if (
                sight @ pose[:3, 2] >= distance * math.cos(off_centre)
                and (anyhow or sight @ axis >= distance * math.cos(LOOK_ANGLE))
                and nearest - 0.005 <= distance <= farthest + 0.005
                and (np.allclose(found, q) or self.fits(found[None]))
            ):
                return found
        return None

    def touch(self, goal: Goal, q: Array) -> Approach | None:
        if not (finger := self.rig.finger):
            return None
        target, inward = self._local(goal)
        tip = target - finger.radius * inward
        lowest = finger.radius + FLOOR_MARGIN + 0.0005
        if tip[2] < lowest - finger.radius:
            return None
        tip[2] = max(tip[2], lowest)
        # Leaning the finger down keeps the hand above the floor and the object.
        for lean in (0.8, 1.4, 0.0):
            aim = Aim(vector(tip), vector(unit(inward - lean * UP)), 0.0, 0.0, 0.0)
            reached = False
            for found, miss in self._solutions(":finger", aim, q):
                reached |= miss < 0.001
                axis = self.rig.pose(":finger", found)[:3, 2]
                if miss > 0.001 or axis @ inward < math.cos(TOUCH_ANGLE):
                    continue
                if approach := self._approach(found, inward, goal.distance):
                    return approach
            if not reached:
                break
        return None

    def route(self, start: Array, end: Array) -> list[Array] | None:
        """Legs that are straight in joint space: the way that risks least in unseen space."""
        if legs := self._route(start, end):
            return legs
        # From a tight corner, the only way out may be the long one, by home.
        out = self._route(start, self.rig.home)
        back = out and self._route(self.rig.home, end)
        return out + back if out and back else None

    def sweep(self, path: Array, touching: bool = False, escape: bool = False) -> Sweep:
        path, tall = np.ascontiguousarray(path), self.rig.workspace.height
        return sweep(self.shape, self.seen.grid, self._base, path, tall, touching, escape)

    def fits(self, path: Array, touching: bool = False, escape: bool = False) -> bool:
        return len(self.sweep(path, touching, escape).room) == len(path)

    def _local(self, goal: Goal) -> tuple[Array, Array]:
        """A goal's location, and the way for a sensor to face, in the root link's frame."""
        turn = self.base[:3, :3]
        return (goal.location - self.base[:3, 3]) @ turn, -goal.direction @ turn

    def _solutions(self, sensor: str, aim: Aim, q: Array) -> Iterator[tuple[Array, float]]:
        """From where the joints are, then from the postures that are most nearly right."""
        link, postures = self.rig.index(sensor), postures_of(self.rig, sensor)
        yield solve(self._tree, link, aim, q, 20)
        apart = postures.position - np.subtract(aim.target, aim.range * np.array(aim.axis))
        cost = np.einsum("ij,ij->i", apart, apart) - 0.03 * (postures.axis @ aim.axis)
        best = np.argpartition(cost, SEEDS)[:SEEDS]
        for seed in postures.q[best[np.argsort(cost[best])]]:
            yield solve(self._tree, link, aim, np.where(postures.joints, seed, q), 20)

    def _approach(self, q: Array, inward: Array, distance: float) -> Approach | None:
        if not self.fits(q[None], touching=True):
            return None
        distance = min(distance, LONGEST_APPROACH)
        out, _ = self._trace(q, -inward, distance + 4 * self.seen.grid.size, touching=True)
        starts = range(math.ceil(distance / LINE_STEP), len(out), 2)  # further out, if need be
        free = (start for start in starts if self.fits(out[start : start + 1]))
        tall, least = self.rig.workspace.height, round(HOVER / LINE_STEP)
        for start in islice(free, 0, 5, 2):
            for lift in (0.0, 0.02, 0.05):  # an arm rises higher if its finger levels out
                rise, swept = self._trace(out[start], UP, tall, touching=False, lift=lift)
                if len(safe := np.flatnonzero(swept.exposure[least:] <= DIP)):
                    past, _ = self._trace(q, inward, distance, touching=True)
                    return Approach(rise[least + safe[0] :: -1], np.vstack([out[start:0:-1], past]))
        return None

    def _trace(
        self, q: Array, way: Array, metres: float, touching: bool, lift: float = 0.0
    ) -> tuple[Array, Sweep]:
        """As much of a straight line of the fingertip as is free."""
        steps, link = math.ceil(metres / LINE_STEP), self.rig.index(":finger")
        path = trace(self._tree, link, q, vector(LINE_STEP * way), (0.0, 0.0, lift), steps)
        swept = self.sweep(path, touching)
        return path[: len(swept.room)], swept

    def _route(self, start: Array, end: Array) -> list[Array] | None:
        best, least = None, math.inf
        for tries, stops in enumerate(self._ways(start, end)):
            legs = [line(a, b) for a, b in pairwise([start, *stops, end])]
            swept = self.sweep(path := np.vstack(legs), escape=True)
            if len(swept.room) == len(path):
                ends = max(swept.exposure[0], swept.exposure[-1])
                if swept.exposure.max() < ends + DIP:
                    return legs
                if (risk := swept.exposure.sum()) < least:
                    best, least = legs, risk
            if best and tries > DETOURS // 2:
                break
        return best

    def _ways(self, start: Array, end: Array) -> Iterator[list[Array]]:
        """Lists of stops: none, then above each end, then home, then postures that are high."""
        yield []
        sensor = ":finger" if self.rig.finger else ":camera"
        postures = postures_of(self.rig, sensor)
        home, middle = np.where(postures.joints, self.rig.home, start), (start + end) / 2
        link, step = self.rig.index(sensor), vector(2 * LINE_STEP * UP)
        above = [trace(self._tree, link, q, step, (0.0, 0.0, 0.05), 12)[-1] for q in (start, end)]
        yield from (above[1:], above, [(middle + home) / 2], [home], [above[0], home, above[1]])
        high = postures.q[postures.position[:, 2] > self.rig.workspace.height]
        high = np.clip(np.where(postures.joints, high, start), *self._tree[1:])
        detour = np.linalg.norm(high - start, axis=1) + np.linalg.norm(high - end, axis=1)
        yield from ([stop] for stop in high[np.argsort(detour)[:DETOURS]])
        for near in (start, end):
            for stop in high[np.argsort(np.linalg.norm(high - near, axis=1))[: DETOURS // 2]]:
                yield [stop, home] if near is start else [home, stop]


def line(start: Array, end: Array) -> Array:
    steps = math.ceil(np.abs(end - start).max(initial=0) / SPACING)
    return np.asarray(start + np.linspace(0, 1, steps + 1)[:, None] * (end - start))
