"""Results against the truth. An average over nothing is None."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from scipy.spatial import KDTree

from monty_ros.actions import Result
from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.bodies.recordings.meshes import read_mesh
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, transform

MAX_BYTES = 200_000_000  # of a file of labels
FOUND_MM = 10.0  # of ADD-S
ALIGNED_DEGREES = 10.0
SAMPLES = 14_000  # of a mesh's surface
PROBE_EVERY = 7  # of the samples, to average ADD-S over


class PoseError(NamedTuple):
    adds_mm: float  # the mean distance from the true surface to the reported one
    degrees: float  # of rotation, with no allowance for symmetry


@dataclass(frozen=True)
class WalkScore:
    episodes: int
    correct: int
    wrong: int
    unknown: int
    mean_steps: float | None
    median_steps: float | None
    mean_cpu_ms: float | None
    mean_adds_mm: float | None  # this and the next are over the correct ones
    median_rotation_degrees: float | None


@dataclass(frozen=True)
class SceneScore:
    objects: int  # in all the labelled frames, whether or not a Result mentions them
    found: int  # rightly named, and within FOUND_MM
    within_10_degrees: int  # of those found
    precision: float | None  # the share of the names given that found an object
    mean_cpu_ms: float | None
    mean_adds_mm: float | None  # this and the next are over those found
    median_rotation_degrees: float | None


def surface_of(mesh_path: Path) -> KDTree:
    mesh = read_mesh(mesh_path)
    shape = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    return KDTree(trimesh.sample.sample_surface(shape, SAMPLES, seed=0)[0])


def pose_error(surface: KDTree, true: Array, reported: Array) -> PoseError:
    """`surface` holds points in the object's own frame."""
    slip = invert(reported) @ true
    distances, _ = surface.query(transform(slip, surface.data[::PROBE_EVERY]))
    cosine = np.clip((np.trace(slip[:3, :3]) - 1) / 2, -1, 1)
    return PoseError(1000 * float(np.mean(distances)), float(np.degrees(np.arccos(cosine))))


def score_walks(results: Sequence[Result], folder: Path) -> WalkScore:
    """Score Results for any of the test walks that `write_walks` put in a folder."""
    truth = _labels(folder / "truth.json")

    @cache
    def surface(name: str) -> KDTree:
        with np.load(folder / "learn" / f"{name}.npz") as learned:
            return KDTree(learned["location"])

    errors, correct = [], 0
    for result in results:
        if (true := truth.get(Path(result.source or "").name)) is None:
            raise MontyError(f"{result.source} is not one of the test walks in {folder}.")
        correct += result.object == true["object"]
        if result.object == true["object"] and result.pose is not None:
            pose = make_pose(true["position"], true["orientation"])
            errors.append(pose_error(surface(result.object), pose, result.pose))
    unknown = sum(result.object is None for result in results)
    steps = [result.steps for result in results]
    counts = len(results), correct, len(results) - correct - unknown, unknown
    return WalkScore(
        *counts, _average(steps), _average(steps, np.median), *_averages(results, errors)
    )


def score_scenes(
    results: Sequence[Result], scenes: Sequence[Path], meshes: Mapping[str, Path]
) -> SceneScore:
    """Score Results for BOP scene folders whose scene_gt.json gives each object's `obj_name`."""
    unclaimed: dict[tuple[Path, int | None, str], list[Array]] = {}
    for result in results:
        if result.object is not None and result.pose is not None:
            key = Path(result.source or "").resolve(), result.frame, result.object
            unclaimed.setdefault(key, []).append(result.pose)

    @cache
    def surface(name: str) -> KDTree:
        if name not in meshes:
            raise MontyError(f"Scoring needs the mesh of {name!r}, which is in a scene.")
        return surface_of(meshes[name])

    errors = []
    present = [(scene.resolve(), *label) for scene in scenes for label in read_scene_truth(scene)]
    for scene, frame, name, true in present:
        poses = unclaimed.get((scene, frame, name), [])
        fits = [pose_error(surface(name), true, pose) for pose in poses]
        if fits and (best := min(fits)).adds_mm < FOUND_MM:
            errors.append(best)
            del poses[fits.index(best)]
    named = sum(result.object is not None for result in results)
    aligned = sum(error.degrees < ALIGNED_DEGREES for error in errors)
    precision = len(errors) / named if named else None
    return SceneScore(len(present), len(errors), aligned, precision, *_averages(results, errors))


def read_scene_truth(scene: Path) -> list[tuple[int, str, Array]]:
    """The frame, name and pose in the optical frame of every object in a BOP scene."""
    path, truth = scene / "scene_gt.json", []
    frames = _labels(path)
    with reading(path, "BOP labels with an obj_name for each object"):
        for frame, labels in frames.items():
            for label in labels:
                pose = make_pose(np.divide(label["cam_t_m2c"], 1000))
                pose[:3, :3] = np.reshape(label["cam_R_m2c"], (3, 3))
                truth.append((int(frame), label["obj_name"], pose))
    return truth


def _labels(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(read_bytes(path, MAX_BYTES))


def _averages(
    results: Sequence[Result], errors: Sequence[PoseError]
) -> tuple[float | None, float | None, float | None]:
    return (
        _average([1000 * result.cpu_seconds for result in results]),
        _average([error.adds_mm for error in errors]),
        _average([error.degrees for error in errors], np.median),
    )


def _average(values: Sequence[float], how: Callable[..., Any] = np.mean) -> float | None:
    return float(how(values)) if values else None
