"""Readings: raw data from one sensor, with its stamp and the sensor's measured pose."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monty_ros.errors import MontyError
from monty_ros.geometry import Array


class Intrinsics(NamedTuple):
    """An undistorted pinhole camera, in pixels. The first pixel's centre is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    sensor: str  # which sensor of the body, such as "camera"
    stamp: float = 0.0  # seconds on the body's clock
    pose: Array = field(default_factory=lambda: np.eye(4))  # carries the sensor into frame_id
    frame_id: str = "world"


@dataclass(frozen=True, kw_only=True, eq=False)
class CameraReading(Reading):
    """An RGB-D frame. Its pose is that of the optical frame: z forward, x right, y down."""

    depth: Array  # (H, W) float32, metres along z; 0 is no reading
    rgb: Array | None  # (H, W, 3) uint8, registered to depth
    intrinsics: Intrinsics
    masks: tuple[Array, ...] | None = None  # (H, W) bool, one an object, where the user has them
    sensor: str = "camera"

    def check(self) -> None:
        """Refuse a frame that would be misread, such as one with depth in whole millimetres."""
        depth, rgb, (fx, fy, *_) = np.asarray(self.depth), self.rgb, self.intrinsics
        turn = np.asarray(self.pose)[..., :3, :3]
        needs = {
            "depth as (H, W) floats, in metres": depth.ndim == 2
            and depth.size > 0
            and depth.dtype.kind == "f",
            "rgb as (H, W, 3) uint8, the size of its depth, or None": rgb is None
            or (rgb.dtype == np.uint8 and rgb.shape in ((*depth.shape, 3), (*depth.shape, 4))),
            "masks the size of its depth": all(m.shape == depth.shape for m in self.masks or ()),
            "finite intrinsics, with fx and fy above 0": np.isfinite(self.intrinsics).all()
            and min(fx, fy) > 0,
            "a rigid 4x4 pose": np.shape(self.pose) == (4, 4)
            and np.isfinite(self.pose).all()
            and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3),
        }
        for need, met in needs.items():
            if not met:
                raise MontyError(f"A camera reading needs {need}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class SoundReading(Reading):
    """A stretch of sound. Its stamp is that of the first sample."""

    samples: Array  # (N,) float32, mono; full scale is 1
    rate: int  # samples a second
    sensor: str = "microphone"


@dataclass(frozen=True, kw_only=True, eq=False)
class JointReading(Reading):
    """The state of a robot. Its pose is that of the URDF's root link, which is on the floor."""

    positions: dict[str, float]  # radians or metres, by joint, as the encoders measure them
    setpoints: dict[str, float] | None = None  # what the servos are holding, if they say
    sensor: str = "joints"


@dataclass(frozen=True, kw_only=True, eq=False)
class TouchReading(Reading):
    """The taxels of a finger, in the finger's frame."""

    positions: Array  # (N, 3) metres
    normals: Array  # (N, 3) unit, out of the pad
    forces: Array  # (N,) newtons, on top of a baseline that drifts
    noise: float  # newtons: the deviation of one taxel at rest
    blur: float | None = None  # metres by which the pad spreads a hard point's load, if calibrated
    sensor: str = "finger"
