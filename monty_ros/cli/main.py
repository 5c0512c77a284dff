"""`monty`. A command imports what it needs when it is run, so that help comes at once."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.options import Inputs, Json, Model, Robot, Units
from monty_ros.cli.output import note, say, say_json, say_result, working
from monty_ros.errors import MontyError

# Our arrays are small: more threads only spin, and take CPU from the rest of a robot.
THREADS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)

app = Typer(
    help="A robot that learns objects by looking, touching and listening. Try: monty demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
memory = Typer(help="Look into a memory.\n\nExample: monty memory list", no_args_is_help=True)
app.add_typer(memory, name="memory")


def main() -> None:
    threads = os.environ.get("OMP_NUM_THREADS", "1")  # BLAS would follow the user's, so we do
    for name in THREADS:
        os.environ.setdefault(name, threads)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # end as Ctrl-C does, and save
    try:
        app(prog_name="monty")
    except MontyError as error:
        note(f"monty: {error}")
        sys.exit(2)


@app.command()
def learn(
    inputs: Inputs,
    model: Model = None,
    name: Annotated[str | None, Option(help="Learn all the inputs as this one object.")] = None,
    units: Units = None,
) -> None:
    """Add objects to a memory, creating it if need be.

    Example: monty learn mug.obj scans/ --model kitchen.monty
    """
    from monty_ros import files

    with working() as progress:
        names = files.learn(inputs, model, name, units, progress)
    say(f"Learned {', '.join(names)}. Saved to {model or files.default_memory()}.")


@app.command()
def recognize(
    inputs: Inputs,
    model: Model = None,
    masks: Annotated[bool, Option("--masks", help="Use a BOP scene's mask_visib/.")] = False,
    units: Units = None,
    as_json: Json = False,
) -> None:
    """Name and locate objects. It only reads the memory.

    Example: monty recognize scenes/000050 --model kitchen.monty --json
    """
    from monty_ros import files

    with working() as progress:
        for result in files.recognize(inputs, model, masks, units, progress):
            say_result(result, as_json)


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

    with working():
        names = runner.run(job, mode, robot, model, port, seconds, lambda r: say_result(r, as_json))
    if names:
        note(f"Learned {', '.join(names)}. Saved to {model or runner.twin_memory()}.")


@app.command("compile")
def compile_() -> None:
    """Compile every kernel now, so that no later run waits.

    Example: monty compile
    """
    from monty_ros.warmup import compile_kernels

    with working() as progress:
        compile_kernels(progress)
    say("The kernels are ready.")


@memory.command("list")
def list_(model: Model = None, as_json: Json = False) -> None:
    """List the objects in a memory.

    Example: monty memory list --model kitchen.monty --json
    """
    from monty_ros import files, store

    names = store.names(model or files.default_memory())
    if as_json:
        return say_json([{"name": name} for name in names])
    for name in names:
        say(name)
