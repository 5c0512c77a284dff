"""`monty launch`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from monty_ros.cli.bench import report
from monty_ros.cli.options import Json
from monty_ros.errors import MontyError


def launch(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[NAME:=VALUE]...", help="As for robot.launch.py.")
    ] = None,
) -> None:
    """Run the ROS 2 graph until Ctrl-C, where `ros2 launch` is not installed.

    Example: monty launch robot:=house job:="find mug"
    """
    from monty_ros.nodes.launcher import Launcher

    if bad := [word for word in arguments or () if ":=" not in word]:
        raise MontyError(f"An argument is NAME:=VALUE, such as mode:=sim, not {bad[0]!r}.")
    given = dict(word.split(":=", 1) for word in arguments or ())
    with Launcher(given) as launcher, suppress(KeyboardInterrupt):
        launcher.supervise()


def bench_ros(
    scene: Annotated[Path, Argument(metavar="BOP_SCENE")],
    model: Annotated[Path, Option(metavar="FILE", help="The memory. It is only read.")],
    seconds: Annotated[float, Option(min=1, help="How long to stream at 30 Hz.")] = 600,
    best_effort: Annotated[bool, Option("--best-effort", help="Publish unreliably.")] = False,
    as_json: Json = False,
) -> None:
    """Measure the ROS graph's latency and memory beside one process's.

    Example: monty bench ros scenes/000050 --model ycb.monty --seconds 60
    """
    from monty_ros.evaluation.ros_latency import bench_latency

    report(lambda _: bench_latency(scene, model, seconds, not best_effort), as_json)
