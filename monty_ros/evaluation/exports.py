"""An evaluation as JSON and as BOP's CSV, and its comparison with an earlier one."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from monty_ros.bodies.recordings.files import reading
from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluation import Evaluation, Summary
from monty_ros.evaluation.labels import read_json
from monty_ros.geometry import invert

TOLERANCE = 0.02  # by which a share may fall
POSE_TOLERANCE = 1.0  # millimetres by which the mean ADD-S may rise
BOP_HEADER = "scene_id,im_id,obj_id,score,R,t,time"
GATED = "labelled_frames", "objects", "found", "accuracy", "precision", "mean_adds_mm"


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    outcomes = [
        {
            "source": trial.source,
            "frame": trial.frame,
            "verdict": outcome.verdict,
            "truth": outcome.truth and outcome.truth.name,
            "runner_up": outcome.runner_up,
        }
        | {
            key: getattr(outcome.result, key, None)
            for key in ("object", "confidence", "position", "orientation", "frame_id", "track")
        }
        | {
            key: None if math.isnan(value := getattr(outcome.error, key, math.nan)) else value
            for key in ("adds_mm", "degrees")
        }
        for trial, outcome in evaluation.outcomes()
    ]
    about = {"model": evaluation.model, "partial": bool(evaluation.faults)}
    return about | asdict(evaluation.summary) | {"faults": evaluation.faults, "outcomes": outcomes}


def as_bop_csv(evaluation: Evaluation) -> tuple[str, set[str]]:
    """The text, and the names that are left out of it for want of an id.

    An id comes from the labels, or from a name such as obj_000005. A scene's is its folder's name,
    or else its place among the inputs.
    """
    labels = (outcome.truth for _, outcome in evaluation.outcomes() if outcome.truth)
    named = (re.fullmatch(r"obj_(\d+)", name) for name in evaluation.memory)
    ids = {found[0]: int(found[1]) for found in named if found}
    ids |= {label.name: label.bop_id for label in labels if label.bop_id is not None}
    folders = {source: Path(source).resolve().name for source in evaluation.recordings}
    scenes = {
        s: int(name) if name.isdecimal() else n for n, (s, name) in enumerate(folders.items())
    }
    lines, left_out = [BOP_HEADER], set()
    for trial, (_, _, result, _) in evaluation.outcomes():
        if trial.frame is None or not (result and result.object) or result.pose is None:
            continue
        if result.object not in ids:
            left_out.add(result.object)
            continue
        pose = invert(trial.eye) @ result.pose
        turn, shift = (
            " ".join(f"{n:.9g}" for n in v) for v in (pose[:3, :3].flat, 1000 * pose[:3, 3])
        )
        where = f"{scenes[trial.source]},{trial.frame},{ids[result.object]}"
        lines.append(f"{where},{result.confidence:.6g},{turn},{shift},{trial.latency:.6g}")
    return "\n".join(lines) + "\n", left_out


def check_bop_csv(path: Path) -> None:
    """Earlier results may be written over, but no other table, such as the truth."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise MontyError(f"{path}: name a file that ends in .csv.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(BOP_HEADER)) not in (b"", BOP_HEADER.encode()):
                raise MontyError(f"{path} exists, and is not BOP's results. Choose another name.")


def read_baseline(path: str | Path) -> dict[str, float | None]:
    earlier = read_json(Path(path))
    with reading(Path(path), "what `monty evaluate --json` prints"):
        keys = [each.name for each in fields(Summary) if each.name in (*GATED, *earlier)]
        figures = {key: None if earlier[key] is None else float(earlier[key]) for key in keys}
        if not figures["labelled_frames"]:
            raise MontyError("that run had no truth, so there is nothing to compare.")
        return figures


def regressions(
    now: Summary, before: Mapping[str, float | None], tolerance: float = TOLERANCE
) -> list[str]:
    """How it is worse than an earlier run. Times are not compared, as machines differ."""
    if now.labelled_frames != before["labelled_frames"]:
        raise MontyError(
            f"The baseline has {before['labelled_frames']:.0f} labelled frames, and this run "
            f"{now.labelled_frames}. Compare runs on the same inputs and truth."
        )
    worse = []
    # By count too, or forgetting the objects that it misses would pass for getting better.
    if now.found < (before["found"] or 0) - tolerance * (before["objects"] or 0):
        worse.append(f"found fell from {before['found']:.0f} to {now.found}")
    for key in "accuracy", "precision":
        # Where no name was given, none was false.
        old, new = (1.0 if v is None else v for v in (before[key], getattr(now, key)))
        if new < old - tolerance:
            worse.append(f"{key} fell from {old:.1%} to {new:.1%}")
    old_mm, new_mm = before["mean_adds_mm"], now.mean_adds_mm
    if old_mm is not None and new_mm is not None and new_mm > old_mm + POSE_TOLERANCE:
        worse.append(f"the mean ADD-S rose from {old_mm:.1f} to {new_mm:.1f} mm")
    return worse
