"""The benchmarks of a robot that is left running."""

from typing import Annotated

from typer import Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.options import Cluster, Json, Robot, Seed, Workers

app = Typer()


@app.command()
def unsupervised(
    meshes: bench.Meshes = None,
    episodes: bench.Episodes = 10,
    only: bench.Only = None,
    robot: Robot = "handheld",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Meet objects in turn, from an empty memory, with no labels or boundaries.

    Example: monty bench unsupervised --only mug --only bowl --episodes 4
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.lifelong import bench_unsupervised

    found = find_meshes(meshes, only=only or ())
    bench.report(lambda p: bench_unsupervised(found, seed, episodes, robot, p), as_json)


@app.command()
def retention(
    meshes: bench.Meshes = None,
    episodes: bench.Episodes = 3,
    first: Annotated[int, Option(min=1, help="The objects that are met before and after.")] = 10,
    skip: bench.Skip = None,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Meet the first objects learned, before and after all the others are.

    Example: monty bench retention scans/ --seed 1
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.lifelong import bench_retention

    found = find_meshes(meshes, skip or ())
    bench.report(lambda p: bench_retention(found, seed, episodes, first, p), as_json)


@app.command()
def soak(
    meshes: bench.Meshes = None,
    batches: Annotated[int, Option(min=100, help="Of percepts.")] = 1_000_000,
    twin: Annotated[bool, Option("--twin", help="Soak the whole robot: far slower.")] = False,
    only: bench.Only = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Follow memory, file size and tick time through a long run.

    Example: monty bench soak --batches 10000
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.endurance import bench_soak

    found = find_meshes(meshes, only=only or ())
    bench.report(lambda progress: bench_soak(found, seed, batches, twin, progress), as_json)


@app.command()
def kills(
    count: Annotated[int, Option(min=1, help="Processes to kill.")] = 500,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Kill a process as it learns and saves, and check its file each time.

    Example: monty bench kills --count 50
    """
    from monty_ros.evaluation.endurance import bench_kills

    bench.report(lambda progress: bench_kills(seed, count, progress), as_json)
