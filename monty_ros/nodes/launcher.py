"""Running the graph where `ros2 launch` is not installed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from importlib.util import find_spec

from monty_ros.errors import MontyError
from monty_ros.nodes.graph import Process, plan

GRACE = 30.0  # seconds that a node has to save and end


class Launcher:
    """The graph's processes, from entering until leaving."""

    def __init__(self, arguments: Mapping[str, str]) -> None:
        self.graph = plan(arguments)
        if not find_spec("rclpy"):
            raise MontyError(
                "There is no rclpy here. Source your ROS 2 installation, or run `make ros` "
                "and use .venv-ros/bin/monty."
            )
        if self.graph.rviz and not shutil.which("rviz2"):
            raise MontyError("rviz2 is not installed. Leave out rviz:=true.")
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Launcher":
        for process in filter(None, [*self.graph.nodes, self.graph.rviz]):
            self.start(process)
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.running.values():
            child.send_signal(signal.SIGINT)
        for child in self.running.values():
            try:
                child.wait(GRACE)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def start(self, process: Process) -> None:
        ours = process is not self.graph.rviz
        program = [sys.executable, "-m", "monty_ros.nodes"] if ours else [process.name]
        self.running[process.name] = subprocess.Popen(
            [*program, *process.arguments], env=os.environ | self.graph.environment
        )

    def supervise(self) -> None:
        """Bring back any node that is killed, until one ends with an error."""
        while True:
            time.sleep(1)
            for process in self.graph.nodes:
                status = self.running[process.name].poll()
                if status is not None and status > 0:
                    raise MontyError(f"The {process.name} node has failed, as it says above.")
                if status is not None and process.respawn:
                    self.start(process)
