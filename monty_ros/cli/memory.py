"""`monty memory`."""

from typer import Typer

from monty_ros.cli.options import Json, Model
from monty_ros.cli.output import say, say_json

app = Typer(help="Look into a memory.\n\nExample: monty memory list", no_args_is_help=True)


@app.command("list")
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
