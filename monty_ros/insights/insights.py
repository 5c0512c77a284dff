"""Insights: pictures of a twin and of an AI's work. They are files, so nothing ever blocks."""

import atexit
import sys
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from matplotlib.figure import Figure

from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.components.settings import data_directory
from monty_ros.insights.charts import draw_room, draw_work
from monty_ros.insights.figures import save_figure

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

Self = TypeVar("Self", bound="Insights")
MAX_RESULTS = 10_000  # the newest are kept


class Insights:
    """Its pictures go in `folder`, by default insights/ in the data directory."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or data_directory() / "insights").absolute()
        self._watched: dict[AI, deque[Result]] = {}

    def show_environment(self: Self, env: "Environment") -> Self:
        """Save environment.png: the room as it is now, with its objects and robot."""
        self._save(draw_room(env), "environment")
        return self

    def show_benchmarks(self: Self, ai: AI) -> Self:
        """Save benchmarks.png: the AI's Results from now on, and its memory.

        It is drawn again by `save`, and when the program ends.
        """
        if not self._watched:
            atexit.register(self.save)
        if ai not in self._watched:
            self._watched[ai] = deque(maxlen=MAX_RESULTS)
            ai.subscribe(self._watched[ai].append)
        return self.save()

    def save(self: Self) -> Self:
        """Bring the charts up to date. A second AI's is benchmarks-2.png."""
        for number, (ai, results) in enumerate(self._watched.items(), 1):
            name = "benchmarks" if number == 1 else f"benchmarks-{number}"
            self._save(draw_work(list(results), ai.memory), name)
        return self

    def _save(self, figure: Figure, name: str) -> None:
        path = self.folder / f"{name}.png"
        save_figure(figure, path)
        print(f"Saved {path}", file=sys.stderr)
