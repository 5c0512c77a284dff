"""The control loop of a serial arm and its fingertip. Nothing else gives the servos a goal."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from monty_ros.actions import TICK, Move
from monty_ros.components.roles import Arm
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.safety import LAG, SAG, Interlock, Safety, ServoState
from monty_ros.readings import JointReading, Reading, TouchReading

PERIOD = 0.01  # seconds
LONGEST_STEP = 2 * PERIOD  # seconds of motion in one goal, however late the loop comes round
STALE = 0.05  # seconds after which a state is too old to step from
SILENCE = 0.2  # and too old to report
FASTEST = 12.0  # rad/s: a reading that implies more is corrupt
STILL = 0.005  # radians that a joint at rest may hunt by
NOWHERE = np.eye(4)


class Finger(Protocol):
    """What the loop needs of a `Fingertip`."""

    force: float

    def poll(self) -> str | None: ...

    def read(self, stamp: float, pose: Array, frame_id: str = ...) -> TouchReading: ...

    def tap(self) -> None: ...


class Controller:
    """Call `cycle` each period. The rest may be called from another thread.

    A goal is never more than one step ahead of the last, so an arm whose host dies stops at once.
    `base` is the pose of the arm's root link in `frame_id`.
    """

    def __init__(
        self,
        arm: Arm,
        finger: Finger | None = None,
        clock: Callable[[], float] = time.monotonic,
        base: Array = NOWHERE,
        frame_id: str | None = None,
    ) -> None:
        self.arm, self.finger, self.clock, self.base = arm, finger, clock, base
        rig, ranges = arm.rig, arm.limits()
        joints = {
            name: (max(low, ranges[name][0]), min(high, ranges[name][1]))
            for name, low, high in zip(rig.joints, *rig.tree[1:], strict=True)
        }
        self.rig = replace(rig, limits=replace(rig.limits, joints=joints))
        self.frame_id = frame_id or rig.links[0].name
        self.safety, self.interlock = Safety(self.rig), Interlock(rig.limits)
        self.positions = arm.positions()  # as last measured, by joint
        self.goals: dict[str, float] = {}  # while it is enabled
        self._lock = threading.RLock()
        self._states: dict[str, ServoState] = {}  # of the last cycle
        self._heard = dict.fromkeys(self.positions, clock())
        self._move: Move | None = None
        self._expiry = self._stepped = 0.0
        self._pressed = 0.0  # newtons on the finger when that move came
        self._cleared = -math.inf  # when the interlock last allowed a step
        self._rest = self.positions, clock()  # where it last came to rest, and when
        self._firmest: tuple[float, TouchReading] | None = None  # since the last reading
        self._pose(":finger" if finger else rig.links[0].name)  # kernels load before any motion

    @property
    def stopped(self) -> str:
        """Why the arm may not move, or nothing if it may."""
        return self.interlock.stopped

    @property
    def still(self) -> bool:
        """For so long that a camera's newest frame is from this pose."""
        return self.clock() - self._rest[1] > 0.9 * TICK

    def enable(self) -> None:
        """Hold the arm where it is, and obey from there. It raises if that would not be safe."""
        with self._lock:
            if not self.stopped:
                return
            # The first poll takes events that are over.
            if self.finger and self.finger.poll() and (why := self.finger.poll()):
                raise MontyError(f"The arm cannot be enabled, as {why}.")
            self.goals = self.arm.engage()
            self.positions, self._heard = (
                self.arm.positions(),
                dict.fromkeys(self.goals, self.clock()),
            )
            self.safety.start_from(self.rig.ordered(self.goals))
            self._states, self._cleared = {}, -math.inf
            self.interlock.enable()

    def stop(self, why: str) -> None:
        """Hold the arm up where it is, until the next enable."""
        with self._lock:
            self.interlock.stop(why)
            goals, self.goals, self._move = self.goals, {}, None
            if not goals:
                return
            # A joint that is far from its goal must stop pushing. One that only sags must not sink.
            for name, state in self._states.items():
                if not state.faults or abs(state.position - goals[name]) < LAG:
                    goals[name] = min(max(goals[name], state.position - SAG), state.position + SAG)
            # After a long silence the arm may have been switched off and moved.
            if self.clock() - max(self._heard.values()) < SILENCE:
                with suppress(MontyError):
                    self.arm.send(goals)
                    self.arm.send(goals)  # in case the wire garbles one
            self.arm.disengage()

    def command(self, move: Move) -> None:
        """It replaces any other, and expires within a tick. A stopped arm ignores it."""
        with self._lock:
            if not self.stopped and move.seconds > 0:
                if move.force > self.rig.limits.force:  # to get away from what presses that hard
                    move = replace(move, force=math.inf)
                self._move, self._stepped, self._pressed = move, self.clock(), self._felt
                self._expiry = self._stepped + min(move.seconds, TICK)
                if move.seconds > TICK:  # this tick's share of it
                    share, held = TICK / move.seconds, self.goals
                    aims = {n: q + share * (move.positions.get(n, q) - q) for n, q in held.items()}
                    self._move = replace(move, positions=aims)

    def tap(self) -> None:
        with self._lock:
            if self.finger and not self.stopped:
                self.finger.tap()

    def read(self) -> list[Reading]:
        """The joints, unless they have gone silent, and the finger's firmest moment since last."""
        with self._lock:
            now, readings = self.clock(), list[Reading]()
            if now - min(self._heard.values()) < SILENCE or not self.stopped:
                held = {name: self.goals[name] for name in self.rig.joints} if self.goals else None
                readings.append(
                    JointReading(
                        stamp=now,
                        pose=self.base,
                        frame_id=self.frame_id,
                        positions=self.positions,
                        setpoints=held,
                    )
                )
            if self.finger:
                firmest, self._firmest = self._firmest, None
                readings.append(replace(firmest[1], stamp=now) if firmest else self._touch())
            return readings

    def cycle(self) -> None:
        """Feel, step, measure and judge."""
        with self._lock:
            if self.finger and (why := self.finger.poll()):
                self.stop(f"{why[0].upper()}{why[1:]}.")
            try:
                fresh = self.clock() - self._cleared < STALE
                stepped = fresh and self._step()
                self._measure()
                # A goal that was not read back may have been garbled, and is sent again.
                unsure = len(self._states) < len(self.goals) and stepped
                if self.goals and (unsure or not all(s.obeys for s in self._states.values())):
                    self._resend()
            except MontyError as error:
                self.stop(str(error))
            if not self.stopped:
                clear = self.interlock.judge(self._states, self.goals)
                self._cleared = self.clock() if clear else -math.inf
            if self.stopped:
                self.stop(self.stopped)
            if self._felt > (self._firmest[0] if self._firmest else 0):
                self._firmest = self._felt, self._touch()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Cycle in real time, on a thread. However the block is left, the arm is left holding."""
        ending = threading.Event()

        def loop() -> None:
            due = time.monotonic()
            try:
                while not ending.wait(due - time.monotonic()):
                    self.cycle()
                    due = max(due + PERIOD, time.monotonic() + PERIOD / 10)
            finally:
                self.stop("The control loop has ended.")

        thread = threading.Thread(target=loop, name="control loop", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join()

    @property
    def _felt(self) -> float:
        return self.finger.force if self.finger else 0.0

    def _step(self) -> bool:
        if not (move := self._move):
            return False
        now, felt = self.clock(), self._felt
        seconds, left = min(now - self._stepped, LONGEST_STEP), self._expiry - self._stepped
        if seconds <= 0:
            return False
        self._stepped, self._move = now, move if now < self._expiry - 1e-6 else None
        share, held = min(seconds / left, 1), self.goals
        aims = {
            n: held[n] + share * (move.positions.get(n, held[n]) - held[n]) for n in self.rig.joints
        }
        before = self.safety.commanded
        step = self.safety.limit(Move(aims, move.force, seconds), self._pressed)
        if not isinstance(step, Move) or felt >= step.force or now > self._expiry + LONGEST_STEP:
            self.safety.start_from(before)
            self._move = None
            return False
        self.goals = held | step.positions
        self.arm.send(step.positions)
        return True

    def _resend(self) -> None:
        """But never to a servo that has restarted: a goal would switch it on at full speed."""
        if not any(state.faults for state in self._states.values()):
            self.arm.send({})

    def _measure(self) -> None:
        states, now = self.arm.read(), self.clock()
        self._states = {
            name: state
            for name, state in states.items()
            if state.faults
            or abs(state.position - self.positions[name])
            < FASTEST * (now - self._heard[name] + PERIOD / 2)
        }
        sound = {name: state.position for name, state in self._states.items() if not state.faults}
        self.positions = self.positions | sound
        self._heard |= dict.fromkeys(sound, now)
        if any(abs(q - self._rest[0][name]) > STILL for name, q in sound.items()):
            self._rest = self.positions, now

    def _pose(self, link: str) -> Array:
        return np.asarray(self.base @ self.rig.pose(link, self.rig.ordered(self.positions)))

    def _touch(self) -> TouchReading:
        assert self.finger
        return self.finger.read(self.clock(), self._pose(":finger"), self.frame_id)
