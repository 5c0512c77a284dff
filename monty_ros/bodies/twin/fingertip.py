"""A simulated fingertip: a ball and its stalk, covered in taxels."""

import math

import numpy as np

from monty_ros.bodies.twin.realism import Realism
from monty_ros.geometry import Array, invert, transform
from monty_ros.motor.rig import FingerMount
from monty_ros.readings import TouchReading

TIP_TAXELS, RING_TAXELS = 128, 6
BLUR = 0.0012  # metres by which the skin spreads a point's load
RING_SPACING = 0.0025  # metres along the stalk
LEAST_NOISE = 1e-6  # newtons: the converter's last bit

Load = tuple[Array, float, float]  # where in the world, newtons, and metres sunk into the object


class Fingertip:
    def __init__(self, finger: FingerMount, realism: Realism, rng: np.random.Generator) -> None:
        self.radius, self.realism, self.rng = finger.radius, realism, rng
        z = 1 - (2 * np.arange(TIP_TAXELS) + 1) / TIP_TAXELS  # a Fibonacci sphere
        turn = np.arange(TIP_TAXELS) * math.pi * (3 - math.sqrt(5))
        tip = np.column_stack(
            [np.cos(turn) * np.sqrt(1 - z * z), np.sin(turn) * np.sqrt(1 - z * z), z]
        )
        rings = np.arange(finger.radius + RING_SPACING, finger.length, RING_SPACING)
        turn = np.arange(len(rings) * RING_TAXELS) * math.tau / RING_TAXELS
        stalk = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
        along = np.outer(np.repeat(rings, RING_TAXELS), (0, 0, -1))
        self.normals = np.vstack([tip, stalk])
        self.positions = np.vstack([finger.radius * tip, along + finger.stalk_radius * stalk])
        self._baseline = rng.uniform(0, 0.02, len(self.normals))

    def read(self, loads: list[Load], true: Array, measured: Array, stamp: float) -> TouchReading:
        """`true` is the finger's pose, and `measured` what its encoders make of that."""
        noise, drift = self.rng.standard_normal((2, len(self.normals)))
        self._baseline += self.realism.taxel_drift * (drift + 1)  # it wanders, and warms up
        forces = self._baseline + self.realism.taxel_noise * noise
        for location, force, sunk in loads:
            apart = np.sum((self.positions - transform(invert(true), location)) ** 2, axis=1)
            # A ball that sinks in touches over a disc of radius sqrt(r * sunk), as Hertz found.
            shares = np.exp((apart.min() - apart) / (2 * (BLUR**2 + self.radius * sunk / 4)))
            forces += force * shares / shares.sum()
        return TouchReading(
            stamp=stamp,
            pose=measured,
            positions=self.positions,
            normals=self.normals,
            forces=forces,
            noise=max(self.realism.taxel_noise, 2 * self.realism.taxel_drift, LEAST_NOISE),
            blur=BLUR,
        )
