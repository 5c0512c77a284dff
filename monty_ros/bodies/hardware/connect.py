"""Finding the real devices of a rig, and running them in real time."""

import errno
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from monty_ros.actions import TICK
from monty_ros.bodies.hardware import saved
from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.body import Hardware
from monty_ros.bodies.hardware.control import Controller
from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hardware.microphone import Microphone
from monty_ros.bodies.hardware.ports import CURES
from monty_ros.bodies.hardware.realsense import RealSense
from monty_ros.components.container import open_arm
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig

Device = str | Path | None


def check_port(port: str | Path) -> None:
    """Before anything slow is done. Opening it would restart a fingertip."""
    if not Path(port).exists():
        raise MontyError(CURES[errno.ENOENT].format(port=port))


def fitted(robot: str | Path, fingertip: bool) -> Rig:
    """A real rig as it was calibrated. With no fingertip there is nothing to touch or tap with."""
    rig = saved.rig(robot)
    if rig.camera and saved.file(robot, "hand-eye").exists():
        rig = replace(rig, camera=replace(rig.camera, measured=True))
    return rig if fingertip else replace(rig, finger=None, microphone=None)


@contextmanager
def connect(
    robot: str | Path,
    port: Device = None,
    finger_port: Device = None,
    calibration: Device = None,
    camera: bool = True,
    microphone: bool = True,
    note: Callable[[str], object] = print,
) -> Iterator[Hardware]:
    """The body, not yet enabled. Leaving stops the arm, which goes on holding itself up."""
    rig = fitted(robot, bool(finger_port))
    if rig.urdf and not port:
        rig.need_servos()
        raise MontyError(
            f"The rig {robot} has an arm. Give its --port, which `monty doctor` finds."
        )
    if finger_port and not rig.finger:
        raise MontyError(f"The rig {robot} has no finger. Leave out the finger's port.")
    if not port and calibration:
        raise MontyError("A calibration is an arm's. Give its --port too.")
    with ExitStack() as devices:
        controller = ear = None
        if port:
            arm = devices.enter_context(open_arm(port, rig, calibration or saved.joints(robot)))
            if rig.camera and isinstance(arm, SerialArm) and saved.is_stale(robot, arm.calibration):
                raise MontyError(saved.STALE)
            finger = None
            if finger_port:
                finger = Fingertip(finger_port, rig.finger, saved.taxels(robot))
                devices.enter_context(finger)
            controller = Controller(arm, finger)
            devices.enter_context(controller.running())
        eye = devices.enter_context(closing(RealSense())) if camera and rig.camera else None
        if controller and microphone and rig.microphone:
            try:
                ear = devices.enter_context(closing(Microphone()))
            except MontyError as error:
                note(f"It will not tap or listen. {error}")
                controller.rig = replace(controller.rig, microphone=None)
        yield Hardware(rig, Metronome().wait, controller, eye, ear)


class Metronome:
    """Ticks follow each other with no gap, unless the AI thinks for much of one."""

    def __init__(self) -> None:
        self._last = 0.0

    def wait(self) -> None:
        now = time.monotonic()
        self._last = self._last + TICK if now - self._last < 0.2 * TICK else now + TICK
        time.sleep(max(self._last - now, 0))
