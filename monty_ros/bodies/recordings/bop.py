"""Scene folders in the layout of the BOP benchmark. Their ground truth is never opened."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from monty_ros.bodies.recordings.files import read_bytes, reading
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.errors import MontyError
from monty_ros.geometry import Array, invert, make_pose, orientation_of
from monty_ros.readings import CameraReading, Intrinsics

CAMERAS = "scene_camera.json"
IMAGE_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff"
MAX_BYTES = 100_000_000  # of any one file
MAX_PIXELS = 4096**2
MAX_MASKS = 256  # of one frame
RATE = 30  # image ids a second, where a scene has no stamps


@dataclass(frozen=True)
class Shot:
    """Where a frame's images are, and how to read them."""

    depth: Path
    colour: Path | None
    masks: tuple[Path, ...] | None
    intrinsics: Intrinsics
    per_metre: float  # units of the depth image
    pose: Array | None  # carries the camera into the scene's world
    stamp: float

    def read(self) -> CameraReading:
        raw = _read_image(self.depth, cv2.IMREAD_UNCHANGED)
        if raw.ndim != 2 or raw.dtype == np.uint8:
            raise MontyError(f"{self.depth}: a depth image must have one channel of 16 bits.")
        depth = np.divide(raw, self.per_metre, dtype=np.float32)  # to the last bit as in a bag
        depth[~((depth > 0) & (depth < np.inf))] = 0
        rgb = masks = None
        if self.colour is not None:
            as_stored = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
            image = _read_image(self.colour, as_stored, raw.shape)
            # A grey image says nothing of colour: it does not say that things are grey.
            rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else None
        if self.masks is not None:
            grey = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
            masks = tuple(_read_image(path, grey, raw.shape) > 0 for path in self.masks)
        return CameraReading(
            depth=depth, rgb=rgb, intrinsics=self.intrinsics, masks=masks, frame_id="camera"
        )


@dataclass(frozen=True)
class Scene:
    """Image ids and their readings, in order. A frame is decoded only when it is reached."""

    frames: dict[int, Shot]

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[tuple[int, CameraReading]]:
        return ((image_id, frame.read()) for image_id, frame in self.frames.items())


def open_scene(folder: str | Path, masks: bool = False) -> Recording:
    """It has the camera's poses if every frame has one, and they are not all the same."""
    shots = read_scene(folder, masks).frames
    poses = [shot.pose for shot in shots.values() if shot.pose is not None]
    posed = len(poses) == len(shots) and any(not np.array_equal(poses[0], p) for p in poses)

    def read(numbers: Sequence[int]) -> Iterator[Frame]:
        for number in numbers:
            shot = shots[number]
            seen = replace(shot.read(), stamp=shot.stamp)
            if posed and shot.pose is not None:
                seen = replace(seen, pose=shot.pose, frame_id="world")
            yield Frame(str(folder), number, seen, optical=True)

    return Recording(str(folder), [*shots], read, posed)


def read_scene(folder: str | Path, masks: bool = False) -> Scene:
    """A frame for each depth image. With `masks`, each has those of `mask_visib/`."""
    folder = Path(folder)
    with reading(folder / CAMERAS, "JSON that gives each image id a camera"):
        cameras = {
            int(k): v for k, v in json.loads(read_bytes(folder / CAMERAS, MAX_BYTES)).items()
        }
    depths = _images(folder / "depth")
    colours = _images(folder / "rgb")
    outlines = _images(folder / "mask_visib") if masks else {}
    if not depths:
        raise MontyError(f"{folder}: it has no depth images, such as depth/000001.png.")
    if masks and not outlines:
        raise MontyError(f"{folder}: it has no masks in mask_visib/. Leave out --masks.")
    if lost := colours.keys() - depths.keys():
        raise MontyError(f"{colours[min(lost)][0]}: its depth image is missing.")
    frames = {}
    for image_id, (depth, *_) in depths.items():
        if colours and image_id not in colours:
            raise MontyError(f"{depth}: its colour image is missing.")
        if len(own := outlines.get(image_id, ())) > MAX_MASKS:
            raise MontyError(f"{depth}: it has {len(own)} masks, past the limit of {MAX_MASKS}.")
        with reading(folder / CAMERAS, f"a sound camera for image {image_id}"):
            camera = _camera(cameras.get(image_id, {}), image_id)
        colour = colours[image_id][0] if colours else None
        frames[image_id] = Shot(depth, colour, tuple(own) if masks else None, *camera)
    return Scene(frames)


def _camera(entry: dict[str, Any], image_id: int) -> tuple[Intrinsics, float, Array | None, float]:
    for key in ("cam_K", "depth_scale"):
        if key not in entry:
            raise MontyError(f"it has no {key} for image {image_id}.")
    (fx, _, cx), (_, fy, cy), (*last, _) = np.array(entry["cam_K"], float).reshape(3, 3).tolist()
    scale = float(entry["depth_scale"])
    if any(last) or not np.isfinite([fx, fy, cx, cy, scale]).all() or min(fx, fy, scale) <= 0:
        raise MontyError(
            f"image {image_id} needs a cam_K of [fx, 0, cx, 0, fy, cy, 0, 0, 1], "
            "with fx, fy and depth_scale above 0."
        )
    stamp = float(entry.get("stamp_depth", image_id / RATE))
    return Intrinsics(fx, fy, cx, cy), 1000 / scale, _pose(entry), stamp


def _pose(entry: dict[str, Any]) -> Array | None:
    """Some data sets fill these keys with zeros or nulls where they have no pose."""
    turn, shift = (np.array(entry.get(key), float) for key in ("cam_R_w2c", "cam_t_w2c"))
    if (turn.size, shift.size) != (9, 3) or not np.isfinite([*turn.flat, *shift.flat]).all():
        return None
    turn = turn.reshape(3, 3)
    if np.linalg.det(turn) < 0 or not np.allclose(turn @ turn.T, np.eye(3), atol=0.01):
        return None
    return invert(make_pose(shift.ravel() / 1000, orientation_of(turn)))


def _images(folder: Path) -> dict[int, list[Path]]:
    """The images `<id>` or `<id>_<index>` by id, both in numerical order."""
    numbered = sorted(
        ([int(number) for number in path.stem.split("_")], path)
        for path in folder.glob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES and all(map(str.isdecimal, path.stem.split("_")))
    )
    images: dict[int, list[Path]] = {}
    for (image_id, *_), path in numbered:
        images.setdefault(image_id, []).append(path)
    return images


def _read_image(path: Path, flags: int, shape: tuple[int, ...] | None = None) -> Array:
    with reading(path, "an image"):
        data = read_bytes(path, MAX_BYTES)
        header = Image.open(io.BytesIO(data))  # OpenCV cannot tell a size without decoding
        width, height = header.size
        if width * height > MAX_PIXELS:
            raise MontyError(f"{width} x {height} pixels is past the limit of 4096 x 4096.")
        if shape not in (None, (height, width)):
            raise MontyError(f"it is {width} x {height} pixels, unlike its depth image.")
        header.verify()
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if image is None or (header.format == "JPEG" and b"\xff\xd9" not in data[-1024:]):
            raise MontyError("the image is cut off or damaged.")
    return image
