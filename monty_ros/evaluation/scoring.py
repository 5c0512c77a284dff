"""Results against the truth. An average over nothing is None."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monty_ros.actions import Result
from monty_ros.errors import MontyError
from monty_ros.evaluation.labels import BOP_LABELS, Label, read_bop_labels, read_json
from monty_ros.geometry import Array, invert, make_pose, transform

FOUND_MM = 10.0  # of ADD-S
NEAR_MM = 50.0  # of ADD-S, within which a name is taken to be for a hidden object, and excused
ALIGNED_DEGREES = 10.0
SAMPLES = 14_000  # of a mesh's surface
PROBE_EVERY = 7  # of the samples, to average ADD-S over


class PoseError(NamedTuple):
    adds_mm: float  # the mean distance from the true surface to the reported one
    degrees: float  # of rotation, with no allowance for symmetry; NaN if it cannot be known


Measure = Callable[[str, Any, Any], PoseError]  # from a name, its true pose and the reported one
Verdict = Literal[
    "found",  # rightly named, and within FOUND_MM where both have a pose
    "misplaced",  # rightly named, but further off
    "missed",
    "false",  # a name that no label bears
    "hidden",  # less than half visible, so it counts neither way
    "stranger",  # labelled, but not in the memory
    "unknown",  # a Result that names nothing
    "unlabelled",  # a Result where the truth says nothing
]


class Outcome(NamedTuple):
    verdict: Verdict
    truth: Label | None
    result: Result | None = None
    error: PoseError | None = None

    @property
    def runner_up(self) -> str | None:
        """The object that the answer would otherwise have been, if the Result says."""
        return self.result.runner_up if self.result else None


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
    objects: int  # that are half visible, in all the labelled frames
    found: int  # rightly named, and within FOUND_MM
    within_10_degrees: int  # of those found
    precision: float | None  # the share of the names given that found an object
    mean_cpu_ms: float | None
    mean_adds_mm: float | None  # this and the next are over those found
    median_rotation_degrees: float | None


def surface_of(mesh_path: Path) -> KDTree:
    from monty_ros.bodies.recordings.meshes import read_mesh, sample_surface

    mesh = read_mesh(mesh_path)
    return KDTree(sample_surface(mesh.vertices[mesh.faces], SAMPLES))


def pose_error(surface: KDTree, true: Array, reported: Array) -> PoseError:
    """`surface` holds points in the object's own frame."""
    slip = invert(reported) @ true
    distances, _ = surface.query(transform(slip, surface.data[::PROBE_EVERY]))
    cosine = np.clip((np.trace(slip[:3, :3]) - 1) / 2, -1, 1)
    return PoseError(1000 * float(np.mean(distances)), float(np.degrees(np.arccos(cosine))))


def score_walks(results: Sequence[Result], folder: Path) -> WalkScore:
    """Score Results for any of the test walks that `write_walks` put in a folder."""
    truth = read_json(folder / "truth.json")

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
        *counts, average(steps), average(steps, np.median), *_averages(results, errors)
    )


def score_scenes(
    results: Sequence[Result], scenes: Sequence[Path], meshes: Mapping[str, Path]
) -> SceneScore:
    """Score Results for BOP scene folders whose scene_gt.json gives each object's `obj_name`.

    An object that is less than half visible is not expected, and naming it is not false.
    """
    answers: dict[tuple[Path, int | None], list[Result]] = {}
    for result in results:
        answers.setdefault((Path(result.source or "").resolve(), result.frame), []).append(result)

    @cache
    def surface(name: str) -> KDTree:
        if name not in meshes:
            raise MontyError(f"Scoring needs the mesh of {name!r}, which is in a scene.")
        return surface_of(meshes[name])

    outcomes = [
        outcome
        for scene in scenes
        for frame, labels in read_bop_labels(scene / BOP_LABELS).items()
        for outcome in judge(
            answers.get((scene.resolve(), frame), []),
            labels,
            lambda name, true, reported: pose_error(surface(name), true, reported),
        )
    ]
    errors = [o.error for o in outcomes if o.verdict == "found" and o.error]
    excused = sum(o.verdict == "hidden" and o.result is not None for o in outcomes)
    named = sum(result.object is not None for result in results) - excused
    objects = sum(o.truth is not None and o.truth.expected for o in outcomes)
    aligned = sum(error.degrees < ALIGNED_DEGREES for error in errors)
    precision = len(errors) / named if named else None
    return SceneScore(objects, len(errors), aligned, precision, *_averages(results, errors))


def judge(results: Sequence[Result], labels: Sequence[Label], measure: Measure) -> list[Outcome]:
    """Match one frame's Results with its labels, each at most once, and the closest first."""
    pairs = []
    for (i, label), (j, result) in product(enumerate(labels), enumerate(results)):
        if result.object == label.name:
            posed = label.pose is not None and result.pose is not None
            error = measure(label.name, label.pose, result.pose) if posed else None
            distance = error.adds_mm if error else 0
            if label.expected or distance < NEAR_MM:
                pairs.append((distance, not label.expected, i, j, error))
    matched: dict[int, Outcome] = {}
    used = set()
    for distance, hidden, i, j, error in sorted(pairs):
        if i not in matched and j not in used:
            verdict: Verdict = "found" if distance < FOUND_MM else "misplaced"
            matched[i] = Outcome("hidden" if hidden else verdict, labels[i], results[j], error)
            used.add(j)
    outcomes = [matched.get(i) or Outcome(_unanswered(each), each) for i, each in enumerate(labels)]
    left = (result for j, result in enumerate(results) if j not in used)
    return outcomes + [Outcome("false" if r.object else "unknown", None, r) for r in left]


def read_scene_truth(scene: Path) -> list[tuple[int, str, Array]]:
    """The frame, name and pose in the optical frame of every object in a BOP scene."""
    frames = read_bop_labels(scene / BOP_LABELS).items()
    return [(n, one.name, one.pose) for n, each in frames for one in each if one.pose is not None]


def _unanswered(label: Label) -> Verdict:
    return "missed" if label.expected else "hidden" if label.known else "stranger"


def _averages(
    results: Sequence[Result], errors: Sequence[PoseError]
) -> tuple[float | None, float | None, float | None]:
    return (
        average([1000 * result.cpu_seconds for result in results]),
        average([error.adds_mm for error in errors]),
        average([error.degrees for error in errors], np.median),
    )


def average(values: Sequence[float], how: Callable[..., Any] = np.mean) -> float | None:
    return float(how(values)) if values else None
