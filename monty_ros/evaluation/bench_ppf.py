"""OpenCV's point pair features (PPF) with ICP, beside us on the same masks."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.bench_scenes import find_scenes
from monty_ros.evaluation.excerpts import cut_scene
from monty_ros.evaluation.peer import run_script
from monty_ros.evaluation.scenes import write_scenes
from monty_ros.evaluation.scoring import SceneScore, read_scene_truth, score_scenes
from monty_ros.files import recognize
from monty_ros.geometry import orientation_of
from monty_ros.progress import Progress, quietly
from monty_ros.senses.scan import scan
from monty_ros.senses.segments import back_project

SCRIPT = Path(__file__).with_name("ppf_script.py")
NEEDS = "opencv-contrib-python-headless and scipy"
MODEL_POINTS = 8000
LEAST_POINTS = 200  # of a mask, for PPF to be asked about it
RENDERED = 2  # scenes, where none are given


@dataclass(frozen=True)
class Margin:
    times_faster: float | None
    times_as_many_found: float | None
    times_as_many_within_10_degrees: float | None


@dataclass(frozen=True)
class Ppf:
    """We always pick out of the whole memory. PPF does so only in the picking frames."""

    objects_in_memory: int
    ours: SceneScore
    ppf_told: SceneScore
    ours_in_picking_frames: SceneScore
    ppf_picking: SceneScore
    over_told: Margin
    over_picking: Margin


class Cloud(NamedTuple):
    """The points under one mask."""

    scene: Path
    frame: int
    name: str | None  # of the object that it shows, if that is labelled
    file: Path


class Placing(NamedTuple):
    pose: list[list[float]]
    fit: float
    preparing: float  # CPU seconds on the cloud, which all models share
    matching: float  # and on this model


def bench_ppf(
    meshes: Mapping[str, Path],
    peer: Path,
    labelled: Path | None = None,
    picking: int = 1,
    folder: Path | None = None,
    seed: int = 0,
    progress: Progress = quietly,
) -> Ppf:
    """`peer` is a Python with OpenCV's contrib modules. `folder` keeps the models for next time.

    PPF picks out of all the meshes in the first frame of each of the first `picking` scenes.
    """
    peer = peer.absolute() if peer.is_file() else peer  # a Path drops the ./ before a name
    if not shutil.which(peer):
        raise MontyError(f"Cannot run {peer}. --peer is the path of a Python that has {NEEDS}.")
    with scratch() as work:
        if labelled is None:
            count = max(picking, RENDERED)
            scenes = list(progress(write_scenes(meshes, work, count, seed), "Rendering", count))
        else:
            scenes = find_scenes(labelled, meshes)
        # Each frame is made a scene of its own, as PPF gains nothing from the frame before.
        split = [
            [cut_scene(scene, [n], work / f"{k}-{n}") for n in open_recording(scene).numbers]
            for k, scene in enumerate(scenes)
        ]
        frames, firsts = [*chain(*split)], [own[0] for own in split[:picking]]
        clouds = [cloud for frame in frames for cloud in _clouds(frame)]
        models = _prepare(meshes, folder or work, progress)
        trials = {n: [c for c in clouds if c.name == n or c.scene in firsts] for n in meshes}
        placed = _place(peer, trials, models, work / "trials.json", progress)
        told = [_answer(c, {c.name: placed[c][c.name]}) for c in clouds if c.name]
        picks = [_answer(cloud, placed[cloud]) for cloud in clouds if cloud.scene in firsts]
        ours = list(recognize(frames, models / "all.monty", masks=True, progress=progress))
        beside = [result for result in ours if Path(result.source or "") in firsts]
        a, b = (score_scenes(results, frames, meshes) for results in (ours, told))
        c, d = (score_scenes(results, firsts, meshes) for results in (beside, picks))
        return Ppf(len(meshes), a, b, c, d, _margin(a, b), _margin(c, d))


def _clouds(scene: Path) -> Iterator[Cloud]:
    (frame,) = open_recording(scene, masks=True)
    names = dict(enumerate(label[1] for label in read_scene_truth(scene)))
    points = back_project(frame.reading.depth, frame.reading.intrinsics)
    for index, mask in enumerate(frame.reading.masks or ()):
        if len(own := points[mask & (points[..., 2] > 0)]) >= LEAST_POINTS:
            np.save(file := scene / f"{index}.npy", own)
            yield Cloud(scene, frame.number, names.get(index), file)


def _prepare(meshes: Mapping[str, Path], folder: Path, progress: Progress) -> Path:
    """A folder of PPF's models and our memory. Python cannot save a trained PPF detector."""
    digest = hashlib.sha256()
    for name, path in meshes.items():
        digest.update(name.encode() + path.read_bytes())
    models = folder / f"ppf-{digest.hexdigest()[:12]}"
    if not (models / "done").exists():
        models.mkdir(parents=True, exist_ok=True)
        ai = AI()
        for number, (name, path) in enumerate(progress(meshes.items(), "Learning")):
            ai.learn(name, percepts := scan(read_mesh(path)))
            some = np.random.default_rng(0).permutation(percepts.surface)[:MODEL_POINTS]
            np.save(models / f"{number}.npy", np.hstack([some["location"], some["normal"]]))
        ai.save(models / "all.monty")
        (models / "done").touch()
    return models


def _place(
    peer: Path, trials: Mapping[str, list[Cloud]], models: Path, file: Path, progress: Progress
) -> dict[Cloud, dict[str, Placing]]:
    """Where PPF puts each model in each of the clouds that it is tried on."""
    asked = {
        name: {"model": models / f"{number}.npy", "clouds": [cloud.file for cloud in clouds]}
        for number, (name, clouds) in enumerate(trials.items())
        if clouds
    }
    file.write_text(json.dumps([*asked.values()], default=str))
    placed: dict[Cloud, dict[str, Placing]] = {}
    lines = progress(run_script([peer, SCRIPT, file], NEEDS), "PPF", len(asked))
    for name, placings in zip(asked, lines, strict=True):
        for cloud, placing in zip(trials[name], placings, strict=True):
            placed.setdefault(cloud, {})[name] = Placing(*placing)
    return placed


def _answer(cloud: Cloud, placings: Mapping[str, Placing]) -> Result:
    name, best = max(placings.items(), key=lambda item: item[1].fit)
    pose = np.array(best.pose)
    return Result(
        name,
        best.fit,
        position=tuple(pose[:3, 3].tolist()),
        orientation=tuple(orientation_of(pose).tolist()),
        source=str(cloud.scene),
        frame=cloud.frame,
        cpu_seconds=best.preparing + sum(placing.matching for placing in placings.values()),
    )


def _margin(ours: SceneScore, theirs: SceneScore) -> Margin:
    pairs = (
        (theirs.mean_cpu_ms, ours.mean_cpu_ms),
        (ours.found, theirs.found),
        (ours.within_10_degrees, theirs.within_10_degrees),
    )
    return Margin(*(a / b if a is not None and b else None for a, b in pairs))
