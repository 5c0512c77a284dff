"""How far the twin's sensors and motors fall short of the ideal."""

import math
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Realism:
    """Zero turns a fault off."""

    depth_noise: float = 0.001  # metres in each pixel up to 0.5 m; then it grows as range squared
    holes: float = 0.005  # the share of pixels lost at random
    edge_holes: float = 0.5  # the share lost at a jump in depth
    grazing_holes: float = 1.0  # the share lost on a surface seen edge on
    min_range: float = 0.15  # metres
    light_change: float = 1.0  # scales how the light's direction, strength and tint vary
    colour_noise: float = 0.01  # of full scale
    dark: bool = False  # cameras give neither colour nor depth
    backlash: float = math.radians(1)  # of each turning joint, from one side to the other
    encoder_step: float = math.tau / 4096  # radians
    zero_error: float = 0.0  # radians by which each joint's calibration is off, either way
    latency: float = 0.03  # seconds before a command takes effect
    taxel_noise: float = 5e-5  # newtons
    taxel_drift: float = 5e-6  # newtons a tick


IDEAL = Realism(**dict.fromkeys((field.name for field in fields(Realism)), False))
