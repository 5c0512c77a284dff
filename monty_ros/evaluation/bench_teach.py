"""Objects taught from rendered recordings, beside the same objects taught from their meshes."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.bodies.twin.checks import check_known
from monty_ros.bodies.twin.solids import Solid
from monty_ros.cortex.memory import Memory
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.camera_faults import Rng
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.scoring import average, score_scenes, surface_of
from monty_ros.evaluation.showings import FRAMES, WAYS, Moment, film, stage
from monty_ros.files import recognize
from monty_ros.geometry import Array, invert, make_pose, orientation_of, transform
from monty_ros.learner import teach
from monty_ros.progress import Progress, quietly
from monty_ros.senses.scan import scan
from monty_ros.teaching.choosing import Choice
from monty_ros.teaching.lessons import learn_study
from monty_ros.teaching.studies import study

NEAR = 0.005  # metres between a model and the true surface
SOUND = 0.9  # the share of a sound model that is so near
TURNED_OVER = make_pose(orientation=(1, 0, 0, 0))


class Lesson(NamedTuple):
    offset: Array  # carries the mesh's frame into the model's
    cpu_seconds: float


@dataclass(frozen=True)
class Teaching:
    """Of one way of teaching. An object that was not learned counts as missed in the scenes."""

    learned: int
    sound: int
    mean_on_surface: float | None  # the share of a model that is NEAR the true surface
    mean_covered: float | None  # and the share of that surface that is NEAR the model
    mean_cpu_ms: float | None
    objects_in_scenes: int
    found: int
    precision: float | None


def bench_teach(
    meshes: Mapping[str, Path],
    ways: Sequence[str] = WAYS,
    frames: int = FRAMES,
    count: int = 10,
    seed: int = 0,
    progress: Progress = quietly,
) -> dict[str, Teaching]:
    """Each way makes a memory of its own, which is tried on `count` scenes without masks.

    `underside` extends the last way's models with a recording of each object turned over.
    """
    for way in ways:
        check_known(way, WAYS, "way")
    with scratch() as work:
        scenes = list(progress(write_scenes(meshes, work, count, seed), "Rendering", count))
        memory, lessons = Memory(), {}
        for name, path in progress(meshes.items(), "Meshes"):
            start = time.process_time()
            teach(memory, name, scan(read_mesh(path)))
            lessons[name] = Lesson(np.eye(4), time.process_time() - start)
        figures = {"mesh": _score(memory, lessons, meshes, scenes, work / "mesh.monty")}

        def show_all(memory: Memory, way: str, over: bool = False) -> dict[str, Lesson]:
            shown = {}
            for number, (name, path) in enumerate(progress(meshes.items(), way)):
                rng = np.random.default_rng([seed, number, WAYS.index(way), over])
                rest = (solid := Solid.read(path)).resting(rng, upright=True)
                moments = [*stage(solid, TURNED_OVER @ rest if over else rest, way, rng, frames)]
                shown[name] = _show(memory, name, moments, way == "posed", rng)
            return {name: lesson for name, lesson in shown.items() if lesson}

        for way in ways:
            lessons = show_all(memory := Memory(), way)
            figures[way] = _score(memory, lessons, meshes, scenes, work / f"{way}.monty")
        # The first lesson fixed each model's frame, so a second one that is misplaced shows.
        again = show_all(memory, ways[-1], over=True)
        both = _score(memory, again | lessons, meshes, scenes, work / "underside.monty")
        cpu_ms = _cpu_ms(again)
        return figures | {"underside": replace(both, learned=len(again), mean_cpu_ms=cpu_ms)}


def _show(
    memory: Memory, name: str, moments: Sequence[Moment], posed: bool, rng: Rng
) -> Lesson | None:
    """None if the recording was refused."""
    with scratch() as folder:
        recording = open_recording(film(moments, folder, posed, rng))
        start = time.process_time()
        try:
            pose = learn_study(memory, name, study(recording, Choice()))
        except MontyError:
            return None
        return Lesson(invert(pose) @ moments[0].truth, time.process_time() - start)


def _score(
    memory: Memory,
    lessons: Mapping[str, Lesson],
    meshes: Mapping[str, Path],
    scenes: Sequence[Path],
    file: Path,
) -> Teaching:
    on, covered = [], []
    for name, lesson in lessons.items():
        true = surface_of(meshes[name])
        learned = transform(invert(lesson.offset), memory[name].points["location"])
        on.append(float(np.mean(true.query(learned)[0] < NEAR)))
        covered.append(float(np.mean(KDTree(learned).query(true.data)[0] < NEAR)))
    store.save(file, memory)
    results = [_as_mesh(result, lessons) for result in recognize(scenes, file)]
    score = score_scenes(results, scenes, meshes)
    models = len(lessons), sum(share >= SOUND for share in on), average(on), average(covered)
    return Teaching(*models, _cpu_ms(lessons), score.objects, score.found, score.precision)


def _cpu_ms(lessons: Mapping[str, Lesson]) -> float | None:
    return average([1000 * lesson.cpu_seconds for lesson in lessons.values()])


def _as_mesh(result: Result, lessons: Mapping[str, Lesson]) -> Result:
    """With the pose of the mesh's frame, which the scenes are labelled in."""
    if result.object is None or result.pose is None:
        return result
    pose = result.pose @ lessons[result.object].offset
    position, orientation = pose[:3, 3].tolist(), orientation_of(pose).tolist()
    return replace(result, position=tuple(position), orientation=tuple(orientation))
