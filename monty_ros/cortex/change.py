"""Noticing that two views of one place cannot both be of one thing that lay still."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from monty_ros.cortex.percepts import Array, Percepts

CLEARANCE = 0.008  # metres by which a camera must have seen past a point, beyond its noise
NEAR = 0.05  # of a thing's size, between percepts whose colours are compared
RECOLOURED = 0.25  # on the hue-saturation disc: more than a change of light
LEAST_PAIRS = 20
SLACKS = 0.005, 0.01  # metres. With each joint's zero a degree out, views lie about 5 mm apart
WAYS = [way / np.linalg.norm(way) for way in np.array([*product((-1, 0, 1), repeat=3)]) if any(way)]


def change(before: Percepts, after: Percepts) -> float:
    """The share of one view that the other contradicts. All of it, if its colour has changed."""
    if not (len(before.surface) and len(after.surface)):
        return 0.0
    if _recoloured(before, after):
        return 1.0
    return max(_seen_through(before, after), _seen_through(after, before))


def disagree(before: Percepts, after: Percepts, most: float, slack: bool) -> bool:
    """Is the change over `most`? With `slack`, it must be so however a view is shifted a little."""
    shifts = (metres * way for metres in (SLACKS if slack else ()) for way in WAYS)
    return change(before, after) > most and all(
        change(before, _shifted(after, shift)) > most for shift in shifts
    )


def _shifted(view: Percepts, shift: Array) -> Percepts:
    pose = np.eye(4)
    pose[:3, 3] = shift
    empty = view.empty and view.empty._replace(pose=pose @ view.empty.pose)
    return replace(view.moved(pose), empty=empty)


def _seen_through(percepts: Percepts, view: Percepts) -> float:
    if view.empty is None:
        return 0.0
    depth, (fx, fy, cx, cy), pose = view.empty[:3]
    x, y, z = ((percepts.surface["location"] - pose[:3, 3]) @ pose[:3, :3]).T
    range_ = np.maximum(z, 1e-3)
    column, row = np.rint(fx * x / range_ + cx), np.rint(fy * y / range_ + cy)
    inside = (z > 0) & (column >= 0) & (column < depth.shape[1]) & (row >= 0) & (row < len(depth))
    reached = np.abs(depth[row[inside].astype(int), column[inside].astype(int)])
    noise = percepts.surface["location_noise"][inside] + np.median(view.surface["location_noise"])
    return np.count_nonzero(reached > z[inside] + CLEARANCE + 2 * noise) / len(z)


def _recoloured(before: Percepts, after: Percepts) -> bool:
    old, new = before.surface, after.surface
    distance, nearest = KDTree(old["location"]).query(new["location"])
    old = old[nearest]
    paired = distance < NEAR * np.ptp(new["location"], axis=0).max() + new["location_noise"]
    paired &= ((old["normal"] * new["normal"]).sum(1) > 0.8) & ~np.isnan(new["colour"][:, 0])
    shift = (new["colour"] - old["colour"])[paired, :2]
    return len(shift) >= LEAST_PAIRS and bool(np.hypot(*np.median(shift, axis=0)) > RECOLOURED)
