"""The live page. A thread of its own draws the film, so the loop never waits for a browser."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from monty_ros.actions import TICK
from monty_ros.insights.panel import BLOCKS, MACROS
from monty_ros.insights.scene import Scene
from monty_ros.insights.server import Server
from monty_ros.insights.shots import Film, Shot

log = logging.getLogger(__name__)

SHARE = 0.02  # of the time, that drawing may take from a loop at full speed
LONGEST_REST = 1.0  # seconds
PANEL = 360  # pixels


class Viewer:
    """The page shows the newest shot, or else the one at a cursor, which counts as `Film.count`."""

    def __init__(self, film: Film, port: int) -> None:
        self._film, self._server = film, Server(port)
        self.url = self._server.url
        self.draws = 0
        self._scene, self._shown = Scene(self._server), Shot(-1)
        self._changed = threading.Condition()
        self._cursor: int | None = None
        self._paused = self._closed = False
        self._ticked = 0.0
        self._build(self._server.gui)
        self._scene.draw(film.shots[-1], follow=True)
        self._thread = threading.Thread(target=self._run, name="viewer", daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        """In some browser."""
        return bool(self._server.pages)

    @property
    def is_paused(self) -> bool:
        return self._paused

    def wait_for_page(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not self.is_open and time.monotonic() < end:
            time.sleep(TICK)
        return self.is_open

    def hold(self, released: Callable[[], bool]) -> None:
        """Keep a loop from running ahead of a page that is paused, or is in real time."""
        if self._cursor is not None:
            with self._changed:
                self._changed.notify_all()
                while self._is_behind() and not released():
                    self._changed.wait(TICK)
        elif self._film.every_step and self.is_open:
            time.sleep(max(self._ticked + TICK - time.monotonic(), 0))
            self._ticked = time.monotonic()

    def control(self, order: str | int | None) -> None:
        """Play, Pause or Step; or the number of a shot to go back to."""
        with self._changed:
            here = self._cursor or self._film.count
            match order:
                case "Play":
                    self._paused = False
                case "Pause":
                    self._paused, self._cursor = True, here
                case "Step":  # past the newest shot, it lets the loop take one more
                    self._paused, self._cursor = True, min(here, self._film.count) + 1
                case int(shot):
                    self._paused, self._cursor = True, shot
            self._pace()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        self._server.stop()

    def _is_behind(self) -> bool:
        waiting = self._cursor is not None and self._cursor <= self._film.count
        return waiting and self.is_open and not self._closed

    def _build(self, gui: Any) -> None:
        gui.main_panel.dock_right()
        gui.main_panel.set_width(PANEL)
        buttons = gui.add_button_group("Run", ("Play", "Pause", "Step"))
        self._slider = gui.add_slider("Rewind", 0, 1, 1, 1, hint="Go back through the last shots")
        self._real_time = gui.add_checkbox("Real time", False, hint="Slow a twin or a recording")
        self._follow = gui.add_checkbox("Follow", True, hint="Turn to what the AI attends to")
        gui.add_html(str(MACROS.style()))
        self._blocks = [gui.add_html("") for _ in BLOCKS]
        buttons.on_click(lambda event: self.control(event.target.value))
        self._slider.on_update(self._slide)
        self._real_time.on_update(lambda _: self.control(None))

    def _slide(self, event: Any) -> None:
        if event.client:  # and not the drawing of a shot
            self.control(event.target.value)

    def _run(self) -> None:
        rest = TICK
        while True:
            with self._changed:
                self._changed.wait(rest)
                if self._closed:
                    return
                number, shot = self._advance()
            began = time.perf_counter(), time.thread_time()
            if self.is_open and shot is not self._shown:
                try:
                    self._draw(number, shot)
                except Exception:  # a picture is never worth a robot's run
                    log.exception("The viewer could not draw tick %d.", shot.tick)
                self._shown = shot
            # Half of the wall time may be the loop's own turn. More shows a machine that is busy.
            cost = max((time.perf_counter() - began[0]) / 2, time.thread_time() - began[1])
            cost *= not self._film.every_step
            rest = min(max(cost / SHARE, TICK), LONGEST_REST)

    def _advance(self) -> tuple[int, Shot]:
        """Playing, the cursor moves on until it has caught up. A closed page holds nothing."""
        newest, shots = self._film.count, self._film.shots
        if self._cursor is not None and not self._paused:
            self._cursor += 1
        if not self.is_open or (not self._paused and (self._cursor or 0) >= newest):
            self._paused, self._cursor = False, None
        self._pace()
        back = max(newest - (self._cursor or newest), 0)
        # A real robot runs on, and the film with it: the shot on show may have dropped out.
        if back >= len(shots):
            return self._slider.value, self._shown
        return newest - back, shots[-1 - back]

    def _pace(self) -> None:
        self._film.every_step = self.is_open and (self._paused or self._real_time.value)

    def _draw(self, number: int, shot: Shot) -> None:
        with self._server.atomic():
            self._scene.draw(shot, self._follow.value)
            for block, handle in zip(BLOCKS, self._blocks, strict=True):
                pairs = zip(block.about(shot), block.about(self._shown), strict=True)
                if not self.draws or any(new is not old for new, old in pairs):
                    handle.content = block.draw(shot)
            film, slider = self._film, self._slider
            slider.max = max(film.count, 2)
            slider.min, slider.value = film.count - len(film.shots) + 1, number
        self.draws += 1
