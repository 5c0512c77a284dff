"""Finding contact on a pad of taxels whose baselines drift."""

import math
from typing import NamedTuple

import numpy as np

from monty_ros.geometry import Array, transform, unit
from monty_ros.readings import TouchReading

LOADED, PRESSED = 3.5, 7.0  # deviations of noise: a taxel that shares a contact, one that shows it
FOLLOW = 0.5  # seconds in which a free taxel's baseline follows it
GIVE_IN = 60.0  # and a pressed one's, so that a jump in its baseline does not press for ever


class Contact(NamedTuple):
    """In the fixed frame."""

    loads: Array  # newtons, by taxel
    force: float
    location: Array
    normal: Array  # out of what was touched
    spread: float  # m²: the variance of the load over a round pad, along each way
    is_round: bool  # whether the pad curves both ways there, as a tip does and a stalk does not


def lay_out(
    radius: float, stalk_radius: float, on_tip: int, rings: Array, on_ring: int
) -> tuple[Array, Array]:
    """Positions and normals of taxels on a ball, then on rings at these distances up its stalk."""
    z = 1 - (2 * np.arange(on_tip) + 1) / on_tip  # a Fibonacci sphere
    turn = np.arange(on_tip) * math.pi * (3 - math.sqrt(5))
    tip = np.column_stack([np.cos(turn) * np.sqrt(1 - z * z), np.sin(turn) * np.sqrt(1 - z * z), z])
    turn = np.arange(len(rings) * on_ring) * math.tau / on_ring
    stalk = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    along = np.outer(np.repeat(rings, on_ring), (0, 0, -1))
    return np.vstack([radius * tip, along + stalk_radius * stalk]), np.vstack([tip, stalk])


class Pad:
    """Follows one finger, which must be touching nothing at its first reading."""

    def __init__(self) -> None:
        self._baseline: Array = np.empty(0)
        self._stamp = 0.0

    def feel(self, reading: TouchReading) -> Contact | None:
        forces = np.asarray(reading.forces, float)
        if forces.shape != self._baseline.shape or reading.stamp < self._stamp:  # another finger
            self._baseline = forces.copy()
        # A taxel that gives no number bears no load.
        self._baseline = np.where(np.isfinite(self._baseline), self._baseline, forces)
        loads = np.where(np.isfinite(forces), forces - self._baseline, 0)
        seconds, self._stamp = max(reading.stamp - self._stamp, 0), reading.stamp
        pressed = loads.max(initial=0) > PRESSED * reading.noise
        loaded = loads > LOADED * reading.noise
        follow = np.where(pressed & (loads > 0), GIVE_IN, FOLLOW)
        self._baseline += loads * -np.expm1(-seconds / follow)
        return _locate(reading, loads * loaded) if pressed else None


def _locate(reading: TouchReading, loads: Array) -> Contact:
    """The place around the most loaded taxel. A second contact elsewhere only adds its force."""
    force, offsets = float(loads.sum()), reading.positions - reading.positions[loads.argmax()]
    distances = np.linalg.norm(offsets, axis=1)
    loads = loads * (distances <= 4 * np.sort(distances)[:4].max())
    shares = loads / loads.sum()
    centre, facing = shares @ reading.positions, shares @ reading.normals
    apart, turned = reading.positions - centre, reading.normals - facing
    turning = turned.T @ (shares[:, None] * turned)
    # The centre of the load lies under a curved pad, by as much as its normals disagree.
    radius = np.sum(shares[:, None] * apart * turned) / max(np.trace(turning), 1e-9)
    location = centre + radius * (1 - math.hypot(*facing)) * unit(facing)
    # A stalk's normals lie in one plane, and a tip's lean out of any by as much as they lean in it.
    less, more, _ = np.linalg.eigvalsh(reading.normals.T @ (shares[:, None] * reading.normals))
    is_round = bool(less > 0.5 * more + 1e-6 and radius > 0)
    return Contact(
        loads,
        force,
        transform(reading.pose, location),
        -reading.pose[:3, :3] @ unit(facing),
        spread=float(radius**2 / _sharpness(reading.normals, shares)) if is_round else math.nan,
        is_round=is_round,
    )


def _sharpness(normals: Array, shares: Array) -> float:
    """Of the bell curve on a sphere that fits the loads: 1 / its variance, in radians.

    A fit, unlike the loads' own variance, depends neither on where the contact falls between
    taxels nor on the tails that are lost in noise.
    """
    normals, shares = normals[shares > 0], shares[shares > 0]
    rows = np.column_stack([normals, np.ones(len(shares))]) * shares[:, None]
    slope = np.linalg.lstsq(rows, shares * np.log(shares), rcond=None)[0][:3]
    return max(math.hypot(*slope), 1.0)
