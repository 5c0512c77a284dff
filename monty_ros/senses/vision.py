"""The vision sensor module: RGB-D frames to percepts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from monty_ros.cortex import colour
from monty_ros.cortex.lattice import WORTH, spread
from monty_ros.cortex.percepts import EmptySpace, Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, transform
from monty_ros.readings import CameraReading, Intrinsics
from monty_ros.senses.light import white_balance
from monty_ros.senses.patches import fit_patches
from monty_ros.senses.segments import FURTHEST, back_project, find_segments
from monty_ros.senses.supports import find_supports

MAX_WIDTH = 800  # pixels; a wider frame is thinned, as patches would only average it again
MAX_PATCHES = 256
MAX_LATTICE = 10_000  # percepts of a whole view
LATTICE_PITCH = 0.004  # radians between them, where there is room
PIXELS_A_PERCEPT = 32.0  # a smaller view is worth less

# What a real camera gets wrong, beyond the scatter that shows within a patch.
DEPTH_NOISE = 0.0008  # metres
RANGE_NOISE = 0.0009  # and this much more at 1 m, growing with the square of range
NORMAL_NOISE = 0.06  # radians
RANGE_TILT = 0.07  # and this much more at 1 m
EDGE_TILT = 0.3  # and at an outline, which depth cameras round off
TILT_GAIN = 1.4  # on the scatter's own tilt, as neighbouring pixels err alike
TINT_NOISE = 0.055
VIVID_NOISE = 0.09
CLIPPED_NOISE = 0.1
HUE_NOISE = 0.15
SHADE_NOISE = 0.38
FRINGE = 0.004  # metres by which an outline may be off
DARK = 16  # of 255
BEYOND = 10.0  # metres: an object on a support cannot also be under it


@dataclass(frozen=True, eq=False)
class Frame:
    """A camera reading at the resolution that the sensor module works in."""

    points: Array  # (H, W, 3), in the optical frame
    rgb: Array | None
    gains: Array  # that white-balance it
    intrinsics: Intrinsics
    rise: Array
    support: Array
    pose: Array
    num_patches: int
    _clearances: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def depth(self) -> Array:
        return cv2.extractChannel(self.points, 2)

    def clearance(self, step: int) -> Array:
        """How far the camera surely saw, at every `step`th pixel.

        Outlines are ragged, and depth is missing along them, so this is the least depth nearby.
        """
        if step not in self._clearances:
            depth = cv2.medianBlur(np.where(self.support, BEYOND, self.depth), 3)
            self._clearances[step] = cv2.erode(depth, _square(step))[::step, ::step].copy()
        return self._clearances[step]

    def lattice(self) -> Percepts:
        """Everything in view but the supports, for a `Lattice`."""
        mask = (self.depth > 0) & (self.depth < FURTHEST) & ~self.support
        fitting = math.ceil(math.sqrt(np.count_nonzero(mask) / MAX_LATTICE))
        step = max(fitting, round(LATTICE_PITCH * self.intrinsics.fx), 1)
        surface = self.sense(mask, step * np.argwhere(mask[::step, ::step]))
        count, lens = max(len(surface), 1), np.divide(self.intrinsics, step)
        worth = count * step**2 / PIXELS_A_PERCEPT
        empty = EmptySpace(self.clearance(step), lens, self.pose, count, worth)
        return Percepts(surface, empty=empty, light_noise=1.0)

    def sense(self, mask: Array, pixels: Array) -> Array:
        """A percept from the masked pixels around each (row, column)."""
        rgb = np.zeros(self.points.shape, np.uint8) if self.rgb is None else self.rgb
        patches = fit_patches(
            self.points, rgb, mask, np.ascontiguousarray(pixels), self.intrinsics.fx
        )
        depth = patches["location"][:, 2]
        colours = colour.from_rgb(np.minimum(patches["rgb"] * self.gains, 255))
        return Percepts.at(
            transform(self.pose, patches["location"]),
            patches["normal"] @ self.pose[:3, :3].T,
            colour=np.nan if self.rgb is None else colours,
            location_noise=DEPTH_NOISE + RANGE_NOISE * depth**2,
            normal_noise=np.hypot(
                NORMAL_NOISE + RANGE_TILT * depth + EDGE_TILT * (1 - patches["fill"]),
                TILT_GAIN * patches["tilt_noise"],
            ),
            colour_noise=_colour_noise(colours, patches["rgb"]),
        ).surface


@dataclass(frozen=True, eq=False)
class Segment:
    """The part of a frame that seems to be one object."""

    frame: Frame
    mask: Array

    @cached_property
    def pixels(self) -> Array:
        """(N, 2) rows and columns."""
        return np.column_stack(np.divmod(np.flatnonzero(self.mask), self.mask.shape[1]))

    @cached_property
    def points(self) -> Array:
        """Some hundreds of its locations, in the fixed frame."""
        rows, columns = self.pixels[:: 1 + len(self.pixels) // 500].T
        return transform(self.frame.pose, self.frame.points[rows, columns])

    @cached_property
    def pixel_size(self) -> float:
        """In metres, at the segment's range."""
        depth = self.frame.depth[tuple(self.pixels[:: 1 + len(self.pixels) // 50].T)]
        return float(np.median(depth)) / self.frame.intrinsics.fx

    @property
    def worth(self) -> float:
        return min(len(self.pixels) / PIXELS_A_PERCEPT, WORTH)

    def union(self, others: Sequence["Segment"]) -> "Segment":
        masks = [self.mask, *(other.mask for other in others)]
        return Segment(self.frame, np.logical_or.reduce(masks)) if others else self

    def scan(self) -> Iterator[Percepts]:
        """The patches' percepts, moved on each time, until they have drawn the view's worth."""
        count = self.frame.num_patches
        for first in range(0, math.ceil(self.worth), count):
            yield self.percepts(count, first)

    def percepts(self, count: int, first: int = 0) -> Percepts:
        """Up to `count` patches of an endless, evenly spread series."""
        surface = self.frame.sense(self.mask, spread(self.pixels, count, first))
        return Percepts(surface, empty=self.empty_space, light_noise=1.0)

    @cached_property
    def empty_space(self) -> EmptySpace:
        frame = self.frame
        step = max(round(FRINGE / self.pixel_size), 1)
        own = cv2.dilate(self.mask.view(np.uint8), _square(step))[::step, ::step] > 0
        depth = frame.clearance(step)
        depth = np.where(own, -np.maximum(depth, np.float32(1e-6)), depth)
        intrinsics = np.divide(frame.intrinsics, step)
        return EmptySpace(depth, intrinsics, frame.pose, len(self.pixels) / step**2, self.worth)


class VisionSensorModule:
    """Finds the objects in a frame, and senses each through `num_patches` small patches.

    `patch_resolution` is the fraction of the camera's resolution that it works at.
    """

    def __init__(self, num_patches: int = MAX_PATCHES, patch_resolution: float = 1.0) -> None:
        if num_patches not in range(1, MAX_PATCHES + 1):
            raise MontyError(f"num_patches must be from 1 to {MAX_PATCHES}, not {num_patches!r}.")
        if not 0 < patch_resolution <= 1:
            raise MontyError(
                f"patch_resolution must be over 0 and at most 1, not {patch_resolution}."
            )
        self.num_patches = int(num_patches)
        self.patch_resolution = patch_resolution

    def segment(self, reading: CameraReading) -> list[Segment]:
        """The objects in view: the reading's masks, or else what stands on a support."""
        frame, masks = self._frame(reading)
        if masks is None:
            masks = find_segments(frame.points, frame.rise, frame.intrinsics.fx)
        return [Segment(frame, mask) for mask in masks if mask.any()]

    def lattice(self, reading: CameraReading) -> Percepts:
        """The whole view, for a `Lattice`."""
        return self._frame(reading)[0].lattice()

    def prepare(self, reading: CameraReading) -> CameraReading:
        """For a subclass to filter each frame."""
        return reading

    def _frame(self, reading: CameraReading) -> tuple[Frame, list[Array] | None]:
        reading.check()
        reading = self.prepare(reading)
        depth, rgb, (fx, fy, cx, cy) = reading.depth, reading.rgb, reading.intrinsics
        rgb = rgb if rgb is not None and _has_colour(rgb[::8, ::8, :3]) else None
        height, width = depth.shape
        shrink = min(self.patch_resolution, MAX_WIDTH / width)
        size = max(round(width * shrink), 8), max(round(height * shrink), 8)
        sx, sy = size[0] / width, size[1] / height
        intrinsics = Intrinsics(fx * sx, fy * sy, (cx + 0.5) * sx - 0.5, (cy + 0.5) * sy - 0.5)

        def thin(image: Array) -> Array:
            return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)

        points = back_project(depth, reading.intrinsics, size)
        rise = find_supports(points)
        support, masks = rise < 1, None
        if reading.masks is not None:
            masks = [
                _trim(thin(mask.astype(np.uint8)) > 0, points, support) for mask in reading.masks
            ]
            for mask in masks:
                support = support & ~mask
        gains = np.ones(3) if rgb is None else white_balance(rgb)
        rgb = None if rgb is None else cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        frame = Frame(points, rgb, gains, intrinsics, rise, support, reading.pose, self.num_patches)
        return frame, masks


def _has_colour(rgb: Array) -> bool:
    """Neither the black of a dark room nor the grey of a mono camera is the colour of things."""
    return bool(np.mean(rgb >= DARK) >= 0.01 and (rgb != rgb[..., :1]).any())


def _square(radius: int) -> Array:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def _colour_noise(colours: Array, rgb: Array) -> Array:
    """Highlights wash out vivid colours, and a channel at full scale could be any brighter."""
    clipped = np.clip((np.maximum.reduce([*rgb.T]) - 235) / 20, 0, 1)
    tint = TINT_NOISE + VIVID_NOISE * np.hypot(colours[:, 0], colours[:, 1])
    return np.column_stack(
        np.broadcast_arrays(tint + CLIPPED_NOISE * clipped, HUE_NOISE, SHADE_NOISE)
    )


def _trim(mask: Array, points: Array, support: Array) -> Array:
    """A user's mask, less what has no depth, and less the support unless it is that flat."""
    mask = mask & (points[..., 2] > 0)
    raised = mask & ~support
    return raised if np.count_nonzero(raised) > 0.5 * np.count_nonzero(mask) else mask
