"""The limits on joints, speed and force. Every command to a motor passes through here."""

import math

import numpy as np

from monty_ros.actions import TICK, Action, Drive, Move
from monty_ros.geometry import Array
from monty_ros.motor.rig import Rig


class Safety:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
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
        self.commanded = self.commanded + step / np.max(abs(step) / rig.speeds / seconds, initial=1)
        # A finger that something has pushed past the limit must still be able to get away.
        most = max(rig.limits.force, 1.1 * felt) if move.force == math.inf else rig.limits.force
        return Move(rig.named(self.commanded), min(move.force, most), seconds)
