"""Insights: a live page of what an AI sees and thinks, and a report of how well it does."""

import atexit
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from monty_ros.ai import AI
from monty_ros.bodies.twin.environment import Environment
from monty_ros.components.settings import config, data_directory
from monty_ros.errors import MontyError
from monty_ros.evaluation.scorekeeper import SOURCE, Scorekeeper, twin_of
from monty_ros.insights.html import check_page
from monty_ros.insights.report import Earlier, given_baseline, last_run, write_report
from monty_ros.insights.shots import Film
from monty_ros.insights.still import Still
from monty_ros.moments import Moment

if TYPE_CHECKING:
    from monty_ros.insights.viewer import Viewer

Self = TypeVar("Self", bound="Insights")
INSTALL = "For the live view, install the extra: pip install viser"
REFRESH = 30.0  # seconds between rewritings of a report, at least
SHARE = 0.01  # of the time, that they may take


class Insights:
    """Its files go in `folder`, by default insights/ in the data directory.

    It says where its page and files are through `note`, by default on standard error. All ends
    with `close`, or with the program.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        port: int | None = None,
        note: Callable[[str], object] = lambda text: print(text, file=sys.stderr),
    ) -> None:
        self.folder = Path(folder or data_directory() / "insights").absolute()
        self.port = config("viewer.port") if port is None else port
        if self.port not in range(65536):
            raise MontyError(f"The viewer's port is from 0 to 65535, not {self.port!r}.")
        self.viewer: Viewer | None = None
        self._note, self.film = note, Film()
        self._still: Still | None = None
        self._ai: AI | None = None  # that the page follows
        self._env: Environment | None = None
        self._pausable = False
        self._reports: dict[AI, _Report] = {}
        atexit.register(self.close)

    @property
    def url(self) -> str | None:
        """Of the live page, once there is one."""
        return self.viewer.url if self.viewer else None

    def show_environment(self: Self, env: Environment) -> Self:
        """Show a twin live, and the mind of its first AI, whenever that is added."""
        if not isinstance(env, Environment):
            raise MontyError(f"show_environment takes an Environment, not {env!r:.80}.")
        env.on_AI = lambda ai: self._env is env and not self._ai and self.show_AI(ai, env)
        self._show(env.ais[0] if env.ais else None, env)
        return self

    def show_AI(self: Self, ai: AI, env: Environment | None = None, pausable: bool = False) -> Self:
        """Show any AI live, in place of the last.

        The page's Pause holds the loop of a twin, or of a `pausable` AI, such as one that reads a
        recording. It must never hold one that drives something real.
        """
        self._show(_checked(ai), env or twin_of(ai), pausable)
        return self

    def show_benchmarks(
        self: Self,
        ai: AI,
        path: str | Path | None = None,
        baseline: str | Path | None = None,
        env: Environment | None = None,
    ) -> Self:
        """Keep a report of the AI's Results from now on, by default benchmarks.html.

        It is compared with the JSON of a `baseline`, or else with the report that it replaces.
        The truth is that of `env`, by default whichever twin the AI has its body in.
        """
        if _checked(ai) not in self._reports:
            number = f"-{len(self._reports) + 1}" if self._reports else ""
            check_page(path := Path(path or self.folder / f"benchmarks{number}.html").absolute())
            earlier = given_baseline(baseline, path) if baseline else last_run(path, [SOURCE])
            self._reports[ai] = _Report(ai, Scorekeeper(ai, env), path, earlier)
            self._note(f"The report is {path}")
        return self

    def save(self: Self) -> Self:
        """Bring the files up to date now."""
        for report in self._reports.values():
            report.write()
        if self._still:
            self._still.save()
        return self

    def close(self) -> None:
        atexit.unregister(self.close)
        try:
            self.save()
        finally:
            self._follow(None)
            for report in self._reports.values():
                report.close()
            if self.viewer:
                self.viewer.close()
            self.viewer, self._still, self._env, self._reports = None, None, None, {}

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _show(self, ai: AI | None, env: Environment | None, pausable: bool = False) -> None:
        self._follow(ai)
        self._env, self._pausable = env, pausable
        self.film.begin(env)
        if not (self.viewer or self._still):
            self._open()
        if self._still:
            self._still.begin(env)

    def _open(self) -> None:
        if find_spec("viser"):
            from monty_ros.insights.viewer import Viewer

            self.viewer = Viewer(self.film, self.port)
            self._note(f"The live view is at {self.url}")
        else:
            self._still = Still(self.folder / "environment.png")
            self._note(f"The picture is {self._still.path}. {INSTALL}")

    def _follow(self, ai: AI | None) -> None:
        if self._ai:
            self._ai.publisher.watchers.remove(self._watch)
        if ai:
            ai.publisher.watchers.append(self._watch)
        self._ai = ai

    def _watch(self, moment: Moment) -> None:
        if self._still:
            self._still.add(moment)
        elif (ai := self._ai) and self.viewer:
            self.film.add(moment, ai, self._env)
            if self._pausable or twin_of(ai):
                self.viewer.hold(lambda: ai.stopping)


class _Report:
    """It is rewritten now and then, as a loop that never ends may well be killed."""

    def __init__(self, ai: AI, scores: Scorekeeper, path: Path, earlier: Earlier | None) -> None:
        self._ai, self._scores, self._path, self._earlier = ai, scores, path, earlier
        self._due = 0.0
        self.write()
        ai.publisher.watchers.append(self._watch)

    def write(self) -> None:
        began, evaluation = time.monotonic(), self._scores.evaluation()
        notes = self._scores.notes
        if not evaluation.summary.labelled_frames:
            notes.append("Nothing has been judged: that takes a twin, and an object met again.")
        write_report(self._path, evaluation, notes, self._earlier)
        self._due = began + max(REFRESH, (time.monotonic() - began) / SHARE)

    def close(self) -> None:
        self._scores.close()
        self._ai.publisher.watchers.remove(self._watch)

    def _watch(self, moment: Moment) -> None:
        # Only in a twin, as a real robot's loop must not wait for a disk.
        if moment.results and time.monotonic() > self._due and twin_of(self._ai):
            self.write()


def _checked(ai: AI) -> AI:
    if not isinstance(ai, AI):
        raise MontyError(f"Insights watches an AI, not {ai!r:.80}.")
    return ai
