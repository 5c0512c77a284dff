"""Our arm's driver, as a component."""

from contextlib import ExitStack
from pathlib import Path

from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.motor.rig import Rig


def serial_arm(port: str | Path, rig: Rig, calibration: str | Path | None) -> SerialArm:
    """Feetech or Dynamixel servos on one bus."""
    with ExitStack() as on_failure:
        arm = on_failure.enter_context(SerialArm.open(port, rig)).load_calibration(calibration)
        on_failure.pop_all()
    return arm
