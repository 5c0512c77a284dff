"""`monty inspect`, `monty evaluate` and `monty replay`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.options import Cluster, Inputs, Json, Model, Units, Workers
from monty_ros.cli.output import note, say, say_figures, say_json, say_result, say_table, working
from monty_ros.cli.view import Report, View, watching

app = Typer()

BagPath = Annotated[str, Argument(metavar="BAG", help="A .mcap, .db3 or .bag, or a bag's folder.")]
Topics = Annotated[
    list[str] | None,
    Option("--topic", metavar="NAME", help="A bag's topic to use, where several could be. Repeat."),
]


@app.command()
def inspect(bag: BagPath, topics: Topics = None, as_json: Json = False) -> None:
    """List a bag's topics, their true counts, and what each would be used for.

    Example: monty inspect kitchen.mcap --json
    """
    from monty_ros.bodies.recordings.bags import inspection

    found = inspection.inspect(bag, topics or ())
    if as_json:
        return say_json(asdict(found))
    rows = [(name, topic.type, topic.use, topic.count) for name, topic in found.topics.items()]
    say_table(("Topic", "Type", "Use", "Count"), rows, left=3)
    say(f"{sum(row[-1] for row in rows)} messages in {found.seconds:.1f} s.")
    for fault in found.faults:
        say(f"It is partial: {fault}")
    for lack in found.lacks:
        say(f"Something is lacking: {lack}")


@app.command()
def evaluate(
    inputs: Inputs,
    model: Model = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="JSON or CSV. By default, BOP's or the twin's.")
    ] = None,
    report: Report = None,
    view: View = False,
    csv: Annotated[Path | None, Option(metavar="FILE.csv", help="Write BOP's results.")] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Exit with 1 if worse than this --json output.")
    ] = None,
    tolerance: Annotated[
        float, Option(min=0, max=1, help="By which a share may fall from the baseline's.")
    ] = 0.02,
    masks: Annotated[bool, Option("--masks", help="Use a BOP scene's mask_visib/.")] = False,
    topics: Topics = None,
    start: Annotated[float, Option(metavar="SECONDS", help="Skip a bag's beginning.")] = 0.0,
    units: Units = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Recognise, score against the truth, and report. It only reads the memory.

    Example: monty evaluate kitchen.mcap --model house.monty --truth truth.jsonl --report out.html
    """
    from monty_ros.evaluation import evaluate as api
    from monty_ros.evaluation import exports
    from monty_ros.insights import html
    from monty_ros.insights.files import check_writable
    from monty_ros.insights.report import given_baseline, last_run, write_report

    if report:
        html.check_page(report)
    if csv:
        exports.check_bop_csv(csv)
        check_writable(csv)
    before = given_baseline(baseline, report) if baseline else None
    with watching(view, pausable=True) as watch:
        with working() as progress:
            trial = inputs, model, truth, masks, topics or (), start
            evaluation = api.evaluate(*trial, progress, watch, units)
        worse = exports.regressions(evaluation.summary, before, tolerance) if before else []
        warnings = [*evaluation.doubts, *(f"Worse than the baseline: {how}." for how in worse)]
        warnings += ["Latencies include the viewer, and any pause."] * view
        if report:
            earlier = before or last_run(report, evaluation.inputs)
            write_report(report, evaluation, warnings, earlier)
        if csv:
            text, left_out = exports.as_bop_csv(evaluation)
            html.write(csv, text)
            if left_out:
                note(f"{csv} leaves out what has no BOP id: {', '.join(sorted(left_out))}.")
        if as_json:
            say_json({"regressions": worse} | exports.as_json(evaluation))
        else:
            say_figures(asdict(evaluation.summary))
        for warning in warnings:
            note(warning)
    if worse:
        raise Exit(1)


@app.command()
def replay(
    bag: BagPath,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The run's memory, if it has moved.")
    ] = None,
    robot: Annotated[
        str | None, Option(metavar="RIG", help="The run's rig, if its URDF has moved.")
    ] = None,
    topics: Topics = None,
    as_json: Json = False,
) -> None:
    """Go through a recorded run again, and print its Results. Nothing moves, and nothing is saved.

    Example: monty replay run.mcap --json
    """
    from monty_ros import replay as api

    with working() as progress:
        for result in api.replay(bag, model, robot, topics or (), progress):
            say_result(result, as_json)


@bench.app.command("bags")
def bench_bags(
    scene: Annotated[Path, Argument(metavar="BOP_SCENE", help="Its frames are used in turn.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="Time recognition too.")] = None,
    seconds: Annotated[float, Option(min=0.1, max=600, help="The bag's length.")] = 5.0,
    as_json: Json = False,
) -> None:
    """How many times faster than real time a 30 Hz camera bag is read.

    Example: monty bench bags scenes/000050 --model ycb.monty
    """
    from monty_ros.evaluation.bench_bags import time_bag

    with working():
        figures = time_bag(scene, model, seconds)
    (say_json if as_json else say_figures)(figures)
