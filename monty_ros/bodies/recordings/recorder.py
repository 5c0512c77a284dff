"""Recording a run: a body that passes all through to another, and writes it down."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monty_ros import store
from monty_ros.actions import Action, Result
from monty_ros.agenda import Job
from monty_ros.ai import AI, Body
from monty_ros.bodies.recordings import ticks
from monty_ros.bodies.recordings.bags.types import DETECTIONS, TEXT
from monty_ros.bodies.recordings.bags.writer import BagWriter
from monty_ros.codecs.clouds import encode_cloud
from monty_ros.codecs.detections import Detections
from monty_ros.codecs.headers import SECOND, Fields, Header
from monty_ros.codecs.streams import CLOUD, FOUND, RUN, SURFACES, TF, TICKS, TRUTH, encode_reading
from monty_ros.codecs.transforms import encode_transforms
from monty_ros.components.settings import explain
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.readings import CameraReading, Reading

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

VERSION = 1  # of monty/run and monty/ticks
SURFACE_POINTS = 14_000


class Recorder:
    def __init__(
        self, body: Body, ai: AI, bag: BagWriter, run: Fields, env: "Environment | None"
    ) -> None:
        self._body, self._ai, self._bag, self._run, self._env = body, ai, bag, run, env
        self._job: Job | None = None
        self._now, self._surfaces = 0, set[str]()
        self._tick: Fields = {"readings": []}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    @property
    def rig(self) -> Rig:
        return self._body.rig

    def read(self) -> Sequence[Reading]:
        readings, self._tick["readings"] = self._body.read(), []
        if (job := next(iter(self._ai.agenda.jobs), None)) is not self._job:
            self._job, self._tick["job"] = job, str(job or "")
        self._now = max([self._now, *(round(reading.stamp * SECOND) for reading in readings)])
        for reading in readings:
            for topic, kind, fields in encode_reading(reading):
                self._bag.write(topic, kind, self._now, fields)
            self._tick["readings"].append(ticks.describe(reading, self._bag.counts))
            if self._env and isinstance(reading, CameraReading):
                self._write_truth(self._env, reading)
        return readings

    def perform(self, actions: Iterable[Action], /) -> None:
        actions = list(actions)
        if not self._bag.counts[RUN]:
            self._write_json(RUN, self._run)
        self._write_json(TICKS, self._tick | {"movements": ticks.movements(actions)})
        self._tick = {"readings": []}
        self._write_results([action for action in actions if isinstance(action, Result)])
        self._body.perform(actions)

    def _write_results(self, results: list[Result]) -> None:
        """For other programs to show. A replay works them out again."""
        if frame_id := next((result.frame_id for result in results if result.position), None):
            (found := Detections(self._ai.memory)).replace(results)
            self._bag.write(FOUND, DETECTIONS, self._now, found.array(Header(self._now, frame_id)))

    def _write_json(self, topic: str, value: Fields) -> None:
        self._bag.write(topic, TEXT, self._now, {"data": json.dumps(value, default=ticks.to_json)})

    def _write_truth(self, env: "Environment", frame: CameraReading) -> None:
        for fields in encode_surfaces(env, env.objects.keys() - self._surfaces):
            self._bag.write(SURFACES, CLOUD, self._now, fields)
        self._surfaces |= env.objects.keys()
        header = Header(round(frame.stamp * SECOND), frame.frame_id)
        self._bag.write(TRUTH, TF, self._now, encode_truth(header, env))


@contextmanager
def record_run(
    path: str | Path | None,
    ai: AI,
    robot: str | Path,
    job: str | None = None,
    env: "Environment | None" = None,
) -> Iterator[None]:
    """Record an AI that has a body, to a new MCAP file, if there is a path.

    `robot` and `job` only describe the run. With the twin's `env`, the truth is recorded too.
    """
    if path is None:
        yield
        return
    if (body := ai.body) is None:
        raise MontyError("This AI has no body to record. Add it to an Environment first.")
    snapshots = store.log(file) if (file := ai.keeper.path) and store.is_begun(file) else []
    run = {
        "version": VERSION,
        "robot": str(robot),
        "job": job,
        "rig": asdict(body.rig),  # as it was calibrated and fitted
        "learning_modules": ai.num_learning_modules,
        "settings": mind_settings(),
        "objects": [*ai.memory],
        "sightings": dict(ai.memory.sightings),
        "model": file and str(file.absolute()),
        "snapshot": max(((s.id, s.time) for s in snapshots), default=None),
    }
    with BagWriter(path) as bag:
        ai.attach(Recorder(body, ai, bag, run, env))
        try:
            yield
        finally:
            ai.body = body


def mind_settings() -> dict[str, str]:
    """Those that decide what an AI makes of its readings, as text. The count is kept apart."""
    rows = (row for topic in ("agents", "learning", "memory", "policy") for row in explain(topic))
    return {key: str(value) for key, value, _ in rows if key != "learning.count"}


def encode_truth(header: Header, env: "Environment") -> Fields:
    """A TFMessage with a frame for each object."""
    return {"transforms": encode_transforms(header, env.truth())}


def encode_surfaces(env: "Environment", names: Iterable[str] | None = None) -> Iterator[Fields]:
    """For each object, a cloud in its own frame."""
    from monty_ros.bodies.recordings.meshes import sample_surface  # trimesh is slow to load

    for name in sorted(env.objects if names is None else names):
        points = sample_surface(env.objects[name].solid.triangles, SURFACE_POINTS)
        yield Header(0, name).fields | encode_cloud({"location": points})
