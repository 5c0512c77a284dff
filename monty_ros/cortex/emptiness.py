"""Evidence from empty space: what a pose pays for putting surface where there was none."""

import math

from monty_ros.cortex.jit import lean
from monty_ros.cortex.tables import Tables, nearest
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    Record,
    Rigid,
    add,
    carry,
    compose,
    dot,
    invert,
    rigid,
    rotate,
    scale,
    square,
    sub,
    unit,
    vector,
)

SEEN_THROUGH = -5.5  # nats, for a percept's worth of model where a camera saw empty space
HIDDEN = -0.3  # likewise, where something else would have to hide the model
LEAST_SHOWN = 0.45  # the share of an object in view, under which it is only a scrap
SCRAP = -4.0  # nats a percept, for a scrap of nothing
OUTLINE_POINTS = 300
CLEARANCE = 0.008  # metres by which a camera must have seen past a point

PASSED = 0.3  # nats, for a finger's path that the model leaves free
PASSED_THROUGH = -6.0  # and for one that it would have stopped
GIVE = 0.002  # metres by which a path or a support may seem to cut into a model
RESTING = 2.0  # nats, for a pose that fits the touches and also rests on the support
SUNK = -12.0  # nats at most, for a model that is in its support
AFLOAT = -5.0  # likewise, for one that hangs over it


@lean
def empty_evidence(tables: Tables, trail: Sensed, model: Record, pose: Rigid) -> float:
    total = view_evidence(tables, trail, model, pose)[0]
    if len(trail.paths):
        total += RESTING + support_evidence(
            tables, model, pose, trail.paths[-1].support, OUTLINE_POINTS
        )
    for i in range(len(trail.paths)):
        total += _path_evidence(tables, model, pose, trail.paths[i])
    return total


@lean
def view_evidence(tables: Tables, trail: Sensed, model: Record, pose: Rigid) -> tuple[float, float]:
    """For surface that cameras saw through, and a little for surface that must be hidden.

    Also the share of the model's outline that the last view shows.
    """
    count = min(model.points, OUTLINE_POINTS)
    total, shown, outline = 0.0, 0.0, 1.0
    for view in trail.views:
        into_camera = compose(rigid(view.pose), invert(pose))
        fx, fy, cx, cy = view.intrinsics
        worth = view.worth / view.pixels * fx * fy * model.area / count
        outline = shown = 0.0
        for i in range(model.first_point, model.first_point + count):
            point = tables.points[i]
            x, y, z = carry(into_camera, vector(point.location))
            u, v = fx * x / z + cx + 0.5, fy * y / z + cy + 0.5
            nats, depth = HIDDEN, 0.0
            if z > 0 and 0 <= u < view.width and 0 <= v < view.height:
                depth = trail.depth[view.first_pixel + int(v) * view.width + int(u)]
                beyond = (abs(depth) - z) / (CLEARANCE + 0.5 * model.spacing)
                nats = (HIDDEN if depth >= 0 else 0.0) + SEEN_THROUGH * min(max(beyond - 0.5, 0), 1)
            # A closed surface covers its outline twice; a point seen edge-on covers little.
            slant = abs(dot(rotate(into_camera, vector(point.normal)), (x, y, z)) / z)
            share = worth * 0.5 * max(slant, 0.3) / max(z * z, 0.01)
            total += nats * share
            outline, shown = outline + share, shown + share * (depth < 0)
        # Any scrap of surface fits some corner of something.
        total += SCRAP * view.worth * max(1 - shown / (LEAST_SHOWN * outline), 0.0)
    return total, shown / outline


@lean
def _path_evidence(tables: Tables, model: Record, pose: Rigid, path: Record) -> float:
    start, end = carry(pose, vector(path.ends[0])), carry(pose, vector(path.ends[1]))
    back, deepest = sub(start, end), 0.0
    steps = int(math.sqrt(square(back)) / (0.5 * model.reach)) + 1
    for step in range(steps + 1):
        tip = add(end, scale(back, step / steps))
        found = nearest(tables, model, tip, unit(back))
        if found >= 0:
            point = tables.points[found]
            offset = sub(tip, vector(point.location))
            height = dot(offset, vector(point.normal))
            aside = max(math.sqrt(max(square(offset) - height**2, 0.0)) - 0.7 * model.spacing, 0.0)
            deepest = max(deepest, path.radius - math.hypot(max(height, 0.0), aside))
    return PASSED + (PASSED_THROUGH - PASSED) * min(max(deepest / GIVE - 0.7, 0.0), 1.0)


@lean
def support_evidence(tables: Tables, model: Record, pose: Rigid, level: float, count: int) -> float:
    """Does the model rest at this level? It is judged by `count` of its points."""
    back, lowest = invert(pose), math.inf
    for i in range(model.first_point, model.first_point + min(model.points, count)):
        lowest = min(lowest, dot(back[2], vector(tables.points[i].location)))
    gap = (lowest + back[3][2] - level) / (GIVE + 0.3 * model.spacing)
    return max(-0.5 * gap**2, SUNK) if gap < 0 else max(-0.2 * gap**2, AFLOAT)
