"""What stands in for the live view where viser is not installed: one picture."""

from pathlib import Path

from monty_ros.actions import Result
from monty_ros.bodies.twin.environment import Environment
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.insights.files import save_figure
from monty_ros.moments import Moment
from monty_ros.readings import CameraReading


class Still:
    """Of the first twin that it is shown or, with none, of the last frame that gave Results."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._has_room = False
        self._frame: CameraReading | None = None
        self._last: tuple[CameraReading, list[Result], dict[str, ObjectModel]] | None = None

    def begin(self, env: Environment | None) -> None:
        from monty_ros.insights.charts import draw_room

        if env and not self._has_room:
            save_figure(draw_room(env), self.path)
            self._has_room = True

    def add(self, moment: Moment) -> None:
        frames = (each for each in moment.readings if isinstance(each, CameraReading))
        self._frame = next(frames, self._frame)
        if self._frame and (moment.results or not (self._last and self._last[1])):
            self._last = self._frame, [*moment.results], dict(moment.memory)

    def save(self) -> None:
        from monty_ros.insights.overlay import draw_results

        if self._last and not self._has_room:
            save_figure(draw_results(*self._last), self.path)
