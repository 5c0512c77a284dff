"""One frame of a recording, cut into pieces, and which of them are the object being shown."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.parts import Parts
from monty_ros.geometry import Array, transform
from monty_ros.readings import CameraReading, Intrinsics
from monty_ros.senses.vision import VisionSensorModule

LEAST = 60  # percepts that make a view of an object
BORDER = 0.04  # of the picture's width, within which a surface runs out of it
MOSTLY = 0.75
KNOWN = 0.25  # the share of a part that must have been seen before
GAP = 0.012  # metres of missing depth between two pieces of one object
TAKEN = 0.006  # metres around a neighbour's percept
SLEEVE = 0.13  # the difference in colour within which a surface is more of the arm
SHADE = 0.12  # what lightness counts for in that, as an arm is shaded
SKIN_HUE, SKIN_SATURATION = 0.35, (0.2, 0.5)  # of light and dark skin alike; the hue is radians
SKIN = 0.08  # off that line


class Bounds(NamedTuple):
    """A box in the first picture. What lies outside it, at any depth, is not the object."""

    low: Array  # x and y over z, in the first optical frame
    high: Array
    neighbours: KDTree | None = None  # locations of other things that reach into it

    @classmethod
    def of_pixels(cls, low: Array, high: Array, lens: Intrinsics) -> "Bounds":
        return cls((low - lens[2:]) / lens[:2], (high - lens[2:]) / lens[:2])

    def holds(self, location: Array, play: float = 0.0) -> Array:
        xy, z = location[:, :2], location[:, 2:]
        inside = ((xy > self.low * z - play) & (xy < self.high * z + play)).all(1)
        if self.neighbours is not None:
            apart = self.neighbours.query(location[inside], distance_upper_bound=TAKEN)[0]
            inside[inside] = np.isinf(apart)
        return inside


class Sight:
    """Everything is in the optical frame. A set of percepts is a mask over the lattice."""

    def __init__(self, reading: CameraReading) -> None:
        self.lens = reading.intrinsics
        self.lattice = Lattice(VisionSensorModule().lattice(replace(reading, pose=np.eye(4))))
        self.location = self.lattice.surface["location"].astype(float)
        self.size = np.array(reading.depth.shape[::-1])
        self.pixels = self.location[:, :2] / self.location[:, 2:] * self.lens[:2] + self.lens[2:]
        self._cuts = Parts(self.lattice)
        self.masked = reading.masks is not None
        if reading.masks is None:
            self.parts = self._cuts.convex(np.ones(len(self.lattice), bool))
            self.surfaces = self._cuts.segments(self.parts >= 0)
        else:
            x, y = np.round(self.pixels).astype(int).clip(0, self.size - 1).T
            self.parts = self.surfaces = np.full(len(x), -1)
            for number, mask in enumerate(reading.masks):
                self.parts[mask[y, x]] = number

    @property
    def at_border(self) -> Array:
        return np.minimum(self.pixels, self.size - self.pixels).min(1) < BORDER * self.size[0]

    def share(self, chosen: Array) -> Array:
        """For each percept, the share of its part that is chosen. 0 if it is of no part."""
        totals = np.bincount(self.parts + 1, chosen) / np.maximum(np.bincount(self.parts + 1), 1)
        return totals[self.parts + 1] * (self.parts >= 0)

    def joined(self, seeds: Array, free: Array) -> Array:
        """The free percepts that are on one surface with some seeds."""
        labels = self._cuts.segments(free)
        return np.isin(labels, labels[seeds & free])

    def bridged(self, seeds: Array, free: Array) -> Array:
        """Those too that only a gap parts from them, as at the rim of a cup."""
        own = self.joined(seeds, free)
        if own.any() and (loose := free & ~own).any():
            tree = KDTree(self.location[own], balanced_tree=False)
            loose[loose] = tree.query(self.location[loose], distance_upper_bound=GAP)[0] < GAP
            own = self.joined(own | loose, free)
        return own

    def holder(self, core: Array, beyond: Array) -> Array:
        """A hand, or whatever else reaches the `core` from `beyond` and is of another colour.

        It has the colour that it has out there, as a glove or a sleeve does, or that of skin.
        """
        whole = self.bridged(core, self.parts >= 0)
        alike = np.zeros_like(core)
        if self.masked or np.count_nonzero(arm := whole & beyond) < LEAST / 4:
            return alike
        colour = self.lattice.surface["colour"] * (1, 1, SHADE)
        sleeve = np.linalg.norm(colour - np.median(colour[arm], 0), axis=1) < SLEEVE
        tint = (colour[:, 0] + 1j * colour[:, 1]) * np.exp(-1j * SKIN_HUE)
        skin = np.abs(tint - tint.real.clip(*SKIN_SATURATION)) < SKIN
        for coloured in sleeve, skin:
            if coloured[core].mean() < MOSTLY:
                alike |= coloured & whole
        # Fingers that come round from behind are parts of their own.
        hand = self.joined(arm, alike) | (self.share(alike) > MOSTLY)
        links = self._cuts.links
        for _ in range(3):  # colour is a little out of register with depth
            hand |= (hand[links] & (links >= 0)).any(1)
        return hand

    def grown(self, seeds: Array, inside: Array) -> Array:
        """The object that some seeds are on, as far as it lies inside its bounds."""
        if self.masked:
            votes = np.bincount(self.parts[seeds] + 1, minlength=2)[1:]
            return (self.parts == votes.argmax()) & votes.any()
        rest = ~self.holder(seeds & inside, ~inside)
        # A part that runs out of the bounds is a neighbour, unless much of it is known to be ours.
        known = self.share(seeds & rest) > KNOWN * self.share(rest)
        within = self.share(inside & rest) > MOSTLY * self.share(rest)
        return self.bridged(known, rest & inside & (known | within))

    def follow(self, known: KDTree, bounds: Bounds, pose: Array, play: float) -> Array:
        """The object, if `pose` carries this frame to within `play` of the first."""
        location = transform(pose, self.location)
        inside = bounds.holds(location, play)
        seeds = inside.copy()
        seeds[inside] = np.isfinite(
            known.query(location[inside], eps=0.5, distance_upper_bound=0.006 + play)[0]
        )
        return self.grown(seeds, inside)
