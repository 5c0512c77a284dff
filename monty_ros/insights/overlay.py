"""A camera's view, with the models that were recognised drawn where the AI believes them to be."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from monty_ros.actions import Result
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.geometry import Array, invert, transform
from monty_ros.insights.portraits import as_rgb, project
from monty_ros.readings import CameraReading

INKS = "#00e5ff", "#ff4fd8", "#76ff03", "#ffd600", "#b388ff", "#ff9100"
AXES = "#ff3b30", "#34c759", "#0a84ff"  # x, y and z, as in RViz
AXIS = 0.05  # metres
HIDDEN = 0.012  # metres behind what the camera saw, past which a point is not drawn
PLATE = {"boxstyle": "round,pad=0.4", "facecolor": "#15181e", "alpha": 0.9}


def draw_results(
    frame: CameraReading,
    results: Sequence[Result],
    memory: Mapping[str, ObjectModel],
    notes: Sequence[tuple[str, Array]] = (),
) -> Figure:
    """Each note is a text to put over some points of the fixed frame."""
    (height, width), lens = frame.depth.shape, frame.intrinsics
    figure = Figure(figsize=(12.8, 12.8 * height / width), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(as_rgb(frame))
    axes.autoscale(False)
    axes.set_axis_off()
    named = [(r.object, r.confidence, r.pose) for r in results if r.object and r.pose is not None]
    for (name, confidence, pose), ink in zip(named, cycle(INKS)):
        placed = invert(frame.pose) @ pose
        points = transform(placed, memory[name].points["location"])
        pixels = project(points, lens)
        column, row = np.clip(pixels.round().astype(int), 0, (width - 1, height - 1)).T
        seen = points[:, 2] < frame.depth[row, column] + HIDDEN
        axes.scatter(pixels[seen, 0], pixels[seen, 1], s=3.5, color=ink, linewidths=0)
        origin, *tips = project(transform(placed, AXIS * np.eye(4, 3, -1)), lens)
        for tip, colour in zip(tips, AXES, strict=True):
            axes.plot(*np.transpose([origin, tip]), color=colour, lw=2.5, solid_capstyle="round")
        _label(axes, pixels, f"{name}  {confidence:.0%}", ink)
    for text, points in notes:
        _label(axes, project(transform(invert(frame.pose), points), lens), text, "lightgrey")
    caption = f"{len(named)} named in one RGB-D frame. Dots are learned models, at the poses found."
    figure.text(0.5, 0.03, caption, color="white", size=13, ha="center", bbox=PLATE)
    return figure


def _label(axes: Axes, pixels: Array, text: str, ink: str) -> None:
    (left, top), (right, _) = pixels.min(0), pixels.max(0)
    axes.annotate(
        text,
        ((left + right) / 2, top),
        (0, 16),
        textcoords="offset points",
        color=ink,
        size=14,
        weight="bold",
        ha="center",
        parse_math=False,
        bbox=PLATE | {"edgecolor": ink},
    )
