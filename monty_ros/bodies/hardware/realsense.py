"""A RealSense camera without ROS, through pyrealsense2."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.readings import CameraReading, Intrinsics

SIZE, RATE = (640, 480), 30  # asked for first; a camera that lacks them runs at its defaults
SILENCE = 5.0  # seconds with no frame after which the camera counts as lost


def _pyrealsense() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        cure = "pip install 'monty_ros[realsense]', and sudo apt-get install libusb-1.0-0"
        raise MontyError(f"A RealSense needs pyrealsense2 ({error}): {cure}") from error
    return pyrealsense2


class RealSense:
    """Streams from now on. `source` is a serial number, or a recording to play over and over."""

    def __init__(
        self, source: str | Path | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        rs = self._rs = _pyrealsense()
        self._clock = clock
        self._live = source is None or not Path(source).suffix
        try:
            self._pipeline, self._align = rs.pipeline(), rs.align(rs.stream.color)
            if self._live and not len(rs.context().query_devices()):
                raise RuntimeError("none is plugged in")  # starting would wait 15 s to say so
            wanted = self._config(source, *SIZE)
            if not wanted.can_resolve(rs.pipeline_wrapper(self._pipeline)):
                wanted = self._config(source, 0, 0)
            profile = self._pipeline.start(wanted)
        except RuntimeError as error:
            cure = (
                "Plug it into a USB 3 port, close other programs that use it, and install "
                "librealsense's udev rules"
                if self._live
                else "Give a recording of depth and colour, made by the RealSense Viewer"
            )
            name = f"the RealSense {source}" if source else "a RealSense"
            raise MontyError(f"Cannot start {name}: {str(error).strip()}. {cure}.") from error
        device, info = profile.get_device(), rs.camera_info
        self.name, self.firmware, self.usb = (
            device.get_info(key) if device.supports(key) else "unknown"
            for key in (info.name, info.firmware_version, info.usb_type_descriptor)
        )
        self._scale = np.float32(device.first_depth_sensor().get_depth_scale())
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        self.intrinsics = Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy)
        self._maps = undistortion(lens) if any(lens.coeffs) else None
        self._seen = clock()

    def read(
        self, pose: Array | None = None, frame_id: str = "world", wait: float = 0.0
    ) -> CameraReading | None:
        """The newest frame, or None if no new one comes in `wait` seconds.

        Depth is registered to colour, and `pose` is that of the colour camera's optical frame.
        """
        try:
            came, frames = self._pipeline.try_wait_for_frames(round(1000 * wait))
            if not came and self._clock() - self._seen > SILENCE:
                raise RuntimeError(f"no frame for {SILENCE:.0f} s")
            if not (came and frames.get_depth_frame() and frames.get_color_frame()):
                return None
            self._seen, age = self._clock(), self._age(frames)
            aligned = self._align.process(frames)
        except RuntimeError as error:
            raise MontyError(f"The RealSense has stopped ({error}). Plug it in again.") from error
        depth = np.asarray(aligned.get_depth_frame().get_data()) * self._scale
        rgb = np.array(aligned.get_color_frame().get_data())
        if self._maps:  # depth is never blended: between two surfaces there is none
            depth = cv2.remap(depth, *self._maps, cv2.INTER_NEAREST)
            rgb = cv2.remap(rgb, *self._maps, cv2.INTER_LINEAR)
        return CameraReading(
            stamp=self._seen - age,
            pose=np.eye(4) if pose is None else pose,
            frame_id=frame_id,
            depth=depth,
            rgb=rgb,
            intrinsics=self.intrinsics,
        )

    def close(self) -> None:
        with suppress(RuntimeError):
            self._pipeline.stop()

    def _config(self, source: str | Path | None, width: int, height: int) -> Any:
        rs, config, rate = self._rs, self._rs.config(), RATE if width else 0
        if source is not None:
            (config.enable_device if self._live else config.enable_device_from_file)(str(source))
        config.enable_stream(rs.stream.depth, width, height, rs.format.z16, rate)
        config.enable_stream(rs.stream.color, width, height, rs.format.rgb8, rate)
        return config

    def _age(self, frames: Any) -> float:
        """Seconds since the exposure, where the camera stamps its frames by the host's clock."""
        own = frames.get_frame_timestamp_domain() == self._rs.timestamp_domain.hardware_clock
        age = time.time() - frames.get_timestamp() / 1000
        return age if self._live and not own and 0 < age < SILENCE else 0.0


def undistortion(lens: Any) -> tuple[Array, Array]:
    """The column and row at which a lens shows each pixel of its pinhole.

    librealsense has several models that OpenCV lacks, so it projects a coarse grid itself.
    """
    project, step = _pyrealsense().rs2_project_point_to_pixel, 8
    rows, columns = (range(0, side + step, step) for side in (lens.height, lens.width))
    coarse = [
        [project(lens, [(u - lens.ppx) / lens.fx, (v - lens.ppy) / lens.fy, 1]) for u in columns]
        for v in rows
    ]
    down, across = np.indices((lens.height, lens.width), np.float32) / step
    fine = cv2.remap(np.array(coarse, np.float32), across, down, cv2.INTER_LINEAR)
    return fine[..., 0].copy(), fine[..., 1].copy()
