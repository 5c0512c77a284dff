"""A simulated fingertip: a ball and its stalk, covered in taxels."""

import math

import numpy as np

from monty_ros.actions import TICK
from monty_ros.bodies.twin.realism import Realism
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import FingerMount
from monty_ros.readings import TouchReading
from monty_ros.senses.taxels import lay_out

TIP_TAXELS, RING_TAXELS = 128, 6
BLUR = 0.0012  # metres by which the skin spreads a point's load
RING_SPACING = 0.0025  # metres along the stalk
WARM = 0.025  # newtons up to which a baseline rises. It wanders for ever
LEAST_NOISE = 1e-6  # newtons: the converter's last bit

Load = tuple[Array, float, float]  # where in the world, newtons, and metres sunk into the object


class Fingertip:
    def __init__(
        self,
        finger: FingerMount,
        realism: Realism,
        rng: np.random.Generator,
        layout: tuple[Array, Array] | None = None,
    ) -> None:
        self.radius, self.realism, self.rng = finger.radius, realism, rng
        rings = np.arange(finger.radius + RING_SPACING, finger.length, RING_SPACING)
        self.positions, self.normals = layout or lay_out(
            finger.radius, finger.stalk_radius, TIP_TAXELS, rings, RING_TAXELS
        )
        self._baseline = rng.uniform(0, 0.02, len(self.normals))

    def forces(self, loads: list[Load], true: Array, seconds: float = TICK) -> Array:
        """Newtons by taxel, with the finger at a pose, some seconds after the last call."""
        noise, drift = self.rng.standard_normal((2, len(self.normals)))
        ticks, warming = seconds / TICK, self._baseline < WARM
        self._baseline += self.realism.taxel_drift * (drift * math.sqrt(ticks) + warming * ticks)
        forces = self._baseline + self.realism.taxel_noise * noise
        for location, force, sunk in loads:
            apart = np.sum((self.positions - transform(invert(true), location)) ** 2, axis=1)
            # A ball that sinks in touches over a disc of radius sqrt(r * sunk), as Hertz found.
            shares = np.exp((apart.min() - apart) / (2 * (BLUR**2 + self.radius * sunk / 4)))
            forces += force * shares / shares.sum()
        return forces

    def read(self, loads: list[Load], true: Array, measured: Array, stamp: float) -> TouchReading:
        """`true` is the finger's pose, and `measured` what its encoders make of that."""
        return TouchReading(
            stamp=stamp,
            pose=measured,
            positions=self.positions,
            normals=self.normals,
            forces=self.forces(loads, true),
            noise=max(self.realism.taxel_noise, 2 * self.realism.taxel_drift, LEAST_NOISE),
            blur=BLUR,
        )
