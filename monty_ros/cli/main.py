"""`monty`. A command imports what it needs when it is run, so that help comes at once."""

import io
import sys
from typing import Annotated

from typer import Context, Option, Typer

from monty_ros.cli import (
    bench,
    bench_arms,
    bench_lifelong,
    bench_rgbd,
    bench_speed,
    components,
    devices,
    launch,
    learn,
    memory,
    project,
    recordings,
    robot,
    view,
)
from monty_ros.cli.interrupts import interruptible
from monty_ros.cli.options import Inputs, Json, Model, Profile, Set, Units
from monty_ros.cli.output import note, say, say_result, working
from monty_ros.components.threads import limit_threads
from monty_ros.errors import MontyError

app = Typer(
    help="A robot that learns objects by looking, touching and listening.\n\nExample: monty demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (view, learn, robot, devices, recordings):
    app.add_typer(commands.app)
app.add_typer(memory.app, name="memory")
app.add_typer(project.app)
app.add_typer(components.app, name="components")
app.add_typer(bench.app, name="bench")
bench.app.add_typer(bench_arms.app)
bench.app.add_typer(bench_lifelong.app)
bench.app.add_typer(bench_rgbd.app)
bench.app.add_typer(bench_speed.app)
app.command()(launch.launch)
bench.app.command("ros")(launch.bench_ros)


@app.callback()
def begin(context: Context, set_: Set = None, profile: Profile = None) -> None:
    if "--help" not in sys.argv:  # which needs no settings, and must work when they are wrong
        from monty_ros.components.logs import logging_to

        context.with_resource(logging_to("monty", note))
        context.default_map = project.device_defaults()


def main() -> None:
    limit_threads()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that a terminal cannot show is no fault
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with interruptible():
            app(prog_name="monty")
    except KeyboardInterrupt:
        sys.exit(130)
    except (MontyError, OSError) as error:
        note(f"monty: {error}")
        sys.exit(2)


@app.command()
def recognize(
    inputs: Inputs,
    model: Model = None,
    masks: Annotated[bool, Option("--masks", help="Use a BOP scene's mask_visib/.")] = False,
    units: Units = None,
    topics: recordings.Topics = None,
    as_json: Json = False,
) -> None:
    """Name and locate objects. It only reads the memory.

    Example: monty recognize scenes/000050 --model kitchen.monty --json
    """
    from monty_ros import files

    with working() as progress:
        for result in files.recognize(inputs, model, masks, units, progress, topics or ()):
            say_result(result, as_json)


@app.command("compile")
def compile_() -> None:
    """Compile every kernel now, so that no later run waits.

    Example: monty compile
    """
    from monty_ros.precompile import compile_kernels

    with working() as progress:
        compile_kernels(progress)
    say("The kernels are ready.")
