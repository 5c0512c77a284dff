"""A sensor module that sees only what is near."""

import logging
from dataclasses import replace

import numpy as np

from monty_ros.readings import CameraReading
from monty_ros.senses.vision import VisionSensorModule

log = logging.getLogger("monty_ros.tabletop")


class NearEye(VisionSensorModule):
    def __init__(self, max_range: float = 1.0) -> None:
        super().__init__()
        if max_range <= 0:
            raise ValueError("max_range is in metres, and above 0.")
        self.max_range = max_range

    def prepare(self, reading: CameraReading) -> CameraReading:
        far = reading.depth > self.max_range
        log.debug("%d pixels are beyond %g m", far.sum(), self.max_range)
        return replace(reading, depth=np.where(far, 0, reading.depth))  # 0 is no reading
