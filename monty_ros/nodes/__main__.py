"""`monty_node KIND [--ros-args ...]` runs one node."""

import os
import signal
import sys
import threading
from importlib import import_module

from monty_ros.components.resources import CONFIG
from monty_ros.components.threads import limit_threads
from monty_ros.errors import MontyError

KINDS = {
    "twin": "twin.TwinNode",
    "vision": "vision.VisionNode",
    "touch": "touch.TouchNode",
    "sound": "sound.SoundNode",
    "motor": "motor.MotorNode",
    "learning": "learning.LearningNode",
    "voter": "voting.VoterNode",
}


def main() -> None:
    # A signal only asks: however many come, the node still stops the base and saves the memory.
    ending = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: ending.set())
    limit_threads()
    configure_dds()
    try:
        run(sys.argv[1] if sys.argv[1:] else "", ending)
    except MontyError as error:
        print(f"monty_node: {error}", file=sys.stderr)
        sys.exit(2)


def configure_dds() -> None:
    """Discovery on this host, and buffers that hold frames, unless the user has chosen."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    if not os.environ.keys() & {old, new}:
        name = old if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else new
        os.environ[name] = str(CONFIG / "ros" / "fastdds.xml")


def run(kind: str, ending: threading.Event) -> None:
    import rclpy

    if kind not in KINDS:
        raise MontyError(f"Name a node: {', '.join(KINDS)}.")
    module, name = KINDS[kind].split(".")
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    try:
        node = getattr(import_module(f"monty_ros.nodes.{module}"), name)()
        try:
            while not ending.is_set():
                node.turn()
        finally:
            node.close()
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
