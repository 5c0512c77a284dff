"""What a motor may be told, and when it must stop. Every command passes through here.

`Safety` limits each command: its joints, speed, step, workspace and force. The motor system applies
it to each tick's move, and a serial arm's control loop again to each of its steps, whoever asked.
`Interlock` says whether real motors may move at all.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monty_ros.actions import TICK, Action, Drive, Move
from monty_ros.geometry import Array
from monty_ros.motor.kinematics import forward
from monty_ros.motor.rig import Limits, Rig

SAG = 0.05  # radians by which a loaded servo may rest short of its goal
LAG = 0.3  # radians behind its goal at which a joint has met something, or been forced
GLITCHES = 4  # readings in a row that show a fault, before it is believed


class ServoState(NamedTuple):
    position: float  # radians
    obeys: bool  # whether its goal is the one that was sent
    load: float  # as a share of its most
    temperature: float  # °C
    faults: tuple[str, ...]


class Interlock:
    """Motors may move from an enable until any stop, which latches."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.stopped = "The motors wait for an enable."  # why, or empty while they may move
        self._doubts: Counter[str] = Counter()

    def enable(self) -> None:
        self.stopped = ""
        self._doubts.clear()

    def stop(self, why: str) -> None:
        self.stopped = self.stopped or why

    def judge(self, states: Mapping[str, ServoState], goals: Mapping[str, float]) -> bool:
        """Whether the arm may take its next step. A fault, or a doubt that lasts, stops it."""
        doubts = {}
        for name, goal in goals.items():
            if (state := states.get(name)) and state.faults:
                self.stop(f"{name} reports {' and '.join(state.faults)}.")
            elif doubt := self.doubt(state, goal):
                doubts[name] = doubt
        self._doubts = Counter({name: self._doubts[name] + 1 for name in doubts})
        if max(self._doubts.values(), default=0) >= GLITCHES:
            self.stop(" ".join(f"{name} {doubt}." for name, doubt in doubts.items()))
        return not (doubts or self.stopped)

    def doubt(self, state: ServoState | None, goal: float) -> str:
        if state is None:
            return "does not answer"
        if state.temperature > self.limits.temperature:
            return f"is at {state.temperature:g} °C, over {self.limits.temperature:g}: let it cool"
        if state.load > self.limits.load:
            return f"bears {state.load:.0%} of its most load, over {self.limits.load:.0%}"
        if abs(state.position - goal) > LAG:
            return "has stalled, or been forced"
        return "" if state.obeys else "does not take its goals"


class Safety:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._box = np.array([rig.limits.low, rig.limits.high])
        self.commanded: Array = np.full(len(rig.joints), np.nan)

    def start_from(self, q: Array) -> None:
        """Measure the next step from here, and not from an old command."""
        self.commanded = q.copy()

    def limit(self, action: Action, felt: float = 0.0) -> Action | None:
        """The action as it may be sent, or None. `felt` is the force on the finger now."""
        if isinstance(action, Move):
            return self._move(action, felt)
        if isinstance(action, Drive):
            base = self.rig.base
            if not (base and math.isfinite(action.speed + action.turn) and action.seconds > 0):
                return None
            share = 1 / max(1, abs(action.speed) / base.speed, abs(action.turn) / base.turn_speed)
            return Drive(share * action.speed, share * action.turn, min(action.seconds, TICK))
        return action

    def _move(self, move: Move, felt: float) -> Move | None:
        rig, seconds = self.rig, min(move.seconds, TICK)
        wanted = rig.ordered(rig.named(self.commanded) | move.positions)
        step = np.clip(wanted, rig.tree.lower, rig.tree.upper) - self.commanded
        if not (np.isfinite(wanted + step).all() and seconds > 0 and move.force > 0):
            return None
        # The whole step is shortened, so that it keeps its direction.
        reached = self.commanded + step / (abs(step) / rig.speeds / seconds).max(initial=1)
        outside = self._outside(reached)
        if outside.any() and (outside > self._outside(self.commanded) + 1e-9).any():
            return None  # what is outside the workspace already may only come back
        self.commanded = reached
        # A finger that something has pushed past the limit must still be able to get away.
        most = max(rig.limits.force, 1.1 * felt) if move.force == math.inf else rig.limits.force
        return Move(rig.named(self.commanded), min(move.force, most), seconds)

    def _outside(self, q: Array) -> Array:
        """Metres by which each link's origin lies outside the workspace, along each axis."""
        places = forward(self.rig.tree.links, q)[:, 3]
        return np.maximum(np.maximum(self._box[0] - places, places - self._box[1]), 0)
