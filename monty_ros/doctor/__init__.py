"""What `monty doctor` does. It only reads: no motor moves, and no setting changes."""

from collections.abc import Iterator
from importlib.util import find_spec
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
    graph = []
    if find_spec("rclpy"):
        graph = check_graph(robot, camera, namespace, expected)
    elif expected:
        raise MontyError("Topics need ROS 2. Source its setup.bash, or run `make ros`.")
    named = bool(port or finger_port)
    if not (graph or named) and (rig.servos or rig.finger):
        port, finger_port = yield from devices.search(rig)
    if port:
        yield from devices.check_arm(robot, port, calibration)
    if finger_port:
        yield from devices.check_fingertip(robot, finger_port)
    yield from devices.check_mount(robot)
    if graph:
        yield from graph
        return
    if rig.camera:
        yield from devices.check_camera(rig.camera)
    if rig.microphone:
        yield from devices.check_microphone()
    why = "No driver is publishing" if find_spec("rclpy") else "There is no ROS 2 here"
    yield Finding("skipped", "topics", f"{why}, so topics and TF were not checked.")
