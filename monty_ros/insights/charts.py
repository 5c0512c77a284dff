"""A plain picture of a room."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from monty_ros.bodies.twin.rendering import render
from monty_ros.geometry import Array, invert, look_at, transform
from monty_ros.insights.portraits import project
from monty_ros.readings import Intrinsics

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment

SLANT = look_at((0.5, -1, 0.7), (0, 0, 0))[:3, :3] * (1, -1, 1)  # columns: right, up and away
SHAPE, LENS = (900, 1350), Intrinsics(2000, 2000, 675, 450)
MARGIN = 1.2
PAPER = 0.95, 0.94, 0.92
LABEL = {"textcoords": "offset points", "ha": "center", "parse_math": False}


def draw_room(env: "Environment") -> Figure:
    """A plan of the whole room, and a closer view of what is in it."""
    figure = Figure(figsize=(13, 6), layout="constrained")
    plan, close = figure.subplots(1, 2, width_ratios=(1, 1.5))
    width, depth, _ = env.size
    plan.set(xlim=(0, width), ylim=(0, depth), xlabel="x (m)", ylabel="y (m)", aspect="equal")
    plan.set(title="The room, from above", facecolor=PAPER)
    close.set_axis_off()
    if not (bodies := [body for body in env.world.looks if body != env.room]):
        return figure
    names = {thing.body: name for name, thing in env.objects.items()}
    corners = {
        body: np.vstack(
            [transform(at, s.triangles).reshape(-1, 3) for s, at in env.world.skins(body)]
        )
        for body in bodies
    }
    camera = _framing(np.vstack([*corners.values()]))
    image = render(env.world.skins(*bodies), camera, LENS, SHAPE)
    lit = image.albedo * (0.55 - 0.45 * image.normal[..., 2:])
    close.imshow(np.where(image.depth[..., None] > 0, lit.clip(0, 1), PAPER))
    for body, points in corners.items():
        (x, y, _), (right, far, _) = points.min(0), points.max(0)
        plan.fill([x, right, right, x], [y, y, far, far], color="tab:gray")
        pixels = project(transform(invert(camera), points), LENS)
        above = np.ptp(pixels[:, 0]) / 2 + pixels[:, 0].min(), pixels[:, 1].min()
        for axes, spot in (plan, ((x + right) / 2, far)), (close, above):
            axes.annotate(names.get(body, "robot"), spot, (0, 8), **LABEL)
    return figure


def _framing(points: Array) -> Array:
    """An optical frame on the slant, just far enough away to take in all the points."""
    middle = (points.min(0) + points.max(0)) / 2
    right, up, away = ((points - middle) @ SLANT).T
    needed = np.maximum(abs(right) * LENS.fx / LENS.cx, abs(up) * LENS.fy / LENS.cy) * MARGIN - away
    return look_at(middle - needed.max() * SLANT[:, 2], middle)
