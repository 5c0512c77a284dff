"""`monty bench speed`, `scale` and `frames`."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from monty_ros.cli.bench import Meshes, Skip, report
from monty_ros.cli.options import Json, Seed
from monty_ros.cli.output import say_json, say_table, working

app = Typer()


@app.command()
def speed(
    groups: Annotated[
        list[str] | None,
        Argument(help="start, learning, vision, senses, voting, twin, memory or bags; else all."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Time every feature, on small and large inputs, beside a floor.

    Example: monty bench speed vision bags
    """
    from monty_ros.evaluation.speed import GROUPS, bench_speed

    with working() as progress:
        timings = bench_speed(groups or GROUPS, seed, progress)
    if as_json:
        return say_json([asdict(timing) for timing in timings])
    say_table(("", "CPU (ms)", "floor", "its CPU (ms)"), map(astuple, timings))


@app.command()
def scale(
    meshes: Meshes = None,
    objects: Annotated[int, Option(min=1, max=5000, help="In the large memory.")] = 1000,
    skip: Skip = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Recognise walks among many rescaled, recoloured and generated objects.

    Example: monty bench scale scans/ --objects 1000
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_scale import bench_scale

    found = find_meshes(meshes, skip or ())
    report(lambda progress: bench_scale(found, objects, seed, progress), as_json)


@app.command()
def frames(
    recordings: Annotated[list[Path], Argument(help="Bags or BOP scenes.")],
    model: Annotated[Path, Option(help="A memory of their objects.")],
    as_json: Json = False,
) -> None:
    """Time a camera's frames, as new scenes and as tracked ones.

    Example: monty bench frames scenes/000050 --model kitchen.monty
    """
    from monty_ros.evaluation.bench_frames import bench_frames

    report(lambda progress: bench_frames(recordings, model, progress), as_json)
