"""What commands print. Answers go to standard output, and all else to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monty_ros.actions import Result
    from monty_ros.progress import Progress

RESULT_KEYS = (
    *("source", "frame", "object", "confidence", "position", "orientation", "frame_id"),
    *("steps", "cpu_seconds", "symmetry", "candidates"),
)
SPELLINGS = {"cpu": "CPU", "adds": "ADD-S", "ms": "(ms)", "mm": "(mm)", "mb": "(MB)"}
COMPILING = "Compiling kernels. This happens once, and can take a few minutes."


def plain(text: object) -> str:
    """Text that a terminal will show, and not obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(text: object) -> None:
    print(plain(text), flush=True)


def note(text: object) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    """One line. JSON has no NaN or infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None)), flush=True)


def say_result(result: "Result", as_json: bool) -> None:
    if as_json:
        return say_json({key: getattr(result, key) for key in RESULT_KEYS})
    where = result.source if result.frame is None else f"{result.source} frame {result.frame}"
    parts = [answer(result), f"confidence {result.confidence:.2f}"]
    if result.position and result.orientation:
        parts.append(f"at {_numbers(result.position)} m in {result.frame_id}")
        parts.append(f"xyzw {_numbers(result.orientation)}")
    parts.append(f"{result.steps} steps, {1000 * result.cpu_seconds:.0f} ms")
    say((f"{where}: " if where else "") + "  ".join(parts))


def answer(result: "Result") -> str:
    maybe = f" ({' or '.join(result.candidates)}?)" if result.candidates else ""
    return result.object or f"unknown{maybe}"


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are words, and the rest are figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_header=any(head), pad_edge=False)
    for number, title in enumerate(head):
        table.add_column(title, justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def say_figures(figures: dict[str, Any]) -> None:
    """A benchmark's plain figures, and then its groups: side by side where they share figures."""
    groups = {key: value for key, value in figures.items() if isinstance(value, dict)}
    if rows := [(_words(k), v) for k, v in figures.items() if k not in groups and v is not None]:
        say_table(("", ""), rows)
    while groups:
        keys = next(iter(groups.values())).keys()
        alike = {name: groups.pop(name) for name in [*groups] if groups[name].keys() <= keys}
        table = [(_words(key), *(group.get(key) for group in alike.values())) for key in keys]
        say_table(("", *map(_words, alike)), table)


@contextmanager
def working() -> Iterator["Progress"]:
    """For the length of a command: progress bars on a terminal, and a note if it must compile."""
    from monty_ros.progress import on_compiling, quietly

    with on_compiling(lambda: note(COMPILING)):
        if sys.stderr.isatty():
            yield from _bars()
        else:
            yield quietly


def _bars() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),  # so that answers scroll above the bars
    )

    def track(items: Iterable[Any], label: str, total: int | None = None) -> Iterator[Any]:
        task = bars.add_task(plain(label), total=total or length_hint(items) or None)
        for item in items:
            yield item
            bars.advance(task)
        bars.remove_task(task)

    with bars:
        yield track


def _numbers(values: Sequence[float]) -> str:
    return f"({', '.join(f'{value:.3f}' for value in values)})"


def _words(key: str) -> str:
    return " ".join(SPELLINGS.get(word, word) for word in key.split("_"))


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return "\n".join(map(_cell, value)) or "none"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "-" if value is None else plain(value)
