"""A recorded run as a body. It gives the same readings again, and moves nothing."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from monty_ros.actions import Action
from monty_ros.bodies.recordings import ticks
from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.bodies.recordings.bags.types import TEXT
from monty_ros.bodies.recordings.files import reading
from monty_ros.bodies.recordings.recorder import VERSION
from monty_ros.codecs.audio import decode_audio
from monty_ros.codecs.images import decode_colour, decode_depth
from monty_ros.codecs.streams import RUN, TICKS
from monty_ros.cortex.memory import Sighting
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.readings import Reading


def is_run(bag: Bag) -> bool:
    return {f"/{RUN}", f"/{TICKS}"} <= {*bag.named(TEXT)}


class Playback:
    """Its readings answer the movements that were made then, so it refuses any others."""

    def __init__(self, bag: Bag, robot: str | Path | None = None) -> None:
        self.bag, self._number, self._movements = bag, 0, list[Any]()
        self.job: str | None = None  # that began at this tick; empty if it went back to exploring
        with reading(Path(bag.source), "a recorded run"):
            run = self._json(RUN, 0)
            if run["version"] > VERSION:
                raise MontyError("a later release recorded it. Upgrade monty_ros.")
            self.learning_modules: int = run["learning_modules"]
            self.settings: dict[str, str] = dict(run["settings"])
            self.objects: list[str] = [*run["objects"]]  # in its memory at the start
            self.model: str | None = run["model"]  # that memory's file
            self.snapshot = tuple(run["snapshot"] or ())  # of that memory: its id and time
            self.rig = Rig.load(robot) if robot else ticks.restore_rig(run["rig"])
            self.sightings = {name: Sighting(*seen) for name, seen in run["sightings"].items()}

    def __len__(self) -> int:
        return self.bag.counts[f"/{TICKS}"]

    def read(self) -> Sequence[Reading]:
        with reading(Path(self.bag.source), "a recorded run"):
            tick = self._json(TICKS, self._number)
            self._movements, self.job = tick["movements"], tick.get("job")
            return [ticks.restore(each, self._fetch) for each in tick["readings"]]

    def perform(self, actions: Iterable[Action], /) -> None:
        if not ticks.same_movements(ticks.movements(actions), self._movements):
            raise MontyError(
                f"{self.bag.source}: at tick {self._number} the AI would move otherwise than it "
                "did, so the rest does not apply. Give it the memory, rig and settings that it "
                "had, or use `monty recognize` on the frames."
            )
        self._number += 1

    def _json(self, topic: str, number: int) -> Any:
        return json.loads(self.bag.read(f"/{topic}", number).data, object_hook=ticks.from_json)

    def _fetch(self, field: str, topic: str, number: int) -> Any:
        message = self.bag.read(f"/{topic}", number)
        if field == "samples":
            return decode_audio(message, self.bag.read(f"/{topic}_info", number)).samples
        return decode_depth(message) if field == "depth" else decode_colour(message)
