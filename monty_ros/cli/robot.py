"""`monty run`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.interrupts import interruptible
from monty_ros.cli.options import Json, Robot
from monty_ros.cli.output import note, say_result, working

app = Typer()


@app.command()
def run(
    mode: Annotated[str, Option(help="sim, hil or hardware. Only sim exists yet.")] = "sim",
    robot: Robot = "so101",
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The memory. By default, the twin's own.")
    ] = None,
    job: Annotated[str | None, Option(help="explore, identify, learn NAME or find NAME.")] = None,
    port: Annotated[str | None, Option(metavar="DEVICE", help="The arm's serial port.")] = None,
    seconds: Annotated[float | None, Option(help="End after this much wall time.")] = None,
    as_json: Json = False,
) -> None:
    """Run the robot, and save what it learns.

    Without a job it explores until --seconds have passed, or until Ctrl-C.

    Example: monty run --job "learn mug" --model desk.monty
    """
    from monty_ros import runner

    with suppress(KeyboardInterrupt), interruptible(), working():
        runner.run(
            job, mode, robot, model, port, seconds, partial(say_result, as_json=as_json), note
        )
