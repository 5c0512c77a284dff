"""`monty bench teach` and `monty bench ppf`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from monty_ros.cli.bench import Meshes, Only, report
from monty_ros.cli.options import Json, Seed

app = Typer()


@app.command()
def teach(meshes: Meshes = None, only: Only = None, seed: Seed = 0, as_json: Json = False) -> None:
    """Teach objects from rendered recordings, and find them in other scenes.

    Example: monty bench teach scans/ --only mug --only drill
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_teach import bench_teach

    found = find_meshes(meshes, only=only or ())
    report(lambda progress: bench_teach(found, seed, progress), as_json)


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
