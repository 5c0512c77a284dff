"""Rendered table scenes in BOP layout, as a real RGB-D camera would have taken them."""

import json
from collections.abc import Iterator, Mapping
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
from monty_ros.geometry import Array, invert, look_at, make_pose, transform, unit
from monty_ros.readings import Intrinsics

SHAPE = 480, 640
DEPTH_SCALE = 0.1  # millimetres in one unit of a depth image
BASELINE = 0.075  # metres from the camera to its projector
TABLE_TOP_SIZE = 0.35  # metres; the camera backs away from anything larger
VISIBLE = 0.5  # the share of each object that should be in sight
ATTEMPTS = 40  # at such an arrangement, after which the best will do

# A footprint is how far an object reaches in each of these directions.
COMPASS = np.array([wave(np.arange(24) * np.pi / 12) for wave in (np.cos, np.sin)])

Drawn = list[tuple[Skin, Array]]


class Stage(NamedTuple):
    poses: list[Array]  # of the objects, over a table at z = 0
    camera: Array
    intrinsics: Intrinsics


def write_scenes(
    meshes: Mapping[str, Path], folder: Path, count: int, seed: int = 0
) -> Iterator[Path]:
    """Write scenes of one frame and 3 to 6 of the named meshes, yielding each scene's folder."""
    if not meshes:
        raise MontyError("Scenes need at least one mesh.")
    ids = {name: number for number, name in enumerate(sorted(meshes), 1)}
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        names = rng.permutation(list(ids))[: rng.integers(3, 7)].tolist()
        solids = [Solid.read(meshes[name]) for name in names]
        stage = _best_stage(solids, rng)
        scene = folder / f"{number:06d}"
        _write_images(scene, *_capture(solids, stage, rng))
        _write_labels(scene, stage, {name: ids[name] for name in names})
        yield scene


def _best_stage(solids: list[Solid], rng: Rng) -> Stage:
    tried = []
    for _ in range(ATTEMPTS):
        stage = _stage(solids, rng)
        tried.append((_least_visible(solids, stage), stage))
        if tried[-1][0] >= VISIBLE:
            break
    return max(tried, key=lambda attempt: attempt[0])[1]


def _stage(solids: list[Solid], rng: Rng) -> Stage:
    """Slide each object out from the middle until it is clear of the others, and aim a camera."""
    poses, placed, footprints = [], [], list[Array]()
    for solid in solids:
        pose = solid.stand(solid.resting(rng, upright=rng.random() < 0.4), np.zeros(3))
        reach = (transform(pose, solid.corners)[:, :2] @ COMPASS).max(0)
        step = 0.02 * unit(rng.normal(size=2))
        while any((np.roll(reach, len(reach) // 2) + other > 0).all() for other in footprints):
            reach += step @ COMPASS
            pose[:2, 3] += step
        poses.append(pose)
        footprints.append(reach)
        placed.append(transform(pose, solid.corners))

    corners = np.vstack(placed)
    target = (corners.min(0) + corners.max(0)) / 2 + rng.normal(0, 0.015, 3)
    largest = max(np.ptp(solid.corners, axis=0).max() for solid in solids)
    distance = rng.uniform(0.5, 1.1) * max(largest / TABLE_TOP_SIZE, 1)
    elevation = np.radians(rng.uniform(18, 60))
    eye = target + distance * np.array([0, -np.cos(elevation), np.sin(elevation)])
    roll = make_pose(orientation=(0, 0, rng.normal(0, 0.04), 1))
    focal, (cx, cy) = rng.uniform(550, 1100), rng.normal((319.5, 239.5), 5)
    return Stage(poses, look_at(eye, target) @ roll, Intrinsics(focal, focal, cx, cy))


def _drawn(solids: list[Solid], poses: list[Array]) -> tuple[Drawn, Array]:
    """Every skin with its pose, and which solid each belongs to."""
    owners = np.repeat(range(len(solids)), [len(solid.skins) for solid in solids])
    skins = [skin for solid in solids for skin in solid.skins]
    return [(skin, poses[owner]) for skin, owner in zip(skins, owners, strict=True)], owners


def _least_visible(solids: list[Solid], stage: Stage) -> float:
    """Judged at a quarter of the resolution, with a border for what the frame cuts off."""
    fx, fy, cx, cy = np.divide(stage.intrinsics, 4)
    rows, columns = SHAPE[0] // 4, SHAPE[1] // 4
    drawn, owners = _drawn(solids, stage.poses)
    seen = render(drawn, stage.camera, Intrinsics(fx, fy, cx, cy), (rows, columns)).owner
    wide = Intrinsics(fx, fy, cx + columns / 2, cy + rows / 2), (2 * rows, 2 * columns)
    whole = [
        np.count_nonzero(render([(s, pose) for s in solid.skins], stage.camera, *wide).depth)
        for solid, pose in zip(solids, stage.poses, strict=True)
    ]
    pixels = np.bincount(owners[seen[seen >= 0]], minlength=len(solids))
    return float((pixels / np.maximum(whole, 1)).min())


def _furniture(reach: float, rng: Rng) -> Drawn:
    """A table that reaches at least so many metres from the origin, and a floor below it."""
    square = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]])
    drawn = []
    for half, height in (reach + rng.uniform(0.05, 0.4), 0.0), (8.0, -rng.uniform(0.4, 0.8)):
        tone = rng.uniform(40, 235) * (1 + rng.uniform(0, 0.35) * np.array([0.2, -0.3, -1]))
        tones = rng.normal(np.outer([1, rng.uniform(0.5, 1), 0.3], tone), 6)
        light, dark, check = map(tuple, tones.clip(0, 255).astype(int).tolist())
        top = Canvas(light).mottle(dark, tuple(rng.integers(3, 120, 2)))
        if rng.random() < 0.25:
            top.panel(check, 0.25, 0.25, 0.5, 0.5).panel(check, 0.75, 0.75, 0.5, 0.5)
        uv = half * square[..., :2] / rng.uniform(0.15, 0.6)
        pose = make_pose((0, 0, height), (0, 0, *rng.normal(size=2)))
        drawn.append((Skin.of(half * square, uv=uv, texture=top.pixels), pose))
    return drawn


def _capture(solids: list[Solid], stage: Stage, rng: Rng) -> tuple[Array, Array, list[Array]]:
    objects, owners = _drawn(solids, stage.poses)
    reach = max(np.hypot(*transform(pose, s.triangles)[..., :2].T).max() for s, pose in objects)
    drawn = objects + _furniture(reach, rng)
    image = render(drawn, stage.camera, stage.intrinsics, SHAPE)
    directions = rays(stage.intrinsics, SHAPE)
    points = transform(stage.camera, directions * image.depth[..., None])
    sight = unit(directions).astype(np.float32)

    lamp = unit(rng.normal((0, -0.4, 0), 0.5) * (1, 1, 0) + (0, 0, 1))
    lit = _reached(objects, look_at(2 * lamp, (0, 0, 0)), points)
    projector = stage.camera @ make_pose(
        (rng.choice([-1, 1]) * rng.uniform(0.3, 1) * BASELINE, 0, 0)
    )
    rgb = photograph(image, sight, lamp @ stage.camera[:3, :3], lit, rng)
    depth = measure_depth(
        image, sight, _reached(drawn, projector, points), stage.intrinsics.fx, rng
    )
    masks = [np.isin(image.owner, np.flatnonzero(owners == i)) for i in range(len(solids))]
    return rgb, depth, [rough_mask(mask, rng) for mask in masks]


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


def _write_labels(scene: Path, stage: Stage, ids: dict[str, int]) -> None:
    def bop(pose: Array, suffix: str) -> dict[str, object]:
        return {
            f"cam_R_{suffix}": pose[:3, :3].ravel().tolist(),
            f"cam_t_{suffix}": (1000 * pose[:3, 3]).tolist(),
        }

    fx, fy, cx, cy = stage.intrinsics
    into_camera = invert(stage.camera)
    camera = {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": DEPTH_SCALE}
    truth = [
        bop(into_camera @ pose, "m2c") | {"obj_id": ids[name], "obj_name": name}
        for name, pose in zip(ids, stage.poses, strict=True)
    ]
    (scene / "scene_camera.json").write_text(json.dumps({1: camera | bop(into_camera, "w2c")}))
    (scene / "scene_gt.json").write_text(json.dumps({1: truth}))
