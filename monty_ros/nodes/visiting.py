"""The way to the visitor node, for programs that also run where there is no ROS."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from monty_ros.nodes.visitor import Visitor


def visiting(
    robot: str | Path, camera: str | None = None, namespace: str = ""
) -> "AbstractContextManager[Visitor]":
    try:
        from monty_ros.nodes.visitor import visit
    except ImportError as error:
        raise MontyError(
            f"Topics need ROS 2 ({error}). Source its setup.bash and install what package.xml "
            "lists, or run `make ros`."
        ) from error
    return visit(robot, camera, namespace)
