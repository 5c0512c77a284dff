"""`monty demo` and `monty view`, and the --view and --report of other commands."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from monty_ros.cli import bench
from monty_ros.cli.options import Json, Seed
from monty_ros.cli.output import answer, note, say, say_table, working

if TYPE_CHECKING:
    from monty_ros.ai import AI
    from monty_ros.bodies.twin.environment import Environment

app = Typer()

View = Annotated[bool, Option("--view", help="Watch it live, in a browser.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page, with CSV and JSON beside it.")
]
OPENING = 15.0  # seconds that a browser is given to show the page


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="FILE", help="The picture.")] = Path("monty-demo.png"),
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Keep what it learns in this memory.")
    ] = None,
    seed: Seed = 0,
    view: View = False,
    report: Report = None,
) -> None:
    """Learn objects by looking, and know them again.

    It runs in the twin, on the built-in objects, with nothing to download.

    Example: monty demo --view
    """
    from monty_ros.insights.demo import run_demo

    with watching(view, report) as watch:
        with working() as progress:
            meetings = run_demo(out, model, seed, progress, watch)
        rows = [
            (
                truth if learned else f"{truth} (never seen)",
                answer(result),
                f"{result.confidence:.2f}",
                error and f"{error:.1f} mm",
                result.steps,
                f"{1000 * result.cpu_seconds:.0f} ms",
            )
            for truth, learned, result, error in meetings
        ]
        say_table(("Truth", "Answer", "Confidence", "Pose error", "Steps", "CPU"), rows, left=2)
        say(f"{sum(m.right for m in meetings)} of {len(meetings)} are right. Pose error is ADD-S.")
        say(f"The picture is {out.absolute()}")


@app.command("view")
def view_(
    model: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="The memory, or FILE@VERSION. By default, the usual one."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="By default, in the data directory.")
    ] = None,
) -> None:
    """Show what a memory has learned, as a page. It only reads the memory.

    Example: monty view house.monty
    """
    from monty_ros.components.settings import model_file
    from monty_ros.insights.gallery import write_gallery

    with working() as progress:
        page = write_gallery(model or model_file(), out, progress)
    say(f"The gallery is {page}")
    if not out:
        _browse(page.as_uri())


@bench.app.command("viewer")
def bench_viewer(
    ticks: Annotated[int, Option(min=1, help="Of the twin's loop, in each round.")] = 1000,
    rounds: Annotated[int, Option(min=1, help="With the viewer, and as many without.")] = 5,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """How much slower the loop is with the viewer open.

    Example: monty bench viewer --rounds 3
    """
    from monty_ros.insights.bench import bench_viewer

    bench.report(lambda progress: bench_viewer(ticks, rounds, seed, progress), as_json)


@contextmanager
def watching(
    view: bool, report: Path | None = None, linger: bool = True, pausable: bool = False
) -> Iterator[Callable[..., None] | None]:
    """Yields what to call with the AI, and its twin if it has one, before it begins.

    At a terminal the page stays up afterwards, as the work may be over before it has been seen.
    """
    if not (view or report):
        yield None
        return
    from monty_ros.insights.html import check_page
    from monty_ros.insights.insights import Insights

    if report:
        check_page(report)
    reported: list[AI] = []

    def watch(ai: "AI", env: "Environment | None" = None) -> None:
        from monty_ros.evaluation.scorekeeper import twin_of

        if report and not reported:
            reported.append(ai)
            insights.show_benchmarks(ai, report, env=None if twin_of(ai) else env)
        if view:
            first, viewer = not insights.viewer, insights.show_AI(ai, env, pausable).viewer
            # A real robot has its motors on by now, and must not be kept waiting.
            if first and viewer and _browse(viewer.url) and (pausable or twin_of(ai)):
                viewer.wait_for_page(OPENING)

    with Insights(note=note) as insights:
        yield watch
        if insights.viewer and linger and _at_terminal():
            insights.save()
            note(f"It is done. The page stays at {insights.url} until you press Ctrl-C.")
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(60)


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _browse(url: str) -> bool:
    """Only for a user at a desktop: elsewhere, a text browser would take over the terminal."""
    import webbrowser

    desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    local = "SSH_CONNECTION" not in os.environ
    return bool(desktop and local and _at_terminal() and webbrowser.open(url))
