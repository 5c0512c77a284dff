"""Moving the joints. Each motion is a generator that yields one tick's actions at a time."""

import math
from collections.abc import Generator
from contextlib import suppress
from typing import TypeVar

import numpy as np

from monty_ros.actions import TICK, Action, Look, Move
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.vectors import vector
from monty_ros.geometry import Array, invert, transform, unit
from monty_ros.motor.kinematics import forward, jacobian
from monty_ros.motor.occupancy import RECALL, Occupancy
from monty_ros.motor.planner import Planner
from monty_ros.motor.rig import Rig
from monty_ros.motor.safety import Safety
from monty_ros.readings import JointReading
from monty_ros.senses.taxels import Contact

Value = TypeVar("Value")
Motion = Generator[list[Action], None, Value]

GUARD = 0.012  # newtons that stop any move: half of what slides a die
PRESS_STEP = 0.0001  # metres a tick, and so the most that a press can push a light thing
RELEASE, BACK_OFF = 0.001, 0.002  # metres
SLACK = 0.012  # radians of backlash that are made up for, each way
STILL = 0.0005  # radians a tick, below which a joint's backlash is not worth a pause
STALL = 0.06  # radians behind its setpoint at which a joint has met something
PATIENCE = 20  # ticks


class Blocked(Exception):
    """A motion cannot go on. The message says why."""


class Arm:
    """All the joints of a rig, with what was last measured of them."""

    def __init__(self, rig: Rig, seen: Occupancy, safety: Safety) -> None:
        self.rig, self.seen, self.safety, self.planner = rig, seen, safety, Planner(rig, seen)
        self.q = self.setpoints = rig.home
        self.contact: Contact | None = None
        self.frames = 0  # how many the camera has given
        self.stamp = 0.0

    def measure(self, reading: JointReading) -> None:
        self.q = self.rig.ordered(reading.positions)
        held = self.rig.ordered(reading.setpoints or self.rig.named(self.safety.commanded))
        self.setpoints = held if np.isfinite(held).all() else self.q
        self.planner.stand(reading.pose)
        self.stamp = reading.stamp
        self.seen.forget(self.stamp - RECALL)

    @property
    def force(self) -> float:
        return self.contact.force if self.contact else 0.0

    @property
    def _slack(self) -> Array:
        """How far each motor is ahead of its joint, by backlash."""
        return np.asarray(np.clip(self.setpoints - self.q, -SLACK, SLACK))

    def where(self, sensor: str) -> Array:
        return transform(self.planner.base, self.rig.pose(sensor, self.q)[:3, 3])

    def travel(self, legs: list[Array] | None) -> Motion[None]:
        """Follow a route on which nothing should be met."""
        if legs is None:
            raise Blocked("there is no safe path")
        for leg in legs:
            try:
                done = yield from self.follow(leg)
            except Blocked:
                yield from self.withdraw(leg)
                raise
            if done < len(leg):
                yield from self.retreat(leg[: done + 1])
                raise Blocked("the finger met something on the way")

    def go(self, q: Array) -> Motion[None]:
        yield from self.travel(self.planner.route(self.q, q))

    def peek(self, point: Array) -> Motion[None]:
        """Look at a point from wherever is easy, if that can be done."""
        q = self.planner.look(
            Goal("look", point, unit(self.where(":camera") - point), 1), self.q, True
        )
        if q is not None:
            yield from self.go(q)
            yield from self.glance()

    def glance(self) -> Motion[None]:
        frames = self.frames
        for _ in range(PATIENCE):
            yield [Look()]
            if self.frames > frames:
                return
        raise Blocked("the camera gives no frames")

    def follow(
        self, path: Array, seconds: Array | float = 0.0, touching: bool = False, check: bool = True
    ) -> Motion[int]:
        """Move until the finger feels something, and return the number of poses passed.

        Each step takes at least `seconds`, and is slow where it is through unseen space.
        """
        if len(path) == 1:
            return 1
        times = np.max(abs(np.diff(path, axis=0)) / (0.9 * self.rig.speeds), axis=1)
        times = np.maximum(times, seconds)
        unseen = self.planner.sweep(path, touching, escape=True).unseen[1:]
        times[: len(unseen)] = np.maximum(
            times[: len(unseen)], unseen / self.rig.limits.unseen_speed
        )
        clock, checked = np.append(0, np.cumsum(times)), None
        self.safety.start_from(self.setpoints)
        now, passed, last, going = 0.0, 0, path[0], np.zeros(len(self.q))
        while now < clock[-1]:
            if check and checked != self.seen.version:
                checked = self.seen.version
                if not self.planner.fits(path[passed:], touching, escape=True):
                    raise Blocked("something has been seen in the way")
            now += TICK
            wanted = np.array([np.interp(now, clock, joint) for joint in path.T])
            way = np.sign(wanted - last) * (abs(wanted - last) > STILL)
            turning = (way * self._slack < 0) & (way != going)
            if touching and turning.any():
                # A joint that turns back would lag the rest, and the finger would leave its line.
                taken_up = last + np.where(turning, -self._slack, self._slack)
                yield from self._move(taken_up, GUARD, TICK / 2)
                if self.force > 0.7 * GUARD:
                    return passed
            last, going = wanted, np.where(way, way, going)
            yield from self._move(wanted + self._slack, GUARD)
            if self.force > 0.7 * GUARD:
                return passed
            passed = int(np.searchsorted(clock, now, side="right")) - 1
        for _ in range(PATIENCE):  # the last command is still on its way
            yield []
            if self.force > 0.7 * GUARD:
                return len(path) - 1
            if np.abs(self.setpoints - self.safety.commanded).max() < 1e-3:
                break
        return len(path)

    def press(self, force: float, onward: Array) -> Motion[None]:
        """Press by small steps up to a force, unless the thing gives way first.

        Only joints that were already turning `onward` are used: they have no slack to take up.
        """
        assert self.rig.finger
        rise = 0.25 * PRESS_STEP * self.rig.finger.stiffness
        first = self.force
        yield from ([], [])
        if self.force < 0.8 * first:
            return
        self.safety.start_from(self.setpoints)
        for _ in range(PATIENCE * 3):
            before = self.force
            if not self.contact or before >= force:
                return
            inward = -self._away(self.contact)
            inward *= inward * onward > 0
            step = PRESS_STEP * inward / max(float(inward @ inward), 1e-4)
            yield from self._move(self.setpoints + step, 1.1 * force, TICK / 2)
            if self.force < before + rise:
                return

    def retreat(self, path: Array, seconds: Array | float = 0.0) -> Motion[None]:
        """Let go, and go back along a path whose end is where the finger is."""
        for _ in range(PATIENCE // 4):
            yield from self._let_go()
            back = path[::-1] + np.linspace(1, 0, len(path))[:, None] * (self.q - path[-1])
            done = yield from self.follow(back, seconds, touching=True, check=False)
            if done == len(back):
                return
            path = path[: len(path) - done]
        yield from self._let_go()
        raise Blocked("the finger is caught")

    def withdraw(self, path: Array) -> Motion[None]:
        """From wherever on a path it was blocked, go back to its start if that can be done."""
        nearest = int(np.linalg.norm(path - self.q, axis=1).argmin())
        with suppress(Blocked):
            yield from self.retreat(path[: nearest + 1])

    def _let_go(self) -> Motion[None]:
        """Each joint by itself moves the finger away, so backlash cannot make it push."""
        for _ in range(PATIENCE // 2):
            if not (contact := self.contact):
                return
            self.seen.feel(contact.location, self.stamp)
            away = self._away(contact)
            step = away / max(float(away @ away), 0.003)
            slack = self._slack
            released = self.setpoints + RELEASE * step - 2 * slack * (slack * away < 0)
            force = contact.force + GUARD
            self.safety.start_from(self.setpoints)
            yield from self._move(released, force if force < self.rig.limits.force else math.inf)
            # In a hollow, the far wall may be near.
            yield from self._move(released + BACK_OFF * step, GUARD, TICK / 2)
            yield []

    def _away(self, contact: Contact) -> Array:
        """How fast each joint would move the finger off a contact, in metres a radian."""
        links, base = self.rig.tree.links, self.planner.base
        point = vector(transform(invert(base), contact.location))
        rates = jacobian(
            links, forward(links, self.q), self.rig.index(":finger"), point, len(self.q)
        )
        return np.asarray(rates[:, 0] @ (contact.normal @ base[:3, :3]))

    def _move(self, q: Array, force: float, seconds: float = TICK) -> Motion[None]:
        step = abs(q - self.safety.commanded)
        yield [Move(self.rig.named(q), force, seconds)]
        behind = abs(self.setpoints - self.q) - step
        if behind.max() > STALL:
            name = [*self.rig.joints][behind.argmax()]
            yield [Move(self.rig.named(self.q), math.inf)]  # stop pushing
            raise Blocked(f"the joint {name} has stalled")
