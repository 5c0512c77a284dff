"""The motors of a simulated robot: joints with backlash, and a differential drive."""

import math
from collections import deque

import numpy as np

from monty_ros.actions import Drive, Move
from monty_ros.bodies.twin.realism import Realism
from monty_ros.geometry import Array
from monty_ros.motor.rig import Rig


class Servos:
    """They do as they are told, however fast or far: keeping to limits is the AI's task."""

    def __init__(self, rig: Rig, realism: Realism, xyz: Array) -> None:
        self.rig, self.realism = rig, realism
        self.place = (*xyz.tolist(), 0.0)  # x, y, z and heading
        self._turns = np.array([not joint.slides for joint in rig.moving])
        self._play = self._turns * realism.backlash / 2
        self._error = self._turns * realism.zero_error * (-1) ** np.arange(len(rig.joints))
        self.setpoints = rig.home  # at the motors, as their calibration has it
        self.q = rig.home + self._error  # at the output shafts, in truth
        self._waiting: deque[tuple[float, Move | Drive]] = deque()
        self._rate, self._force, self._moving = 0 * self.q, 0.0, 0.0
        self._drive, self._driving = Drive(0, 0), 0.0

    @property
    def base(self) -> Array:
        x, y, z, heading = self.place
        cos, sin = math.cos(heading), math.sin(heading)
        return np.array([(cos, -sin, 0, x), (sin, cos, 0, y), (0, 0, 1, z), (0, 0, 0, 1.0)])

    def encode(self, q: Array) -> Array:
        """Positions of the output shafts as their encoders read them."""
        q, step = q - self._error, self.realism.encoder_step
        return np.where(self._turns, np.round(q / step) * step, q) if step else q

    def command(self, action: Move | Drive, now: float) -> None:
        self._waiting.append((now + self.realism.latency, action))

    def pace(self) -> tuple[Array, float]:
        """The fastest that each joint, and the base's rim, is to move by the commands in hand."""
        rate, drives = self._rate * (self._moving > 0), [self._drive] * (self._driving > 0)
        for _, action in self._waiting:
            if isinstance(action, Move):
                asked = (self._target(action) - self.setpoints) / action.seconds
                rate = np.where(abs(asked) > abs(rate), asked, rate)
            else:
                drives.append(action)
        radius = self.rig.base.radius if self.rig.base else 0
        return rate, max((abs(d.speed) + radius * abs(d.turn) for d in drives), default=0)

    def advance(self, now: float, seconds: float, felt: float) -> bool:
        """Run for one period of the control loop, and return whether anything was driven."""
        while self._waiting and self._waiting[0][0] < now + seconds / 2:
            _, action = self._waiting.popleft()
            if isinstance(action, Move):
                self._rate = (self._target(action) - self.setpoints) / action.seconds
                self._force, self._moving = action.force, action.seconds
            elif self.rig.base:
                self._drive, self._driving = action, action.seconds
        if self._moving > 0 and felt >= self._force:  # what is on its way knew nothing of this
            self._moving, self._waiting = (
                0.0,
                deque(w for w in self._waiting if not _stops(w[1], felt)),
            )
        moving, driving = min(self._moving, seconds), min(self._driving, seconds)
        self._moving, self._driving = self._moving - moving, self._driving - driving
        moves, drives = moving > 1e-9, driving > 1e-9
        if moves:
            self._turn_to(self.setpoints + moving * self._rate)
        if drives:
            (x, y, z, heading), way = self.place, driving * self._drive.speed
            heading += driving * self._drive.turn
            self.place = x + way * math.cos(heading), y + way * math.sin(heading), z, heading
        return moves or drives

    def _turn_to(self, setpoints: Array) -> None:
        self.setpoints, held = setpoints, setpoints + self._error
        self.q = np.minimum(np.maximum(self.q, held - self._play), held + self._play)

    def _target(self, move: Move) -> Array:
        return self.rig.ordered(self.rig.named(self.setpoints) | move.positions)


def _stops(action: Move | Drive, felt: float) -> bool:
    return isinstance(action, Move) and felt >= action.force
