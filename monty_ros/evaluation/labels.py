"""Files of ground truth: BOP's labels, and a truth file of the user's."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, make_pose

BOP_LABELS, BOP_VISIBILITY = "scene_gt.json", "scene_gt_info.json"
MAX_BYTES = 200_000_000
VISIBLE = 0.5  # of an object, for it to be expected


class Label(NamedTuple):
    name: str
    pose: Array | None = None  # carries the object into the frame that Results are in
    visible: float | None = None  # the share of it that is in view, if that is known
    known: bool = True  # to the memory
    optical: bool = False  # the pose is still in the camera's frame
    bop_id: int | None = None

    @property
    def expected(self) -> bool:
        return self.known and (self.visible is None or self.visible >= VISIBLE)


# By source and frame, where None stands for every one. An empty list says that nothing is there.
Labels = dict[tuple[str | None, int | None], list[Label]]


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(read_bytes(path, MAX_BYTES))


def read_bop_labels(path: Path) -> dict[int, list[Label]]:
    """An object with no `obj_name` is named as BOP names its mesh, such as obj_000005."""
    frames, beside = read_json(path), path.with_name(BOP_VISIBILITY)
    infos = read_json(beside) if path.name == BOP_LABELS and beside.exists() else {}
    with reading(path, "BOP labels"):
        return {
            int(frame): [
                _bop_label(entry, infos[frame][i] if frame in infos else {})
                for i, entry in enumerate(entries)
            ]
            for frame, entries in frames.items()
        }


def read_truth(path: Path) -> Labels:
    """Lines of JSON like those of Results, or a list of them; or else labels by frame, as BOP's."""
    with reading(path, "JSON, or a line of JSON for each object"):
        data = read_bytes(path, MAX_BYTES)
        try:
            entries = json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            entries = [json.loads(line) for line in error.doc.splitlines() if line.strip()]
    if isinstance(entries, dict) and "object" not in entries:
        return {(None, frame): labels for frame, labels in read_bop_labels(path).items()}
    labels: Labels = defaultdict(list)
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        try:
            source, frame, found = _entry(entry)
        except (TypeError, ValueError) as error:
            raise MontyError(f"{path}: entry {number} is no label: {error}.") from error
        labels[source, frame] += found
    return dict(labels)


def _entry(entry: Any) -> tuple[str | None, int | None, list[Label]]:
    if not (isinstance(entry, dict) and isinstance(entry.get("object", 0), str | None)):
        raise TypeError('it needs an "object": a name, or null')
    source, frame, name = entry.get("source"), entry.get("frame"), entry["object"]
    if not (isinstance(source, str | None) and isinstance(frame, int | None)):
        raise TypeError('its "source" must be text, and its "frame" a whole number')
    position, orientation, pose = entry.get("position"), entry.get("orientation"), None
    if position is not None or orientation is not None:
        position, orientation = np.array(position, float), np.array(orientation, float)
        shaped = position.shape == (3,) and orientation.shape == (4,)
        if not (shaped and np.isfinite([*position, *orientation]).all() and orientation.any()):
            raise ValueError('a pose is a "position" of 3 numbers and an "orientation" of 4')
        pose = make_pose(position, orientation)
    visible = None if entry.get("visible") is None else float(entry["visible"])
    return source, frame, [Label(name, pose, visible)] if name else []


def _bop_label(entry: Any, info: dict[str, Any]) -> Label:
    if isinstance(entry, str):
        return Label(entry)
    pose = make_pose(np.divide(entry["cam_t_m2c"], 1000))
    pose[:3, :3] = np.reshape(entry["cam_R_m2c"], (3, 3))
    if not np.isfinite(pose).all():
        raise ValueError("a pose is not finite")
    number = int(entry["obj_id"]) if "obj_id" in entry or "obj_name" not in entry else None
    name = str(entry.get("obj_name") or f"obj_{number:06d}")
    return Label(name, pose, float(info.get("visib_fract", 1)), optical=True, bop_id=number)
