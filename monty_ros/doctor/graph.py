"""Checks of the topics and the TF tree that a robot's ROS drivers give."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from monty_ros.codecs.cameras import PRESETS
from monty_ros.doctor.findings import Finding
from monty_ros.nodes.visiting import visiting

if TYPE_CHECKING:
    from monty_ros.nodes.visitor import Visitor

DISCOVERY, PATIENCE = 2.0, 6.0  # seconds: to find that no graph runs, and to hear all of one
ENOUGH = 5  # messages, to tell a topic's rate
SLOWEST = {"joint_states": 10.0, "taxels": 10.0}  # Hz: a tick needs one of each
OPTIONAL = "taxels", "audio"


def check_graph(
    robot: str | Path, camera: str | None, namespace: str, expected: bool
) -> Iterator[Finding]:
    """Nothing, if no driver is publishing and none is `expected`."""
    with visiting(robot, camera, namespace) as visitor:
        start = time.monotonic()
        while (seconds := time.monotonic() - start) < PATIENCE:
            troubles, offered = visitor.place(), visitor.offered()
            if not (expected or offered.keys() & visitor.arrivals or _presets(offered)):
                if seconds > DISCOVERY:
                    return
            elif visitor.placed >= troubles.keys() and all(
                len(arrivals) >= ENOUGH for arrivals in visitor.arrivals.values()
            ):
                break
        yield from (_topic(*each, offered) for each in visitor.arrivals.items())
        yield from _placing(visitor, troubles)


def _presets(offered: dict[str, list[str]]) -> list[str]:
    """The cameras whose depth is being published."""
    return [name for name, topics in PRESETS.items() if f"/{topics.depth.lstrip('/')}" in offered]


def _topic(name: str, arrivals: list[float], offered: dict[str, list[str]]) -> Finding:
    leaf = name.rsplit("/", 1)[1]
    if len(arrivals) > 1:
        rate = (len(arrivals) - 1) / max(arrivals[-1] - arrivals[0], 1e-3)
        if rate < 0.8 * SLOWEST.get(leaf, 0):
            cure = f"Raise its driver's rate to {SLOWEST[leaf]:.0f} Hz or more."
            return Finding("warning", "topic", f"{name} comes at {rate:.1f} Hz. {cure}")
        return Finding("ok", "topic", f"{name} comes at {rate:.0f} Hz.")
    if name in offered:
        cure = f"See its driver's log, and that its type is the usual one: {offered[name][-1]}."
        message = f"{name} is offered, but nothing comes. {cure}"
    elif leaf.startswith(("image", "depth", "camera")) and (others := _presets(offered)):
        message = f"Nothing publishes {name}. For the camera that runs, use --camera {others[0]}."
    else:
        cure = "Start its driver, on this host and with this ROS_DOMAIN_ID, or remap its topic."
        cure += " To check a serial arm, name its --port." * (leaf == "joint_states")
        message = f"Nothing publishes {name}. {cure}"
    return Finding("warning" if leaf in OPTIONAL else "fault", "topic", message)


def _placing(visitor: "Visitor", troubles: dict[str, str]) -> Iterator[Finding]:
    for what, why in visitor.refused.items():
        yield Finding("fault", "topic", f"{what} cannot be used: {why}")
    for sensor, trouble in troubles.items():
        if sensor in visitor.placed:
            frame = visitor.fixed_frame or "the root of its tree"
            yield Finding("ok", "tf", f"The {sensor} can be placed in {frame}.")
        elif trouble:
            cure = " Publish it, as robot_state_publisher does, stamped by the sensor's clock."
            cure *= "transform" in trouble and "Publish" not in trouble
            yield Finding("fault", "tf", f"The {sensor} cannot be placed: {trouble}{cure}")
