"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="A mesh (OBJ, PLY, STL, GLB), a folder of meshes, a percept file (.npz), "
        "a WAV of knocks or, to recognise, a BOP scene folder.",
    ),
]
Model = Annotated[
    Path | None,
    Option(metavar="FILE", help="The memory. By default, memory.monty in the data directory."),
]
Units = Annotated[str | None, Option(help="Of meshes that are not in metres, such as mm.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same trial.")]
Robot = Annotated[str, Option(metavar="RIG", help="so101, house, handheld or a rig file.")]
