"""Virtual servos as the motors of the twin's arm."""

import numpy as np

from monty_ros.bodies.hardware.calibration import RADIANS
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.twin.servos import Servos
from monty_ros.geometry import Array

STRAIN = 0.25  # radians by which a joint is held back from its motor, at full load


class Motors(Servos):
    """They take no commands: the registers drive them, and their encoders go back there."""

    def __init__(self, twin: Servos, bus: VirtualBus) -> None:
        rig, settings = twin.rig, twin.rig.need_servos()
        super().__init__(rig, twin.realism, np.array(twin.place[:3]))
        self._bus, by_name = bus, dict(zip(settings.ids, bus.servos, strict=True))
        self._servos = [by_name[name] for name in rig.joints]
        self._steps = RADIANS * np.array([settings.signs.get(name, 1) for name in rig.joints])
        middles = [(s["range_min"] + s["range_max"]) / 2 - s.offset for s in self._servos]
        self._zeros = (
            middles - np.array([settings.offsets.get(n, 0) for n in rig.joints]) / self._steps
        )

    def pace(self) -> tuple[Array, float]:
        return self._steps * [servo.pace for servo in self._servos], 0.0

    def advance(self, now: float, seconds: float, felt: float) -> bool:
        for servo in self._bus.servos:
            servo.turn(seconds)
        motors = self._steps * ([servo.motor for servo in self._servos] - self._zeros)
        if moved := bool((motors != self.setpoints).any()):
            self._turn_to(motors)
        return moved

    def measure(self) -> None:
        """Bring each encoder and load up to date."""
        q = self.q - self._error
        loads = np.clip((abs(self.setpoints - q) - self._play) / STRAIN, 0, 1) * 1000
        shafts = self._zeros + q / self._steps
        for servo, shaft, load in zip(self._servos, shafts.tolist(), loads.tolist(), strict=True):
            servo.shaft = shaft
            if servo["load"] != int(load):
                servo["load"] = int(load)
