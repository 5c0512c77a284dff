"""What `monty doctor` does. It only reads: no motor moves, and no setting changes."""

from collections.abc import Iterator
from pathlib import Path

from monty_ros.doctor import devices
from monty_ros.doctor.findings import Finding
from monty_ros.doctor.graph import check_graph
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig

__all__ = ["Finding", "examine"]


def examine(
    robot: str | Path = "so101",
    port: str | Path | None = None,
    finger_port: str | Path | None = None,
    calibration: str | Path | None = None,
    camera: str | None = None,
    namespace: str = "",
) -> Iterator[Finding]:
    """Findings, as they are made. Naming a `camera` or a `namespace` says that a graph should run.

    Drivers that are running hold their devices, so then only ports that are named are tried.
    """
    rig, expected = Rig.load(robot), bool(camera or namespace)
    graph, unchecked = [], "No driver is publishing."
    try:
        if rig.camera or not port:  # with the arm on a port, only a camera is on topics
            graph = [*check_graph("handheld" if port else robot, camera, namespace, expected)]
    except MontyError as error:
        if expected:
            raise
        unchecked = str(error)
    named = bool(port or finger_port)
    if not (graph or named) and (rig.servos or rig.finger):
        port, finger_port = yield from devices.search(rig)
    if port:
        yield from devices.check_arm(robot, port, calibration)
    if finger_port:
        yield from devices.check_fingertip(robot, finger_port)
    yield from devices.check_mount(robot)
    if rig.camera and not graph:
        yield from devices.check_camera(rig.camera)
    if rig.microphone and (port or not graph):
        yield from devices.check_microphone()
    yield from graph or [Finding("skipped", "topics", f"Not checked, nor is TF. {unchecked}")]
