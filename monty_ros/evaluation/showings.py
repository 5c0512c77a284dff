"""Rendered recordings of someone showing an object to a camera, in BOP layout with no labels."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import trimesh

from monty_ros.bodies.twin.rendering import Skin
from monty_ros.bodies.twin.solids import Solid
from monty_ros.evaluation.camera_faults import Rng
from monty_ros.evaluation.clutter import Thing, hand
from monty_ros.evaluation.scenes import Shot, capture, furniture
from monty_ros.geometry import Array, invert, look_at, make_pose, transform, unit
from monty_ros.readings import Intrinsics
from monty_ros.teaching.alignment import twists

WAYS = "posed", "unposed", "turntable", "hand"
FRAMES = 24
LENS = Intrinsics(615.0, 615.0, 319.5, 239.5)
POSE_NOISE = np.repeat([0.004, 0.003], 3)  # radians and metres, of a recorded pose, on each axis
SHAKE = np.repeat([0.02, 0.006], 3)  # of a hand
LIFT = 0.12  # metres over the table, of a thing in the hand
WRIST = np.radians(240)


class Moment(NamedTuple):
    things: list[Thing]  # the first is the one shown
    camera: Array

    @property
    def truth(self) -> Array:
        """The shown thing's pose in the optical frame."""
        return invert(self.camera) @ self.things[0].pose


def stage(solid: Solid, rest: Array, way: str, rng: Rng, frames: int = FRAMES) -> Iterator[Moment]:
    """A thing that lies in the turn `rest`, between two others, shown in one of the WAYS."""
    shown = Thing("shown", solid, solid.stand(rest, np.zeros(3)))
    size = float(np.linalg.norm(np.ptp(shown.corners, axis=0)))
    others = [_block(side * (size / 2 + 0.09), rng) for side in (-1, 1)]
    moving, axis = [shown], np.array([0.0, 0.0, 2 * np.pi])
    if way == "hand":
        shown.pose[2, 3] += LIFT + size / 2
        moving.append(hand(shown, rng))
        axis = WRIST * moving[1].pose[:3, 2]
    middle, distance = (shown.corners.min(0) + shown.corners.max(0)) / 2, max(2.2 * size, 0.5)

    def aim(bearing: float, elevation: float) -> Array:
        away = unit([np.sin(bearing), -np.cos(bearing), np.tan(elevation)])
        return look_at(middle + distance * away, middle)

    def shake() -> Array:
        return twists(rng.normal(0, SHAKE, (1, 6)), middle)[0]

    for share in (np.arange(frames) + rng.uniform(-0.2, 0.2, frames)) / frames:
        if way in ("posed", "unposed"):
            camera = aim(2 * np.pi * share, 0.65 + 0.2 * np.sin(4 * np.pi * share))
            yield Moment([shown, *others], shake() @ camera)
        else:
            turn = twists(np.append(share * axis, np.zeros(3))[None], middle)[0]
            turn = shake() @ turn if way == "hand" else turn
            turned = [thing._replace(pose=turn @ thing.pose) for thing in moving]
            yield Moment([*turned, *others], aim(0, 0.6))


def film(moments: Sequence[Moment], folder: Path, posed: bool, rng: Rng) -> Path:
    """Light and the camera's faults are drawn afresh for each frame, which is harsher than life."""
    room, cameras = furniture(moments[0].things, rng)[:2], {}
    fx, fy, cx, cy = LENS
    for number, (things, camera) in enumerate(moments):
        rgb, depth, _ = capture(things, room, Shot(camera, LENS), rng)
        for kind, pixels in ("rgb", rgb), ("depth", np.round(1000 * depth).astype(np.uint16)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(pixels).save(folder / kind / f"{number:06d}.png", compress_level=1)
        cameras[number] = {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": 1}
        if posed:
            back = invert(camera @ twists(rng.normal(0, POSE_NOISE, (1, 6)), np.zeros(3))[0])
            cameras[number]["cam_R_w2c"] = back[:3, :3].ravel().tolist()
            cameras[number]["cam_t_w2c"] = (1000 * back[:3, 3]).tolist()
    (folder / "scene_camera.json").write_text(json.dumps(cameras))
    return folder


def _block(x: float, rng: Rng) -> Thing:
    size = rng.uniform(0.03, 0.07, 3)
    triangles = transform(make_pose((0, 0, size[2] / 2)), trimesh.creation.box(size).triangles)
    return Thing(None, Solid([Skin.of(triangles, rng.random(3))]), make_pose((x, 0, 0)))
