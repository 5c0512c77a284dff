"""`monty bench`. A subcommand hands `report` a benchmark that returns dataclasses."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from monty_ros.cli.options import Cluster, Json, Robot, Seed, Workers
from monty_ros.cli.output import say_figures, say_json, working
from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from monty_ros.progress import Progress

Meshes = Annotated[
    Path | None, Argument(metavar="[MESH_FOLDER]", help="By default, the built-in objects.")
]
Skip = Annotated[list[str] | None, Option(metavar="NAME", help="Do without this object.")]
Episodes = Annotated[int, Option(min=1, max=1000, help="Meetings with each object.")]
Only = Annotated[list[str] | None, Option(metavar="NAME", help="Use only these objects.")]

app = Typer()


def report(benchmark: Callable[["Progress"], Any], as_json: bool) -> None:
    with working() as progress:
        found = benchmark(progress)
    figures = {k: asdict(v) for k, v in found.items()} if isinstance(found, dict) else asdict(found)
    (say_json if as_json else say_figures)(figures)


@app.callback(invoke_without_command=True)
def quick(
    context: Context,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Measure accuracy and speed.

    By itself, it runs one walk on each built-in object.

    Example: monty bench walks scans/ --seed 1 --json
    """
    if context.invoked_subcommand is None:
        walks(episodes=1, seed=seed, as_json=as_json)
    elif seed or as_json or workers or cluster:
        raise MontyError(f"Put --seed, --json and other flags after {context.invoked_subcommand}.")


@app.command()
def walks(
    meshes: Meshes = None,
    episodes: Annotated[int, Option(min=1, max=1000, help="Test walks on each object.")] = 3,
    skip: Skip = None,
    leave_out: Annotated[int, Option(min=0, help="Also meet this many objects unlearned.")] = 0,
    peer: Annotated[
        Path | None, Option(metavar="PYTHON", help="Time tbp.monty too, with this Python.")
    ] = None,
    peer_walks: Annotated[int | None, Option(min=1, help="Give the peer only so many.")] = None,
    folder: Annotated[
        Path | None, Option(help="Keep the walks and the peer's memory here, to use again.")
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Recognise objects from noisy walks over their surfaces.

    Example: monty bench walks scans/ --peer peer/bin/python --peer-walks 10 --folder walks
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_walks import bench_walks

    trial = find_meshes(meshes, skip or ()), seed, episodes, leave_out, peer, peer_walks, folder
    report(lambda progress: bench_walks(*trial, progress), as_json)


@app.command()
def scenes(
    meshes: Meshes = None,
    count: Annotated[int, Option(min=1, help="Scenes to render.")] = 10,
    labelled: Annotated[
        Path | None, Option("--scenes", metavar="DIR", help="Use these labelled BOP scenes.")
    ] = None,
    skip: Skip = None,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Find objects in RGB-D frames, with and without masks.

    Example: monty bench scenes scans/ --scenes ycbv/
    """
    from monty_ros.evaluation.bench import find_meshes
    from monty_ros.evaluation.bench_scenes import bench_scenes

    found = find_meshes(meshes, skip or ())
    report(lambda progress: bench_scenes(found, seed, count, labelled, progress), as_json)


@app.command()
def knocks(
    rounds: Annotated[int, Option(min=1, help="Memories of each kind to score.")] = 10,
    seed: Seed = 1000,
    as_json: Json = False,
) -> None:
    """Tell materials apart by synthetic knocks.

    Example: monty bench knocks --rounds 2
    """
    from monty_ros.evaluation.knocks import bench_knocks

    report(lambda _: bench_knocks(seed, rounds), as_json)


@app.command()
def reach(
    robot: Robot = "so101",
    goals: Annotated[int, Option(min=1, help="Random goals to pursue.")] = 1000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Count collisions and limit breaches over random goals.

    Example: monty bench reach --robot house --goals 100
    """
    from monty_ros.evaluation.reach import reach

    report(lambda _: reach(robot, goals, seed), as_json)


def _in_twin(name: str, summary: str) -> None:
    """Add the subcommand for a benchmark of `twin_bench` that takes meshes."""

    @app.command(name, help=f"{summary}\n\nExample: monty bench {name} scans/ --seed 1")
    def command(
        meshes: Meshes = None,
        episodes: Episodes = 3,
        only: Only = None,
        skip: Skip = None,
        seed: Seed = 0,
        workers: Workers = None,
        cluster: Cluster = None,
        as_json: Json = False,
    ) -> None:
        from monty_ros.evaluation import twin_bench
        from monty_ros.evaluation.bench import find_meshes

        found = find_meshes(meshes, skip or (), only or ())
        benchmark = getattr(twin_bench, f"bench_{name}")
        report(lambda progress: benchmark(found, seed, episodes, progress), as_json)


_in_twin("eye", "Learn objects by looking, and meet them in new resting poses.")
_in_twin("finger", "Recognise by touch, in the dark, what the eye has learned.")
_in_twin("policy", "Count the movements of the policy, and of a random one.")
_in_twin("voting", "Compare five learning modules with one.")


@app.command()
def ear(episodes: Episodes = 5, seed: Seed = 0, as_json: Json = False) -> None:
    """Tell apart one mug in four materials that look alike.

    Example: monty bench ear --episodes 2
    """
    from monty_ros.evaluation.twin_bench import bench_ear

    report(lambda progress: bench_ear(seed, episodes, progress), as_json)
