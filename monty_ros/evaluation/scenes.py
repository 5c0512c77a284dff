"""Rendered scenes of clutter in BOP layout, as a real RGB-D camera would have taken them."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from monty_ros.bodies.twin.pictures import Canvas
from monty_ros.bodies.twin.rendering import Skin, rays, render
from monty_ros.bodies.twin.solids import Solid
from monty_ros.errors import MontyError
from monty_ros.evaluation.camera_faults import Rng, measure_depth, photograph, rough_mask
from monty_ros.evaluation.clutter import Thing, arrange, junk
from monty_ros.geometry import Array, invert, look_at, make_pose, transform, unit
from monty_ros.readings import Intrinsics

SHAPE = 480, 640
DEPTH_SCALE = 0.1  # millimetres in one unit of a depth image
BASELINE = 0.075  # metres from the camera to its projector
TABLE_TOP_SIZE = 0.35  # metres; the camera backs away from anything larger
SHELF = 0.3  # the chance of walls close behind and beside the things

Drawn = list[tuple[Skin, Array]]


class Shot(NamedTuple):
    camera: Array  # the optical frame's pose
    intrinsics: Intrinsics


def write_scenes(
    meshes: Mapping[str, Path], folder: Path, count: int, seed: int = 0
) -> Iterator[Path]:
    """Write scenes of one frame each, yielding their folders. Strangers have no label."""
    if not meshes:
        raise MontyError("Scenes need at least one mesh.")
    ids = {name: number for number, name in enumerate(sorted(meshes), 1)}
    read = lru_cache(100)(lambda name: Solid.read(meshes[name]))
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        things = sorted(arrange(list(ids), read, rng), key=lambda thing: thing.name is None)
        shot, scene = _aim(things, rng), folder / f"{number:06d}"
        room = furniture(things, rng) + _drawn(junk(things, list(ids), read, rng))
        rgb, depth, owner = capture(things, room, shot, rng)
        masks = [owner == k for k in range(len(things))]
        _write_images(scene, rgb, depth, [rough_mask(mask, rng) for mask in masks])
        known = [thing for thing in things if thing.name]
        shown = [mask.sum() / _area(t, shot) for t, mask in zip(known, masks, strict=False)]
        _write_labels(scene, shot, known, ids, shown)
        yield scene


def _aim(things: list[Thing], rng: Rng) -> Shot:
    known = [thing for thing in things if thing.name] or things
    corners = np.vstack([thing.corners for thing in known])
    target = (corners.min(0) + corners.max(0)) / 2 + rng.normal(0, 0.015, 3)
    largest = max(np.ptp(thing.solid.corners, axis=0).max() for thing in known)
    distance = rng.uniform(0.5, 1.1) * max(largest / TABLE_TOP_SIZE, 1)
    elevation = np.radians(rng.uniform(18, 60))
    eye = target + distance * np.array([0, -np.cos(elevation), np.sin(elevation)])
    roll = make_pose(orientation=(0, 0, rng.normal(0, 0.04), 1))
    focal, (cx, cy) = rng.uniform(550, 1100), rng.normal((319.5, 239.5), 5)
    return Shot(look_at(eye, target) @ roll, Intrinsics(focal, focal, cx, cy))


def _drawn(things: list[Thing]) -> Drawn:
    return [(skin, thing.pose) for thing in things for skin in thing.solid.skins]


def _area(thing: Thing, shot: Shot) -> float:
    """In pixels, with nothing in the way, and with a border for what the frame cuts off."""
    fx, fy, cx, cy = np.divide(shot.intrinsics, 2)
    wide = Intrinsics(fx, fy, cx + SHAPE[1] / 4, cy + SHAPE[0] / 4)
    depth = render(_drawn([thing]), shot.camera, wide, SHAPE).depth
    return 4 * max(int(np.count_nonzero(depth)), 1)


def furniture(things: list[Thing], rng: Rng) -> Drawn:
    """A table under the things, a floor below it and, at times, the walls of a shelf."""
    square = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]])
    corners = np.vstack([thing.corners for thing in things if thing.corners[:, 2].min() < 0.001])
    (left, _, _), (_, back, _) = corners.min(0), corners.max(0)
    boards = [
        (half, make_pose((0, 0, height), (0, 0, *rng.normal(size=2))))
        for half, height in (
            (np.hypot(*corners[:, :2].T).max() + rng.uniform(0.05, 0.4), 0),
            (8, -rng.uniform(0.4, 0.8)),
        )
    ]
    if rng.random() < SHELF:
        boards.append((0.5, make_pose((0, back + rng.uniform(0, 0.1), 0), (1, 0, 0, 1))))
        boards.append((0.4, make_pose((min(left, -0.1) - 0.02, 0.2, 0), (0, 1, 0, 1))))
    drawn = []
    for half, pose in boards:
        tone = rng.uniform(40, 235) * (1 + rng.uniform(0, 0.35) * np.array([0.2, -0.3, -1]))
        tones = rng.normal(np.outer([1, rng.uniform(0.5, 1), 0.3], tone), 6)
        light, dark, check = map(tuple, tones.clip(0, 255).astype(int).tolist())
        top = Canvas(light).mottle(dark, tuple(rng.integers(3, 120, 2)))
        if rng.random() < 0.25:
            top.panel(check, 0.25, 0.25, 0.5, 0.5).panel(check, 0.75, 0.75, 0.5, 0.5)
        uv = half * square[..., :2] / rng.uniform(0.15, 0.6)
        drawn.append((Skin.of(half * square, uv=uv, texture=top.pixels), pose))
    return drawn


def capture(things: list[Thing], room: Drawn, shot: Shot, rng: Rng) -> tuple[Array, Array, Array]:
    """RGB, depth, and which thing each pixel shows, or -1."""
    objects = _drawn(things)
    drawn = objects + room
    image = render(drawn, shot.camera, shot.intrinsics, SHAPE)
    directions = rays(shot.intrinsics, SHAPE)
    points = transform(shot.camera, directions * image.depth[..., None])
    sight = unit(directions).astype(np.float32)

    lamp = unit(rng.normal((0, -0.4, 0), 0.5) * (1, 1, 0) + (0, 0, 1))
    lit = _reached(objects, look_at(2 * lamp, (0, 0, 0)), points)
    projector = shot.camera @ make_pose(
        (rng.choice([-1, 1]) * rng.uniform(0.3, 1) * BASELINE, 0, 0)
    )
    rgb = photograph(image, sight, lamp @ shot.camera[:3, :3], lit, rng)
    depth = measure_depth(image, sight, _reached(drawn, projector, points), shot.intrinsics.fx, rng)
    owners = [k for k, thing in enumerate(things) for _ in thing.solid.skins]
    return rgb, depth, np.array(owners + [-1] * (len(room) + 1))[image.owner]


def _reached(drawn: Drawn, source: Array, points: Array) -> Array:
    """Which points light from an optical frame reaches, by a shadow map."""
    side, focal = 1000, 800.0
    nearest = render(
        drawn, source, Intrinsics(focal, focal, side / 2, side / 2), (side, side)
    ).depth
    nearest = cv2.dilate(np.where(nearest > 0, nearest, 1e3), np.ones((3, 3), np.uint8))
    local = transform(invert(source), points)
    pixel = focal * local[..., :2] / np.maximum(local[..., 2:], 1e-3) + side / 2 + 0.5
    column, row = np.moveaxis(np.clip(pixel, 0, side - 1).astype(int), -1, 0)
    outside = (np.minimum(row, column) == 0) | (np.maximum(row, column) == side - 1)
    return np.asarray(outside | (local[..., 2] < nearest[row, column] + 0.003))


def _write_images(scene: Path, rgb: Array, depth: Array, masks: list[Array]) -> None:
    units = np.round(depth * 1000 / DEPTH_SCALE)
    images = {"rgb/000001": rgb, "depth/000001": (units * (units < 2**16)).astype(np.uint16)}
    for index, mask in enumerate(masks):
        images[f"mask_visib/000001_{index:06d}"] = np.uint8(255) * mask
    for stale in scene.glob("mask_visib/000001_*.png"):
        stale.unlink()
    for name, pixels in images.items():
        (scene / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(pixels).save(scene / f"{name}.png", compress_level=1)


def _write_labels(
    scene: Path, shot: Shot, known: list[Thing], ids: dict[str, int], shown: list[float]
) -> None:
    def bop(pose: Array, suffix: str) -> dict[str, object]:
        return {
            f"cam_R_{suffix}": pose[:3, :3].ravel().tolist(),
            f"cam_t_{suffix}": (1000 * pose[:3, 3]).tolist(),
        }

    fx, fy, cx, cy = shot.intrinsics
    into_camera = invert(shot.camera)
    camera = {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": DEPTH_SCALE}
    truth = [
        bop(into_camera @ pose, "m2c") | {"obj_id": ids[str(name)], "obj_name": name}
        for name, _, pose in known
    ]
    (scene / "scene_camera.json").write_text(json.dumps({1: camera | bop(into_camera, "w2c")}))
    (scene / "scene_gt.json").write_text(json.dumps({1: truth}))
    info = [{"visib_fract": min(share, 1.0)} for share in shown]
    (scene / "scene_gt_info.json").write_text(json.dumps({1: info}))
