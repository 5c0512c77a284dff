"""Views of the object, and what they say of one another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monty_ros.cortex.lattice import spread
from monty_ros.cortex.percepts import EmptySpace, Percepts
from monty_ros.geometry import Array, invert, transform, unit
from monty_ros.teaching.alignment import Cloud
from monty_ros.teaching.sights import Sight

PERCEPTS = 2500  # kept of a view
POINTS = 1200  # of them, that it is aligned by
CLEARANCE = 0.008  # metres by which a camera must have seen past a point
DOUBTFUL = 1.6  # times the usual noise of a normal, as on outlines
OBJECTIONS = 0.5  # for each other view that agrees, that a percept survives


@dataclass(eq=False)
class View:
    surface: Array  # in the optical frame
    empty: EmptySpace
    cloud: Cloud
    recorded: Array  # the camera's pose, as the recording gives it
    pose: Array  # carries the optical frame into the first view's
    stretch: int = 0  # the object lay still in the recording's frame between views of one stretch

    @classmethod
    def of(cls, sight: Sight, own: Array, recorded: Array, pose: Array) -> "View":
        members = np.flatnonzero(own)
        percepts = sight.lattice.percepts(members, PERCEPTS)
        assert percepts.empty is not None
        some = np.random.default_rng(0).permutation(spread(members, POINTS))
        cloud = Cloud.of(sight.lattice.surface[some])
        return cls(percepts.surface, percepts.empty, cloud, recorded, pose)

    def beyond(self, location: Array) -> tuple[Array, Array]:
        """How far past some (..., 3) locations it saw, or NaN, and whether it saw the object."""
        fx, fy, cx, cy = self.empty.intrinsics
        x, y, z = np.moveaxis(location, -1, 0)
        z = np.maximum(z, 1e-3)
        rows, columns = self.empty.depth.shape
        v, u = np.round(fy * y / z + cy).astype(int), np.round(fx * x / z + cx).astype(int)
        depth = self.empty.depth[v.clip(0, rows - 1), u.clip(0, columns - 1)]
        read = (v >= 0) & (v < rows) & (u >= 0) & (u < columns) & (np.abs(depth) > 1e-3)
        return np.where(read, np.abs(depth) - z, np.nan), depth < 0

    def saw_through(self, location: Array, poses: Array) -> Array:
        """The share of some locations that is in its empty space, for each of (K, 4, 4) poses."""
        local = location @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        return (self.beyond(local)[0] > CLEARANCE).mean(1)


def agreed(views: Sequence[View], frame: Array) -> list[Percepts]:
    """Each view's percepts in a new frame, less those that the other views speak against.

    They saw through a finger that has since moved, and saw a neighbour as not of the object.
    """
    study = []
    for view in views:
        surface = view.surface
        surface = surface[surface["normal_noise"] <= DOUBTFUL * np.median(surface["normal_noise"])]
        placed = Percepts(surface).moved(view.pose).surface
        votes = np.zeros(len(surface))
        for other in views:
            back = invert(other.pose)
            local = transform(back, placed["location"])
            past, own = other.beyond(local)
            facing = (placed["normal"] @ back[:3, :3].T * unit(local)).sum(1) < -0.3
            met = facing & (np.abs(past) < CLEARANCE)
            votes += OBJECTIONS * (met & own) - (met & ~own) - (past > CLEARANCE)
        if (votes >= 0).any():
            pose = frame @ view.pose
            kept = Percepts(surface[votes >= 0]).moved(pose)
            study.append(replace(kept, empty=view.empty._replace(pose=pose), light_noise=1.0))
    return study
