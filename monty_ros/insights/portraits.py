"""Small pictures of object models, and of models over a camera's frame."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor

from monty_ros.cortex.colour import to_rgb
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.geometry import Array, look_at, unit
from monty_ros.readings import CameraReading, Intrinsics

SLANT = 0.5, -1.0, 0.7
SIDES = dict(zip(("+x", "+y", "+z", "-x", "-y", "-z"), [*np.eye(3), *-np.eye(3)], strict=True))
CORNERS = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
BACKDROP, UNSEEN = "#2b2f36", "#c158dc"
LIGHT = unit([-0.4, -0.5, -1])  # in the optical frame
GRAZING = 0.25  # the cosine within which a point faces neither toward the eye nor away
CROP = 300, 225  # pixels


def portrait(model: ObjectModel, side: Sequence[float] | Array = SLANT, *, size: int) -> Array:
    """An RGB picture. Where it shows the model's inside, that side was never seen."""
    owner, normals = _splat(model, side, 2 * size)
    lit = 0.6 + 0.5 * np.abs(normals @ LIGHT)[:, None]
    unseen = normals[:, 2:] > GRAZING
    colours = np.where(unseen, ImageColor.getrgb(UNSEEN), to_rgb(model.points["colour"])) * lit
    palette = np.vstack([colours, ImageColor.getrgb(BACKDROP)]).clip(0, 255).astype(np.uint8)
    return cv2.resize(palette[owner], (size, size), interpolation=cv2.INTER_AREA)


def coverage(model: ObjectModel) -> float:
    """Of what shows of it from all round, the share that is a known surface, and not a hole."""
    shown = known = 0
    for side in (*SIDES.values(), *CORNERS):
        owner, normals = _splat(model, side, 48)
        facing = normals[owner[owner >= 0], 2]
        shown, known = shown + len(facing), known + int(np.sum(facing <= GRAZING))
    return known / max(shown, 1)


def close_up(frame: CameraReading, marks: Sequence[tuple[Array, str]]) -> Array:
    """The part of a frame around some points of its optical frame, each set drawn in its ink."""
    image, (width, height) = Image.fromarray(np.ascontiguousarray(as_rgb(frame))), CROP
    marks = [(project(points[points[:, 2] > 0.01], frame.intrinsics), ink) for points, ink in marks]
    pixels = np.vstack([np.empty((0, 2)), *(each for each, _ in marks)]).clip(0, image.size)
    low, high = (pixels.min(0), pixels.max(0)) if len(pixels) else (np.zeros(2), image.size)
    scale = min(max((1.6 * (high - low) / CROP).max(), 0.4), (np.array(image.size) / CROP).max())
    span = scale * np.array(CROP)
    corner = np.maximum(np.minimum((low + high - span) / 2, image.size - span), 0)
    box = (*corner, *(corner + span))
    crop = np.array(image.transform(CROP, Image.Transform.EXTENT, box, Image.Resampling.BILINEAR))
    for each, ink in marks:
        for x, y in ((each[::6] - corner) / scale).round():
            if 0 <= x < width and 0 <= y < height:
                cv2.circle(crop, (int(x), int(y)), 1, ImageColor.getrgb(ink), -1)
    return crop


def as_rgb(frame: CameraReading) -> Array:
    """With no colour, the nearer the lighter."""
    if frame.rgb is not None:
        return frame.rgb[..., :3]
    depth = np.nan_to_num(frame.depth).clip(0)
    return np.repeat((255 * (depth > 0) / (1 + depth)).astype(np.uint8)[..., None], 3, 2)


def project(points: Array, lens: Intrinsics) -> Array:
    """Columns and rows of points in the optical frame."""
    fx, fy, cx, cy = lens
    return np.asarray(points[..., :2] / points[..., 2:] * (fx, fy) + (cx, cy))


def _splat(model: ObjectModel, side: Sequence[float] | Array, size: int) -> tuple[Array, Array]:
    """Which point each pixel shows from far off on a side, or -1; and the normals as seen there."""
    turn, owner = look_at(side, (0, 0, 0))[:3, :3], np.full((size, size), -1)
    location, normals = model.points["location"], model.points["normal"] @ turn
    if not len(location):
        return owner, normals
    points = (location - (location.min(0) + location.max(0)) / 2) @ turn
    scale = 0.47 * size / (np.linalg.norm(points, axis=1).max() + model.spacing)
    radius = max(0.9 * model.spacing * scale, 1)
    disc = np.argwhere(np.ones([2 * int(radius) + 1] * 2)) - int(radius)
    disc = disc[np.hypot(*disc.T) <= radius]
    # The far face of a thin wall is as good as level with its near one, so it is pushed back.
    order = np.argsort(-points[:, 2] - 3 * model.spacing * (normals[:, 2] > GRAZING))
    spots = (points[order, None, :2] * scale + size / 2).astype(int) + disc
    column, row = np.moveaxis(spots.clip(0, size - 1), -1, 0)
    owner[row.ravel(), column.ravel()] = order.repeat(len(disc))  # the nearest comes last
    return owner, normals
