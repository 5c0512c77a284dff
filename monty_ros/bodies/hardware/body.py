"""The hardware as a body. In `hil` its devices are virtual, and nothing else differs."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Protocol

import numpy as np

from monty_ros.actions import Action, Look, Move, Tap
from monty_ros.bodies.hardware.control import Controller
from monty_ros.errors import MontyError
from monty_ros.geometry import Array
from monty_ros.motor.rig import CameraMount, Rig
from monty_ros.readings import CameraReading, JointReading, Reading, SoundReading

FRAME_PATIENCE = 0.5  # seconds
UNMEASURED = (
    "The arm may not move, as where its camera sits is only the rig's guess. "
    "Run `monty calibrate hand-eye`."
)


class Stopped(MontyError):
    """The arm has stopped by itself, and holds until it is enabled again."""


class Camera(Protocol):
    def read(self, pose: Array, frame_id: str, wait: float) -> CameraReading | None: ...


class Microphone(Protocol):
    def read(self) -> SoundReading | None: ...


class Hardware:
    """Any device may be absent. `wait` returns when a tick has passed."""

    def __init__(
        self,
        rig: Rig,
        wait: Callable[[], object],
        controller: Controller | None = None,
        camera: Camera | None = None,
        microphone: Microphone | None = None,
    ) -> None:
        self.rig = controller.rig if controller else _fixed(rig)
        self.controller, self.camera, self.microphone = controller, camera, microphone
        self.enabled = False
        self._wait, self._looking = wait, False
        self._readings: list[Reading] | None = None

    def enable(self) -> None:
        if not self.controller:
            raise MontyError("There is no arm to enable. Give its --port.")
        self.controller.enable()
        self.enabled, self._readings = True, None

    def check_camera(self) -> None:
        """A camera that is not where the rig says would show things as free space."""
        if self.controller and self.rig.camera and not self.rig.camera.measured:
            raise MontyError(UNMEASURED)

    def as_camera(self) -> "Hardware":
        """The same devices as a camera that cannot be moved, which is all that they are so far."""
        if not self.camera:
            raise MontyError("This rig senses only by moving, and real motors wait for --enable.")
        still = copy(self)
        still.rig = _fixed(self.rig)
        if not (self.rig.camera and self.rig.camera.measured):  # so poses are in its own frame
            still.controller = None
        return still

    def stop(self, why: str = "It was told to stop.") -> None:
        self.enabled = False
        if self.controller:
            self.controller.stop(why)

    def read(self) -> list[Reading]:
        """This tick's readings. An arm's camera gives a frame when asked, once the arm is still."""
        if self._readings is None:
            self._readings = [*filter(None, self._sense())]
        return self._readings

    def perform(self, actions: Iterable[Action]) -> None:
        """Carry out a tick's actions, and let the tick pass. It raises once, if the arm stops."""
        self.begin(actions)
        self._wait()
        self.check()

    def begin(self, actions: Iterable[Action]) -> None:
        self._readings, self._looking = None, False
        for action in actions:
            if self.controller and isinstance(action, Move):
                self.controller.command(action)
            elif self.controller and isinstance(action, Tap):
                self.controller.tap()
            self._looking |= isinstance(action, Look)

    def check(self) -> None:
        if self.enabled and self.controller and self.controller.stopped:
            self.enabled = False
            raise Stopped(f"The arm has stopped. {self.controller.stopped}")

    def _sense(self) -> Iterable[Reading | None]:
        if not self.controller:
            if self.camera:
                yield self.camera.read(np.eye(4), "camera", FRAME_PATIENCE)
            return
        rig = self.controller.rig
        for reading in self.controller.read():
            yield reading
            wanted = (self._looking or not self.rig.urdf) and self.controller.still
            if isinstance(reading, JointReading) and self.camera and wanted:
                pose = reading.pose @ rig.pose(":camera", rig.ordered(reading.positions))
                yield self.camera.read(pose, reading.frame_id, FRAME_PATIENCE)
        if self.microphone and (sound := self.microphone.read()):
            yield replace(sound, frame_id=self.controller.frame_id)


def _fixed(rig: Rig) -> Rig:
    """Nothing can place a real camera but an arm."""
    return Rig(rig.workspace, camera=replace(rig.camera or CameraMount(), fixed=True))
