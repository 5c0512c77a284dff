"""`monty learn`."""

from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.options import Inputs, Model, Units
from monty_ros.cli.output import say, working

app = Typer()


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
    from monty_ros.teaching import lessons

    with working() as progress:
        names = lessons.learn(inputs, model, name, units, progress)
    say(f"Learned {', '.join(names)}. Saved to {model or files.default_memory()}.")
