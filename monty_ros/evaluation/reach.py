"""Random goals among objects, with collisions and limit breaches judged by PyBullet's truth."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from monty_ros.actions import TICK
from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.robot import Robot
from monty_ros.cortex.goals import Goal
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, transform, unit
from monty_ros.motor.system import MotorSystem, Outcome
from monty_ros.readings import Reading

GOALS_A_SCENE = 50
MAX_TICKS = 3000  # of one goal
TOLERANCE = 1.02  # on speeds, for rounding to the steps of physics


@dataclass(frozen=True)
class Reach:
    """Counts of goals. One that collides or breaches a limit counts once, however often it does."""

    goals: int
    reached: int
    touched: int
    missed: int
    blocked: int
    refused: int
    collisions: int
    breaches: int
    ticks: int
    refusal_seconds: float  # the median CPU time to refuse a goal
    faults: tuple[str, ...]


class Operator:
    """Stands in for an AI: a motor system that is handed its goals."""

    def __init__(self, eye: bool = True) -> None:
        self.eye, self.ticks = eye, 0
        self.listeners: list[Callable[[list[Reading]], object]] = []

    def attach(self, body: Robot) -> None:
        self.body, self.motor = body, MotorSystem(body.rig, self.eye)

    def finish(self) -> Outcome | None:
        """Tick until the motor system is no longer busy."""
        for _ in range(MAX_TICKS):
            readings = self.body.read()
            self.body.perform(self.motor.step(readings))
            self.ticks += 1
            for listener in self.listeners:
                listener(readings)
            if not self.motor.busy:
                return self.motor.outcome
        raise RuntimeError(f"A goal took over {MAX_TICKS} ticks.")

    def pursue(self, goal: Goal) -> Outcome | None:
        """None if the goal is refused."""
        if self.motor.busy:
            self.finish()
        return self.finish() if self.motor.pursue(goal) else None


class Judge:
    """Watches a robot through Bullet alone. It shares no geometry with the motor system."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.bullet = robot, robot.world.bullet
        self.collisions: set[str] = set()
        self.breaches: set[str] = set()
        self.felt = False
        infos = [self.bullet.getJointInfo(robot.body, joint) for joint in robot.joints]
        self._lower, self._upper, speeds = np.transpose([(i[8], i[9], i[11]) for i in infos])
        self._speeds = np.minimum(np.where(speeds, speeds, np.inf), robot.rig.limits.joint_speed)
        chains = {-1: set[int]()}
        for link in sorted(robot.links.values())[1:]:
            parent = self.bullet.getJointInfo(robot.body, link)[16]
            chains[link] = chains[parent] | ({link} & {*robot.joints})
        self._pairs = [(a, b) for a, b in combinations(chains, 2) if len(chains[a] ^ chains[b]) > 1]
        self._before = self._state()
        robot.watchers.append(self.step)

    def step(self) -> None:
        """After each step of physics."""
        for thing, at, force in self.robot.presses:
            if at.link != self.robot.finger:
                self.collisions.add(f"link {at.link} hit {thing.name if thing else 'the room'}")
            elif force > self.robot.rig.limits.force:
                self.breaches.add("the finger pressed too hard")
            self.felt = True

    def tick(self, _: object = None) -> None:
        (q, pose), (old_q, old_pose), body = self._state(), self._before, self.robot.body
        self._before, base, moved = (q, pose), self.robot.rig.base, invert(old_pose) @ pose
        if ((self._lower < self._upper) & ((q < self._lower) | (q > self._upper))).any():
            self.breaches.add("a joint passed its limit")
        if (abs(q - old_q) > TOLERANCE * TICK * self._speeds).any():
            self.breaches.add("a joint was too fast")
        way, turn = math.hypot(*moved[:3, 3]), abs(math.atan2(moved[1, 0], moved[0, 0]))
        if base and max(way / base.speed, turn / base.turn_speed) > TOLERANCE * TICK:
            self.breaches.add("the base was too fast")
        for a, b in self._pairs if (q != old_q).any() else []:
            if self.bullet.getClosestPoints(body, body, 0, a, b):
                self.collisions.add(f"link {a} hit link {b}")

    def _state(self) -> tuple[Array, Array]:
        states = self.bullet.getJointStates(self.robot.body, self.robot.joints)
        return np.array([state[0] for state in states]), self.robot.world.pose(self.robot.body)


def reach(robot: str = "so101", goals: int = 1000, seed: int = 0) -> Reach:
    """Pursue random looks, touches and taps, in a new scene every `GOALS_A_SCENE` goals."""
    counts, faults, refusals = Counter[str](), list[str](), list[float]()
    for first in range(0, goals, GOALS_A_SCENE):
        operator, rng = Operator(), np.random.default_rng([seed, first])
        with Environment(width=5, depth=5, height=2.5, seed=int(rng.integers(2**32))) as env:
            env.add_AI(operator, (2.5, 2.5, 0), robot)
            if not operator.body.rig.urdf:
                raise MontyError(f"The rig {robot!r} has no joints. Choose one with a URDF.")
            _furnish(env, operator.body, rng)
            judge = Judge(operator.body)
            operator.listeners.append(judge.tick)
            operator.finish()
            for number in range(first, min(first + GOALS_A_SCENE, goals)):
                goal, start = _random_goal(env, operator.body, rng), time.process_time()
                outcome = operator.pursue(goal)
                if not outcome:
                    refusals.append(time.process_time() - start)
                status = outcome.status if outcome else "refused"
                if judge.felt and status != "touched":
                    judge.collisions.add(
                        "the finger hit something that it did not set out to touch"
                    )
                counts.update({status: 1, "collisions": bool(judge.collisions)})
                counts["breaches"] += bool(judge.breaches)
                faults += [f"goal {number}: {why}" for why in judge.collisions | judge.breaches]
                judge.collisions, judge.breaches, judge.felt = set(), set(), False
            counts["ticks"] += operator.ticks
    names = "reached", "touched", "missed", "blocked", "refused", "collisions", "breaches", "ticks"
    return Reach(
        goals,
        **{name: counts[name] for name in names},
        refusal_seconds=float(np.median(refusals or [0])),
        faults=tuple(faults),
    )


def _furnish(env: Environment, robot: Robot, rng: np.random.Generator) -> None:
    """Up to three objects in an arm's workspace, or seven around a robot that drives."""
    rig, base = robot.rig, robot.servos.base
    small = [name for name in catalogue.NAMES if name != "chair"]
    names = ["chair", *rng.choice(small, 6)] if rig.base else [*rng.choice(small, 3)]
    centre = transform(base, np.array(rig.workspace.centre)) * (1, 1, 0)
    for number, name in enumerate(names):
        env.add_object(str(name), orientation="resting", name=str(number))
        thing = env.objects[str(number)]
        for _ in range(20):
            way = unit([*rng.normal(size=2), 0])
            far = rng.uniform(0.8, 1.8) if rig.base else rig.workspace.radius * rng.random() ** 0.5
            env.move_object(
                thing.name, (base[:3, 3] if rig.base else centre) + far * way, "resting"
            )
            others = [robot.body, *(o.body for o in env.objects.values() if o is not thing)]
            gaps = [0.15 if rig.base else 0.04] + [0.01] * len(others)
            near = env.world.bullet.getClosestPoints
            if not any(near(thing.body, o, gap) for o, gap in zip(others, gaps, strict=False)):
                break
        else:
            env.remove_object(thing.name)
    for _ in range(10):  # to settle
        env.world.tick()


def _random_goal(env: Environment, robot: Robot, rng: np.random.Generator) -> Goal:
    """Mostly at a point of an object; else anywhere near, even in an object or the robot."""
    direction = unit(rng.normal(size=3))
    direction[2] = abs(direction[2])
    look, things = rng.random() < 0.5, [*env.objects.values()]
    if things and rng.random() < 0.8:
        thing = things[rng.integers(len(things))]
        a, b, c = transform(thing.pose, rng.choice(thing.solid.triangles))
        location, direction = (a + b + c) / 3, direction if look else unit(np.cross(b - a, c - a))
    else:
        span = 2.4 if robot.rig.base else 0.45
        location = np.append(2.5 + rng.uniform(-span, span, 2), rng.uniform(0, 0.35))
    if look:
        return Goal("look", location, direction, rng.uniform(0.2, 1.3 if robot.rig.base else 0.35))
    return Goal("touch" if rng.random() < 0.8 else "tap", location, direction, 0.02)
