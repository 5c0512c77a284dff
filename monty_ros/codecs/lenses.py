"""CameraInfo, and the geometry that turns a camera's images into those of one pinhole."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from monty_ros.codecs.headers import Fields, Message
from monty_ros.cortex.jit import kernel
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import Intrinsics

# By name: the most coefficients. The last is plumb_bob, as RealSense's own recorder calls it.
MODELS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4, "Brown Conrady": 5}
OVERLAP = 1.2  # a registered pixel is drawn this much wider, so that slopes show no cracks


class Lens(NamedTuple):
    intrinsics: Intrinsics
    size: tuple[int, int]  # width and height
    model: str = ""  # empty if it does not distort
    distortion: tuple[float, ...] = ()

    @classmethod
    def of(cls, info: Message, rectified: bool = False) -> "Lens":
        """For the images as they are published: cropped, binned and perhaps rectified."""
        k, p, d = (np.array(getattr(info, n if hasattr(info, n) else n.upper())) for n in "kpd")
        rectified = rectified and p[0] > 0
        fx, fy, cx, cy = (p[[0, 5, 2, 6]] if rectified else k[[0, 4, 2, 5]]).tolist()
        if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy + d.sum())):
            raise MontyError("the camera is not calibrated: camera_info has no focal length.")
        roi, across, down = info.roi, int(info.binning_x) or 1, int(info.binning_y) or 1
        size = int(roi.width or info.width) // across, int(roi.height or info.height) // down
        cropped = Intrinsics(fx, fy, cx - roi.x_offset, cy - roi.y_offset)
        lens, model = cls(scaled(cropped, 1 / across, 1 / down), size), info.distortion_model
        if rectified or not (d.any() or model == "equidistant"):
            return lens
        if model not in MODELS or d[MODELS[model] :].any():
            raise MontyError(f"distortion is {', '.join(MODELS)}, not {model!r} with {d.tolist()}.")
        distortion = np.append(d, np.zeros(MODELS[model]))[: MODELS[model]]
        return lens._replace(model=model, distortion=tuple(distortion.tolist()))

    def undistort(self, image: Array) -> Array:
        """Depth is never blended: between two surfaces there is none."""
        height, width = image.shape[:2]
        if (width, height) != self.size:
            raise MontyError(
                f"the image is {width}x{height}, but its camera_info is for "
                f"{self.size[0]}x{self.size[1]}."
            )
        if not self.model:
            return image
        blend = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
        return cv2.remap(image, *_maps(self), blend)


def encode_lens(intrinsics: Intrinsics, shape: tuple[int, ...]) -> Fields:
    k = _matrix(intrinsics)
    return {
        "height": shape[0],
        "width": shape[1],
        "distortion_model": "plumb_bob",
        "d": [0.0] * 5,
        "k": k.ravel(),
        "r": np.eye(3).ravel(),
        "p": (k @ np.eye(3, 4)).ravel(),
    }


def scaled(intrinsics: Intrinsics, across: float, down: float) -> Intrinsics:
    fx, fy, cx, cy = intrinsics
    return Intrinsics(fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5)


def register(depth: Array, source: Intrinsics, pose: Array, target: Lens) -> Array:
    """Depth as another camera would see it. The pose carries the source's frame into that one."""
    seen = np.zeros(target.size[::-1], np.float32)
    _draw(np.ascontiguousarray(depth), tuple(source), pose, tuple(target.intrinsics), seen)
    return seen


def _matrix(intrinsics: Intrinsics) -> Array:
    fx, fy, cx, cy = intrinsics
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)


@lru_cache(maxsize=8)
def _maps(lens: Lens) -> tuple[Array, Array]:
    k, library = _matrix(lens.intrinsics), cv2.fisheye if lens.model == "equidistant" else cv2
    columns, rows = library.initUndistortRectifyMap(
        k, np.array(lens.distortion), np.eye(3), k, lens.size, cv2.CV_32FC1
    )
    return columns, rows


@kernel
def _draw(
    depth: Array, source: tuple[float, ...], pose: Array, target: tuple[float, ...], seen: Array
) -> None:
    fx, fy, cx, cy = target
    for (row, column), d in np.ndenumerate(depth):
        a, b = (column - source[2]) / source[0] * d, (row - source[3]) / source[1] * d
        z = pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * d + pose[2, 3]
        if d <= 0 or z < d / 4:
            continue
        u = cx + fx * (pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * d + pose[0, 3]) / z
        v = cy + fy * (pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * d + pose[1, 3]) / z
        half = OVERLAP / 2 * fx / source[0] * d / z
        for i in range(max(math.ceil(v - half), 0), min(math.ceil(v + half), seen.shape[0])):
            for j in range(max(math.ceil(u - half), 0), min(math.ceil(u + half), seen.shape[1])):
                if not 0 < seen[i, j] < z:
                    seen[i, j] = z
