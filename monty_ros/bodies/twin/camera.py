"""A simulated RGB-D camera, for any body to carry."""

import math

import cv2
import numpy as np

from monty_ros.bodies.twin.realism import Realism
from monty_ros.bodies.twin.rendering import Image, rays, render
from monty_ros.bodies.twin.world import World
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, unit
from monty_ros.readings import CameraReading, Intrinsics

MAX_SIDE = 4096  # pixels
AMBIENT, DIFFUSE = 0.6, 0.45
LAMP = (-0.4, 0.3, 1.0)  # the way to the light, in the world
GRAZING = 0.2  # the cosine of incidence below which readings begin to fail
EDGE = 0.04  # a jump in depth between neighbours, as a share of the depth


class Camera:
    """`resolution` is (width, height) in pixels, and `field_of_view` is across, in degrees."""

    def __init__(
        self,
        world: World,
        realism: Realism,
        rng: np.random.Generator,
        resolution: tuple[int, int] = (320, 240),
        field_of_view: float = 60.0,
        name: str = "camera",
    ) -> None:
        if not all(2 <= side <= MAX_SIDE for side in resolution):
            raise MontyError(f"A camera has 2 to {MAX_SIDE} pixels a side, not {resolution}.")
        if not 0 < field_of_view < 180:
            raise MontyError(f"A field of view is between 0 and 180 degrees, not {field_of_view}.")
        self.world, self.realism, self.rng, self.name = world, realism, rng, name
        width, height = resolution
        focal = width / 2 / math.tan(math.radians(field_of_view) / 2)
        self.shape = height, width
        self.intrinsics = Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._sight = unit(rays(self.intrinsics, self.shape)).astype(np.float32)
        self._normals = rng.standard_normal(6 * width * height, np.float32)

    def read(self, pose: Array, measured: Array | None = None) -> CameraReading:
        """A frame from an optical frame at this pose, which its body may measure a little off."""
        skins = [] if self.realism.dark else self.world.skins()
        image = render(skins, pose, self.intrinsics, self.shape)
        return CameraReading(
            sensor=self.name,
            stamp=self.world.time,
            pose=(pose if measured is None else measured).copy(),
            depth=self._depth(image),
            rgb=self._colour(image, pose),
            intrinsics=self.intrinsics,
        )

    def _depth(self, image: Image) -> Array:
        faults, depth = self.realism, image.depth
        incidence = -np.einsum("ijk,ijk->ij", image.normal, self._sight)
        jump = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        chance = faults.grazing_holes * np.clip(2 - 2 * incidence / GRAZING, 0, 1)
        chance += faults.holes + np.float32(faults.edge_holes) * (jump > EDGE * depth)
        kept = (self.rng.random(self.shape, np.float32) >= chance) & (depth >= faults.min_range)
        noise = faults.depth_noise * np.maximum(depth / 0.5, 1) ** 2
        noisy = depth + noise * self._noise(self.shape)
        return np.asarray(np.maximum(noisy, 0) * kept, np.float32)

    def _colour(self, image: Image, pose: Array) -> Array:
        change, rng = self.realism.light_change, self.rng
        lamp = unit(rng.normal(LAMP, 0.3 * change)) @ pose[:3, :3]
        gain = np.exp(change * (rng.normal(0, 0.1) + rng.normal(0, 0.03, 3)))
        shade = AMBIENT + DIFFUSE * np.maximum(image.normal @ lamp.astype(np.float32), 0)
        rgb: Array = cv2.transform(image.albedo * cv2.merge([shade] * 3), np.diag(gain))
        rgb += self.realism.colour_noise * self._noise(rgb.shape)
        return cv2.convertScaleAbs(np.maximum(rgb, 0, out=rgb), alpha=255)

    def _noise(self, shape: tuple[int, ...]) -> Array:
        """A random stretch of deviates drawn once: to draw them anew costs more than to render."""
        size = math.prod(shape)
        return self._normals[self.rng.integers(len(self._normals) - size) :][:size].reshape(shape)
