"""The motor system: goals in, one tick's actions out. The twin and the hardware share it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monty_ros.actions import Action, Look, Place, Tap
from monty_ros.cortex.goals import Goal
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, look_at, transform, unit
from monty_ros.motor.arm import Arm, Blocked, Motion
from monty_ros.motor.driver import Driver
from monty_ros.motor.occupancy import Marks, Occupancy
from monty_ros.motor.planner import LINE_STEP, NEAR_SIDE, Approach
from monty_ros.motor.rig import Rig
from monty_ros.motor.safety import Safety
from monty_ros.motor.shape import remove_self
from monty_ros.readings import CameraReading, JointReading, Reading, TouchReading
from monty_ros.senses.taxels import Pad

ROOM = 24.0  # metres across the map of a robot that drives
IDLE_LOOK = 10  # ticks between frames, at rest
LISTEN = 5  # ticks of stillness after a tap
LOWEST_HOLD = 0.02  # metres above the floor, for a hand-held camera
LOW = 0.12  # metres: a descent slows below this, where things are small and light
SMALL, NUDGE = 0.05, 0.015  # a thing touched below these metres gets at most these newtons sideways


@dataclass(frozen=True, eq=False)
class Outcome:
    goal: Goal
    status: Literal["reached", "touched", "missed", "blocked"]
    reason: str = ""
    contact: Array | None = None  # where the finger touched
    swept: Array | None = None  # (2, 3): the ends of the line that the tip's centre moved freely on


class MotorSystem:
    """With no `eye` it asks for no frames. A touch presses just past `pressure_threshold` N."""

    def __init__(self, rig: Rig, eye: bool = True, pressure_threshold: float = 0.1) -> None:
        self.rig, self.eye = rig, eye and rig.camera is not None
        self.pressure_threshold = pressure_threshold
        self.safety = Safety(rig)
        self.outcome: Outcome | None = None  # of the last goal, once it has ended
        self.base: Array = np.eye(4)  # the measured pose of the root link
        self._arm: Arm | None = None  # made at the first reading, which says where the robot is
        self._driver: Driver | None = None
        self._pad = Pad()
        self._motion: Motion[None] | None = self._wake() if rig.urdf else None
        self.goal: Goal | None = None  # the last that it set out for
        self._idle = 0

    @property
    def busy(self) -> bool:
        """Until a goal has ended; also at the start, until the robot has had a first look."""
        return self._motion is not None

    @property
    def centre(self) -> Array:
        """Of the workspace, in the fixed frame."""
        return transform(self.base, np.array(self.rig.workspace.centre))

    def request(self, goals: Iterable[Goal]) -> None:
        """Pursue the first goal that is within reach. If none is, there is no `outcome`.

        What the finger felt may since have been taken away. If nothing else is in the way, the
        oldest of it counts as unseen again, and so is entered by a guarded move.
        """
        goals = list(goals)
        if any(self.pursue(goal) for goal in goals):
            return
        if self._arm and not self.busy:
            seen, forgotten = self._arm.seen, Marks()
            while stamps := sorted(mark.stamp for mark in seen.marks.values()):
                forgotten |= (older := seen.forget(stamps[(len(stamps) - 1) // 2]))
                if older and any(self.pursue(goal) for goal in goals):
                    return
            seen.mark(forgotten)
        self.outcome = None

    def pursue(self, goal: Goal) -> bool:
        """Set out for a goal. If it is out of reach, or the robot is busy, nothing changes."""
        if goal.sense not in ("look", "touch", "tap"):
            raise MontyError(f"A goal's sense is look, touch or tap, not {goal.sense!r}.")
        goal = replace(
            goal, location=np.array(goal.location, float), direction=unit(goal.direction)
        )
        sound = np.isfinite([*goal.location, *goal.direction, goal.distance]).all()
        able = self.eye if goal.sense == "look" else self.rig.finger
        if self.busy or not (able and sound and goal.direction.any() and goal.distance > 0):
            return False
        if motion := self._plan(self._arm, goal) if self._arm else self._hold(goal):
            self._motion, self.goal, self.outcome = motion, goal, None
        return self.busy

    def step(self, readings: Iterable[Reading]) -> list[Action]:
        """Take in a tick's readings, and return its actions. It stops if a reading is missing."""
        readings = list(readings)
        if self.rig.urdf and not self._measure(readings):
            if self._arm and self.busy:
                self._end("the joints' state is missing")
            return []
        touching = self.busy and self.goal and self.goal.sense != "look"
        if touching and not any(isinstance(reading, TouchReading) for reading in readings):
            self._end("the finger's reading is missing")
        actions: list[Action] = []
        try:
            actions = next(self._motion) if self._motion else []
        except StopIteration:
            self._motion = None
        except Blocked as why:
            self._end(str(why))
        self._idle = 0 if self.busy else self._idle + 1
        if self.eye and self._arm and self._idle % IDLE_LOOK == IDLE_LOOK - 1:
            actions = [Look()]
        felt = self._arm.force if self._arm else 0.0
        allowed = [safe for action in actions if (safe := self.safety.limit(action, felt))]
        if len(allowed) < len(actions):
            self._end("the move is outside the rig's limits")
        return allowed

    def remove_self(self, frame: CameraReading) -> CameraReading:
        """The frame with no depth where it shows the robot, as `step` last measured it."""
        arm = self._arm
        return remove_self(frame, arm.planner.shape, arm.q, self.base) if arm else frame

    def frontiers(self) -> list[Goal]:
        """Looks that would show unseen floor, the nearest first. None if it cannot drive."""
        return self._driver.frontiers() if self._driver else []

    def _measure(self, readings: list[Reading]) -> bool:
        joints = [reading for reading in readings if isinstance(reading, JointReading)]
        if not (joints and np.isfinite(self.rig.ordered(joints[-1].positions)).all()):
            return False
        self.base = joints[-1].pose
        arm = self._arm = self._arm or Arm(self.rig, self._new_map(), self.safety)
        arm.measure(joints[-1])
        if self.rig.base and self.eye and not self._driver:
            self._driver = Driver(arm, self.rig.base)
        for reading in readings:
            if isinstance(reading, TouchReading):
                arm.contact = self._pad.feel(reading)
            elif isinstance(reading, CameraReading):
                arm.seen.see(reading, own=self.remove_self(reading).depth == 0)
                arm.frames += 1
        return True

    def _new_map(self) -> Occupancy:
        rig, space = self.rig, self.rig.workspace
        reach = sum(math.hypot(*link.origin[:3, 3]) for link in rig.links if link.joint) + 0.2
        span, height = (ROOM, rig.base.height) if rig.base else (2 * reach, reach)
        return Occupancy(self.base[:3, 3], span, height, space.voxel, 1.5 * space.height)

    def _end(self, reason: str) -> None:
        self._motion = None
        if self.goal:
            self.outcome = Outcome(self.goal, "blocked", reason)

    def _wake(self) -> Motion[None]:
        if self._arm and self.eye:
            yield from self._arm.glance()

    def _hold(self, goal: Goal) -> Motion[None] | None:
        assert self.rig.camera
        distance = max(goal.distance, self.rig.camera.min_range + NEAR_SIDE)
        eye = goal.location + distance * goal.direction

        def place() -> Motion[None]:
            yield [Place("camera", look_at(eye, goal.location))]
            self.outcome = Outcome(goal, "reached")

        return place() if eye[2] >= LOWEST_HOLD and not self.rig.camera.fixed else None

    def _plan(self, arm: Arm, goal: Goal, arrived: bool = False) -> Motion[None] | None:
        planner, driver = arm.planner, None if arrived else self._driver
        if goal.sense == "look":
            q = None if driver else planner.look(goal, arm.q, anyhow=arrived)
            if q is not None and (legs := planner.route(arm.q, q)):
                return self._look(arm, goal, legs)
        elif approach := planner.touch(goal, arm.q):
            legs = planner.route(arm.q, approach.descent[0])
            if legs:
                return self._attend(arm, goal) if driver else self._touch(arm, goal, legs, approach)
        if driver and driver.station(goal) is not None:
            return self._drive(arm, driver, goal)
        return None

    def _drive(self, arm: Arm, driver: Driver, goal: Goal) -> Motion[None]:
        yield from driver.approach(goal)
        yield from self._attend(arm, goal)

    def _attend(self, arm: Arm, goal: Goal) -> Motion[None]:
        """Meet a goal from where the base is."""
        if goal.sense != "look":
            yield from arm.peek(goal.location)  # to see where the arm is about to go
        if not (motion := self._plan(arm, goal, arrived=True)):
            raise Blocked("it is out of reach from where the base could go")
        yield from motion

    def _look(self, arm: Arm, goal: Goal, legs: list[Array]) -> Motion[None]:
        yield from arm.travel(legs)
        yield from arm.glance()
        self.outcome = Outcome(goal, "reached")

    def _touch(self, arm: Arm, goal: Goal, legs: list[Array], approach: Approach) -> Motion[None]:
        yield from arm.travel(legs)
        try:
            self.outcome = yield from self._probe(arm, goal, approach)
        except Blocked:  # low among things, no route may be allowed
            yield from arm.withdraw(np.vstack(approach))
            raise

    def _probe(self, arm: Arm, goal: Goal, approach: Approach) -> Motion[Outcome]:
        """Down, in until the finger feels something, and out by the same two lines."""
        limits, (descent, probe) = self.rig.limits, approach
        heights = np.array([self.rig.pose(":finger", q)[2, 3] for q in descent[1:]])
        speeds = np.maximum(limits.unseen_speed * np.minimum(heights / LOW, 1), limits.touch_speed)
        passed = []
        for path, speed in (descent, speeds), (probe, limits.touch_speed):
            start = arm.where(":finger")
            done = yield from arm.follow(path, LINE_STEP / speed, touching=True)
            passed.append(path[: done + 1])
            if done < len(path):
                break
        contact, swept = arm.contact, np.array([start, arm.where(":finger")])
        if contact and contact.location[2] - self.base[2, 3] < 0.002 and contact.normal[2] > 0.9:
            contact = None  # it is the floor
        if contact:
            onward = path[min(done + 1, len(path) - 1)] - path[max(done - 1, 0)]
            force = min(1.1 * self.pressure_threshold, limits.force)
            if contact.location[2] - self.base[2, 3] < SMALL:  # the floor bears only what is down
                force = min(force, NUDGE / max(math.hypot(*contact.normal[:2]), 1e-6))
            yield from arm.press(force, onward)
            if goal.sense == "tap":
                yield [Tap(contact.location)]
                yield from ([] for _ in range(LISTEN))
        for path in reversed(passed):  # one by one, so as not to cut the corner
            yield from arm.retreat(path, LINE_STEP / limits.unseen_speed)
        location = contact.location if contact else None
        return Outcome(goal, "touched" if contact else "missed", "", location, swept)
