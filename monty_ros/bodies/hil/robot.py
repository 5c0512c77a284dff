"""The hardware body on virtual devices. It opens only pseudo-terminals that it has made."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Protocol

from monty_ros.bodies.hardware.arm import SerialArm
from monty_ros.bodies.hardware.body import Hardware
from monty_ros.bodies.hardware.control import PERIOD, Controller
from monty_ros.bodies.hardware.fingertip import Fingertip
from monty_ros.bodies.hil.board import Board
from monty_ros.bodies.hil.bus import VirtualBus
from monty_ros.bodies.hil.motors import Motors
from monty_ros.bodies.twin.handheld import Handheld
from monty_ros.bodies.twin.robot import Robot
from monty_ros.bodies.twin.world import STEP
from monty_ros.geometry import Array
from monty_ros.readings import CameraReading, SoundReading

PATIENCE = 5.0  # seconds for a reply: the twin's time stands still while a busy host makes one


class Embodied(Protocol):
    body: Any

    def attach(self, body: Any, /) -> object: ...


@contextmanager
def in_the_loop(ai: Embodied) -> Iterator["Loop"]:
    """Put the real drivers between an AI and its body in the twin, and enable them."""
    with ExitStack() as devices:
        loop = Loop(ai.body, devices)
        ai.attach(loop.body)
        yield loop


class Loop:
    """The control loop and the firmware keep the twin's time, so load changes no result."""

    body: Hardware

    def __init__(self, twin: Robot | Handheld, devices: ExitStack) -> None:
        self.twin, self.world, rig = twin, twin.camera.world, twin.rig
        self.now = self._cycled = self.world.time
        self.board: Board | None = None
        if isinstance(twin, Handheld):
            self.body = Hardware(rig, self.tick, camera=_Eye(twin))
            return
        self.servos = VirtualBus.of(rig)
        twin.servos = self._motors = Motors(twin.servos, self.servos)
        port = devices.enter_context(self.servos.terminal())
        arm = devices.enter_context(SerialArm.open(port, rig, PATIENCE))
        arm.use(self.servos.calibration(rig), arm.describe(), "of the twin")
        finger = None
        if rig.finger:
            camera = twin.camera
            board = Board(rig.finger, camera.realism, camera.rng, lambda: twin.tap(self.now))
            self.board = devices.enter_context(board)
            finger = Fingertip(
                board.port, rig.finger, board.calibration, board.clock, board.advance
            )
            devices.enter_context(finger)
        self.controller = Controller(arm, finger, lambda: self.now, twin.servos.base, "world")
        eye, ear = _Eye(twin) if rig.camera else None, _Ear(twin) if rig.microphone else None
        self.body = Hardware(rig, self.tick, self.controller, eye, ear)
        twin.watchers.append(lambda: self._step(twin))
        devices.callback(self.body.stop)
        self.body.enable()

    def tick(self) -> None:
        self.twin.perform([])
        self.now = self.world.time

    def _step(self, twin: Robot) -> None:
        self.now += STEP
        if self.now < self._cycled + PERIOD - STEP / 2:
            return
        self._cycled += PERIOD
        if self.board:
            self.board.press(twin.loads(twin.presses), _true_pose(twin, ":finger"))
            self.board.advance(PERIOD)
        self._motors.measure()
        self.controller.cycle()
        if self._motors.pace()[0].any():
            twin.survey()


class _Eye:
    def __init__(self, twin: Robot | Handheld) -> None:
        self.twin = twin

    def read(self, pose: Array, frame_id: str, wait: float) -> CameraReading:
        twin = self.twin
        true = twin.pose if isinstance(twin, Handheld) else _true_pose(twin, ":camera")
        return replace(twin.camera.read(true, pose), frame_id=frame_id)


class _Ear:
    def __init__(self, twin: Robot) -> None:
        self.twin = twin

    def read(self) -> SoundReading | None:
        return next((r for r in self.twin.read() if isinstance(r, SoundReading)), None)


def _true_pose(twin: Robot, sensor: str) -> Array:
    return twin.servos.base @ twin.rig.pose(sensor, twin.servos.q)
