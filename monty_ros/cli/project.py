"""`monty init`, `monty config` and `monty tune`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from monty_ros.cli.bench import Episodes, Only
from monty_ros.cli.options import Cluster, Json, Model, Seed, Set, Workers, pairs
from monty_ros.cli.output import note, say, say_figures, say_json, say_table, working
from monty_ros.cli.recordings import Topics
from monty_ros.errors import MontyError

if TYPE_CHECKING:
    from monty_ros.evaluation.tuning import Tuning

app = Typer()


def device_defaults() -> dict[str, Any]:
    """For the flags of the commands that open devices, which take the project's if it has any."""
    from monty_ros.components import settings

    known = settings.config("bodies.hardware") | settings.config("run")
    flags = {k: known[k] for k in ("robot", "port", "finger_port", "calibration") if known.get(k)}
    calibrations = dict.fromkeys(("joints", "hand-eye", "taxels"), flags)
    return {"doctor": flags, "relax": flags, "calibrate": calibrations}


@app.command()
def init(folder: Annotated[Path, Argument(help="It is made if need be.")] = Path()) -> None:
    """Make a project: a monty.yaml that `monty run` and the launch file follow.

    Example: monty init my_robot
    """
    from monty_ros.components import project

    say(f"Made {project.init(folder)}. In that folder, try: monty run --job identify")


@app.command()
def config(
    key: Annotated[str, Argument(help="A setting, or a group such as agents.eye.")] = "",
    changed: Annotated[bool, Option("--changed", help="Leave out the defaults.")] = False,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Show each setting, and where its value came from.

    Example: monty config policy
    """
    from monty_ros.components.settings import explain

    found = [row for row in explain(key) if not (changed and row[2] == "default")]
    if as_json:
        return say_json({key: {"value": value, "origin": origin} for key, value, origin in found})
    rows = [(key, json.dumps(value, ensure_ascii=False), origin) for key, value, origin in found]
    say_table(("Setting", "Value", "From"), rows, left=3)


@app.command()
def tune(
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="[INPUT]...", help="As for evaluate. With --bench, a folder of meshes."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=SPAN", help="LOW..HIGH, LOW..HIGH:log, or choices a,b,c. Repeat."),
    ] = None,
    bench: Annotated[
        str | None, Option(metavar="NAME", help="walks, scenes, eye or finger.")
    ] = None,
    episodes: Episodes = 1,
    only: Only = None,
    model: Model = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="As for evaluate.")] = None,
    masks: Annotated[bool, Option("--masks", help="Use a BOP scene's mask_visib/.")] = False,
    topics: Topics = None,
    trials: Annotated[int, Option(min=1, max=10_000, help="Sets of settings to try.")] = 20,
    maximize: Annotated[str | None, Option(metavar="FIGURE", help="By default, score.")] = None,
    minimize: Annotated[str | None, Option(metavar="FIGURE", help="Such as mean_cpu_ms.")] = None,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Search for the settings that do best on recordings, or on a benchmark. It changes no file.

    Example: monty tune --bench walks --vary percept_files.hsv_noise=0.03..0.3 --trials 8
    """
    from monty_ros.components.settings import model_file
    from monty_ros.evaluation import objectives, tuning
    from monty_ros.evaluation.bench import find_meshes, scratch

    paths = [path.absolute() for path in inputs or ()]
    if maximize and minimize:
        raise MontyError("Give --maximize or --minimize, and not both.")
    if bench and (model or truth or masks or topics or paths[1:]):
        raise MontyError("A benchmark takes one folder of meshes, and makes its own memory.")
    if not bench and (only or not paths):
        raise MontyError("Give recordings to tune on, or --bench NAME, which --only is for.")
    space = {key: tuning.parse_span(key, text) for key, text in pairs(vary, "--vary").items()}
    with working() as progress, scratch() as folder:
        if bench:
            meshes = find_meshes(paths[0] if paths else None, only=only or ())
            objective, held_out = (
                partial(objectives.on_benchmark, bench, meshes, each, episodes, folder)
                for each in (seed, seed + 1)
            )
        else:
            files = (model or model_file()).absolute(), truth and truth.absolute()
            objective = partial(objectives.on_recordings, paths, *files, masks, topics or ())
        goal = minimize or maximize or tuning.SCORE, not minimize
        found = tuning.tune(
            objective, space, trials, *goal, seed, held_out if bench else None, progress
        )
    if as_json:
        return say_json(asdict(found))
    _say_tuning(found)


def _say_tuning(found: "Tuning") -> None:
    keys, figures = [*found.trials[0].settings], [*dict.fromkeys(("score", found.figure))]
    rows = [[*map(t.settings.get, keys), *map(t.figures.get, figures)] for t in found.trials]
    now = [*("as set" for _ in keys), *map(found.baseline.figures.get, figures)]
    say_table((*keys, *figures), [now, *rows], left=0)
    for why in dict.fromkeys(trial.refused for trial in found.trials if trial.refused):
        note(f"A trial was refused. {why}")
    if found.best is found.baseline:
        return say("No trial beat the settings as they are.")
    sets = {"as set": found.baseline.figures, "best": found.best.figures}
    if found.held_out:
        sets |= {"as set, next seed": found.held_out["baseline"]}
        sets |= {"best, next seed": found.held_out["best"]}
    say_figures({name: {key: each.get(key) for key in figures} for name, each in sets.items()})
    say("For monty.yaml:")
    for key, value in found.best.settings.items():
        say(f"{key}: {json.dumps(value, ensure_ascii=False)}")
