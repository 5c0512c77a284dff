"""`monty run`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.interrupts import interruptible
from monty_ros.cli.options import RIG, Calibration, FingerPort, Json, Port, Set
from monty_ros.cli.output import note, say_result, working
from monty_ros.cli.view import Report, View, watching

app = Typer()

Enable = Annotated[bool, Option("--enable", help="Let real motors move.")]


@app.command()
def run(
    mode: Annotated[
        str | None,
        Option(help="sim (the default), hil (the real drivers on virtual devices) or hardware."),
    ] = None,
    robot: Annotated[str | None, RIG] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The memory. By default the twin has its own.")
    ] = None,
    job: Annotated[str | None, Option(help="explore, identify, learn NAME or find NAME.")] = None,
    port: Port = None,
    finger_port: FingerPort = None,
    calibration: Calibration = None,
    enable: Enable = False,
    seconds: Annotated[float | None, Option(help="End after this much wall time.")] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write the readings to this new MCAP file.")
    ] = None,
    view: View = False,
    report: Report = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Run the robot, and save what it learns.

    Without a job it explores until --seconds have passed, or until a key, Ctrl-C or SIGTERM. Type :
    to give it a job. Hardware with no --port is a camera alone. What no flag gives comes from
    monty.yaml and the other settings.

    Example: monty run --job "learn mug" --model desk.monty
    """
    from monty_ros import runner

    devices = runner.Devices(port, finger_port, calibration, enable)
    say = partial(say_result, as_json=as_json)
    watched = watching(view, report, linger=bool(job and not seconds))
    with suppress(KeyboardInterrupt), interruptible(), watched as watch, working():
        runner.run(job, mode, robot, model, devices, seconds, record, say, note, watch)
