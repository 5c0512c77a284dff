"""`monty_node KIND [--ros-args ...]` runs one node."""

import os
import signal
import sys
import threading
from contextlib import closing
from importlib import import_module

from monty_ros.components.threads import limit_threads
from monty_ros.errors import MontyError

KINDS = {
    "twin": "twin.TwinNode",
    "arm": "drivers.ArmNode",
    "finger": "drivers.FingerNode",
    "replay": "replay.ReplayNode",
    "recorder": "recorder.RecorderNode",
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
    try:
        run(sys.argv[1] if sys.argv[1:] else "", ending)
    except MontyError as error:
        print(f"monty_node: {error}", file=sys.stderr)
        sys.exit(2)


def run(kind: str, ending: threading.Event) -> None:
    import rclpy

    from monty_ros.components.logs import logging_to
    from monty_ros.nodes import dds
    from monty_ros.nodes.graph import LAUNCHER

    if kind not in KINDS:
        raise MontyError(f"Name a node: {', '.join(KINDS)}.")
    module, name = KINDS[kind].split(".")
    launcher = int(os.environ.get(LAUNCHER) or os.getpid())
    dds.configure()
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    try:
        node = getattr(import_module(f"monty_ros.nodes.{module}"), name)()
        with logging_to(kind), closing(node):
            while not ending.is_set() and _is_running(launcher):
                node.turn()
    finally:
        rclpy.shutdown()


def _is_running(process: int) -> bool:
    """If the launcher is killed outright, no orphan may go on moving the robot."""
    try:
        os.kill(process, 0)  # which sends nothing
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
