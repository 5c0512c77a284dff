"""`monty bench teach`, `halves` and `ppf`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from monty_ros.cli.bench import Meshes, Only, report
from monty_ros.cli.options import Json, Seed
from monty_ros.errors import MontyError

app = Typer()


@app.command()
def teach(
    meshes: Meshes = None,
    only: Only = None,
    ways: Annotated[
        list[str] | None,
        Option("--way", metavar="WAY", help="posed, unposed, turntable or hand. By default, all."),
    ] = None,
    frames: Annotated[int, Option(min=2, help="Of each recording.")] = 24,
    count: Annotated[int, Option(min=1, help="Scenes to render.")] = 10,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Teach objects from rendered recordings, and find them in other scenes.

    Example: monty bench teach scans/ --only mug --only drill
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_teach import bench_teach
    from monty_ros.evaluation.showings import WAYS

    found = find_meshes(meshes, only=only or ())
    report(
        lambda progress: bench_teach(found, ways or WAYS, frames, count, seed, progress), as_json
    )


@app.command()
def halves(
    recording: Annotated[Path, Argument(help="Of things that lie still, with the camera's poses.")],
    things: Annotated[
        list[str],
        Option("--thing", metavar="NAME:FRAME:BOX", help="As for monty learn. Repeat it."),
    ],
    meshes: Meshes = None,
    as_json: Json = False,
) -> None:
    """Teach things from every other frame of a recording, and find them in the rest.

    Example: monty bench halves shelf/ scans/ --thing book:0:160,155,315,425
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_halves import bench_halves
    from monty_ros.teaching.choosing import Choice

    choices = {}
    for thing in things:
        if not (parts := re.fullmatch(r"(.+):(\d+):(\d+(?:,\d+){3})", thing)):
            raise MontyError(f"--thing is such as book:0:160,155,315,425, not {thing!r}.")
        choices[parts[1]] = Choice(box=[*map(int, parts[3].split(","))], frame=int(parts[2]))
    found = find_meshes(meshes)
    report(lambda progress: bench_halves(recording, choices, found, progress), as_json)


@app.command()
def ppf(
    peer: Annotated[
        Path,
        Option(metavar="PYTHON", help="One that has opencv-contrib-python-headless and scipy."),
    ],
    meshes: Meshes = None,
    labelled: Annotated[
        Path | None, Option("--scenes", metavar="DIR", help="Use these labelled BOP scenes.")
    ] = None,
    picking: Annotated[
        int, Option(min=0, help="Scenes in whose first frame PPF must pick out of all objects.")
    ] = 1,
    folder: Annotated[Path | None, Option(help="Keep the models here, to use again.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find masked objects beside OpenCV's point pair features with ICP.

    Example: monty bench ppf scans/ --scenes ycbv/ --peer ppf/bin/python --folder models
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_ppf import bench_ppf

    trial = find_meshes(meshes), peer, labelled, picking, folder, seed
    report(lambda progress: bench_ppf(*trial, progress), as_json)
