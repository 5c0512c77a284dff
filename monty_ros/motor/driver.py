"""Driving the base to where a goal is within reach, over floor that has been seen clear."""

import math
from itertools import count, product

import numpy as np

from monty_ros.actions import TICK, Drive, Look
from monty_ros.cortex.goals import Goal
from monty_ros.geometry import Array, unit
from monty_ros.motor.arm import PATIENCE, Arm, Blocked, Motion
from monty_ros.motor.floor import Floor
from monty_ros.motor.planner import UP
from monty_ros.motor.rig import Base
from monty_ros.motor.urdf import offset

ELBOW_ROOM = 0.12  # metres around the robot that must be clear when it starts: it cannot see there
ARRIVED, FACING = 0.015, 0.04  # metres, radians
BRAKING = 0.15  # metres of clear floor that it keeps ahead
LOOK_EVERY = 5  # ticks
REPLANS = 12
LONGEST_LEG = 2.0  # metres: the level look that starts a leg sees little further
NEAR = 0.3  # metres from its edge to the nearest that it looks at a goal from
FRONTIER_RANGE, FRONTIER_SPACING, FRONTIER_REACH = 1.3, 0.8, 10.0  # metres


class Driver:
    def __init__(self, arm: Arm, base: Base) -> None:
        self.arm, self.base, self.seen, self.rig = arm, base, arm.seen, arm.rig
        self.seen.vacate(self._position, base.radius + ELBOW_ROOM)
        self._doubts: list[Array] = []
        self._looked: list[Array] = []  # the locations of past looks
        self._floor: Floor | None = None

    def station(self, goal: Goal) -> Array | None:
        """The best pose (x, y, heading) that there is a way to, from which to meet a goal."""
        spot, touch = goal.location[:2], goal.sense != "look"
        toward = goal.direction[:2]
        toward = toward if math.hypot(*toward) > 0.25 else self._position - spot  # from above
        if touch:
            x, y, _ = self.rig.workspace.centre
            away, bearing, shares = math.hypot(x, y), math.atan2(y, x), [1, 1.15, 0.87]
            turns = [0, 30, -30, 60, -60, 90, -90]
        else:
            x, _, z = self.rig.pose(":camera", self.rig.home)[:3, 3]
            level = math.sqrt(max(goal.distance**2 - (z + self._level - goal.location[2]) ** 2, 0))
            away, bearing = max(level + x, self.base.radius + NEAR), 0.0
            shares, turns = [1, 1.2, 0.8, 1.45], [0, 12, -12, 24, -24]
        options = sorted(product(turns, shares), key=lambda o: abs(o[0]) / 60 + abs(o[1] - 1))
        turn, share = np.transpose(options)
        sides = math.atan2(toward[1], toward[0]) + np.radians(turn)
        points = spot + (away * share * [np.cos(sides), np.sin(sides)]).T
        here = self._position - spot
        if not touch and unit(here) @ unit(toward) > 0.95 and 0.8 < math.hypot(*here) / away < 1.25:
            points, sides = np.vstack([self._position, points]), np.append(_angle(here), sides)
        stations = np.column_stack([points, sides + math.pi - bearing])
        reachable = np.isfinite(self._plan(spot, away).cost(points))
        return next((s for s in stations[reachable][:6] if self._serves(s, goal)), None)

    def approach(self, goal: Goal) -> Motion[None]:
        """Drive to a goal's station, choosing again as more of the floor comes into view."""
        if goal.sense == "look":
            self._looked.append(goal.location[:2])
        yield from self.arm.go(self.rig.home)
        try:
            station, failures = self.station(goal), 0.0
            while station is not None and failures < REPLANS:
                if math.dist(self._position, station[:2]) < 3 * ARRIVED:
                    self.seen.vacate(self._position, self.base.radius)
                    yield from self._turn(station[2])
                    return
                floor = self._plan(station[:2], 0)
                way = np.isfinite(floor.cost(station[:2]))
                failures += 0.25  # however well it goes, it ends
                if not (way and (yield from self._drive(floor.waypoint(station[:2])))):
                    station, failures = self.station(goal), failures + 1
            raise Blocked("there is no way over floor that can be seen clear")
        finally:
            self._doubts, self._floor = [], None

    def frontiers(self) -> list[Goal]:
        """Looks at the edge of the unseen floor, the nearest first, less those already made."""
        points = Floor(self.seen, self._position, self.base.radius, FRONTIER_REACH, []).frontiers()
        goals, eye = [], self.arm.where(":camera")
        for looked in self._looked:
            points = points[np.linalg.norm(points - looked, axis=1) > FRONTIER_SPACING / 2]
        while len(points):
            spot = np.append(points[0], self._level)
            level = min(math.dist(points[0], eye[:2]), FRONTIER_RANGE)
            sight = level * unit(np.append(self._position - points[0], 0)) + (eye - spot) * UP
            goals.append(Goal("look", spot, unit(sight), math.hypot(*sight), "unseen floor"))
            points = points[np.linalg.norm(points - points[0], axis=1) > FRONTIER_SPACING]
        return goals

    @property
    def _position(self) -> Array:
        return self.arm.planner.base[:2, 3]

    @property
    def _level(self) -> float:
        return float(self.arm.planner.base[2, 3])

    def _off(self, heading: float) -> float:
        return math.remainder(heading - _angle(self.arm.planner.base[:2, 0]), math.tau)

    def _plan(self, spot: Array, around: float) -> Floor:
        """The floor out to a spot and well around it. It is kept while nothing changes."""
        old, reach = self._floor, np.abs(spot - self._position).max() + 1.5 * around + 1
        same = old and old.version == self.seen.version and (old.start == self._position).all()
        if not (old and same and old.reach >= reach):
            old = Floor(self.seen, self._position, self.base.radius, reach + 0.3, self._doubts)
        self._floor = old
        return old

    def _serves(self, station: Array, goal: Goal) -> bool:
        planner, home, base = self.arm.planner, self.rig.home, self.arm.planner.base
        planner.stand(offset((*station[:2], self._level), (0, 0, station[2])))
        look = goal.sense == "look"
        found = planner.look(goal, home, anyhow=True) if look else planner.touch(goal, home)
        planner.stand(base)
        return found is not None

    def _turn(self, heading: float) -> Motion[None]:
        for _ in range(PATIENCE + int(math.pi / self.base.turn_speed / TICK)):
            if abs(off := self._off(heading)) < FACING:
                yield []  # to come to rest
                return
            yield [Drive(0, off / (1.5 * TICK))]
        raise Blocked("the base does not turn")

    def _drive(self, end: Array) -> Motion[bool]:
        """Drive straight toward a point, and return whether the way proved clear."""
        yield from self._turn(_angle(end - self._position))
        eye, way = self.arm.where(":camera"), unit(np.append(end - self._position, 0))
        yield from self.arm.peek(eye + way - 0.15 * UP)  # for table tops and the like
        yield from self.arm.go(self.rig.home)
        yield from self.arm.glance()
        end = self._position + way[:2] * min(math.dist(self._position, end), LONGEST_LEG)
        ticks = 3 * math.dist(self._position, end) / self.base.speed / TICK + PATIENCE
        for tick in count(1):
            left, off = math.dist(self._position, end), self._off(_angle(end - self._position))
            if left < ARRIVED or (abs(off) > 1 and left < BRAKING):
                break
            if tick > ticks:
                raise Blocked("the base is stuck")
            if not self._ahead(end)[0] and not (yield from self._peer(end)):
                return False
            drive = Drive(min(left / (1.5 * TICK), self.base.speed), off / (3 * TICK))
            yield [drive] if tick % LOOK_EVERY else [drive, Look()]
        yield []
        return True

    def _ahead(self, end: Array) -> tuple[bool, Array]:
        """Whether it is safe to drive on toward a point; if not, the unseen floor in the way."""
        way = end - self._position
        floor = Floor(self.seen, self._position, self.base.radius, self.base.radius + 0.4, [])
        clear, unseen = floor.run(self._position + unit(way) * min(math.hypot(*way), BRAKING))
        return clear == math.inf, unseen

    def _peer(self, end: Array) -> Motion[bool]:
        """Stop and look at the unseen floor in the way, and return whether it is clear."""
        yield []
        clear, unseen = self._ahead(end)
        if len(unseen):
            eye = self.arm.where(":camera")[:2]
            spot = eye + NEAR * unit(unseen.mean(axis=0) - eye)  # a head cannot look straight down
            yield from self.arm.peek(np.append(spot, self._level))
            yield from self.arm.go(self.rig.home)
            clear, unseen = self._ahead(end)
        self._doubts.append(unseen)
        self._floor = None
        return clear


def _angle(way: Array) -> float:
    return math.atan2(way[1], way[0])
