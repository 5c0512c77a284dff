"""Labels, which say what is really there, and how BOP keeps them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from monty_ros.bodies.recordings.files import read_bytes, reading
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
    frame_id: str | None = None  # of the pose, if a truth file says

    @property
    def expected(self) -> bool:
        return self.known and (self.visible is None or self.visible >= VISIBLE)


# By frame, where None stands for every one. An empty list says that nothing is there.
Frames = dict[int | None, list[Label]]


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
