"""Following one object through a recording, and keeping a view of each of its sides."""

import itertools
import math

import numpy as np
from scipy.spatial import KDTree

from monty_ros.cortex.parts import groups
from monty_ros.geometry import Array, invert, transform, unit
from monty_ros.readings import CameraReading
from monty_ros.teaching.alignment import Cloud, adjust, align, as_twist, fit, twists
from monty_ros.teaching.sights import LEAST, Bounds, Sight
from monty_ros.teaching.views import View

MAX_VIEWS = 48
NEW_SIDE = math.radians(7)  # between views that are kept, at first
COMPARED = 3  # of them, that a new view is laid on
MOVED = 0.005  # metres and radians, under which a camera stood still
POSE_PLAY = 0.008  # metres by which a recorded pose may misplace the object
TURNS = np.radians([-32, -16, 16, 32])  # tried about each axis, where the motion is not known
COARSE, FINE = (0.008, 0.005, 0.003), (0.003, 0.0015, 0.0, 0.0)  # metres of play, step by step
SEEN_THROUGH = 2.0  # the misfit of a point in another view's empty space
SURPRISE = 0.15  # and of a radian's turn from where the last move would have led
MOST_CONFLICT = 0.1  # shares of a view
LEAST_SHARED = 0.3


class Follower:
    """All poses are in the first view's optical frame, in which the object stays put."""

    def __init__(self, first: View, bounds: Bounds, up: Array, posed: bool) -> None:
        self.views, self.bounds, self.up, self.posed = [first], bounds, up, posed
        self.lost = 0  # frames in which it could not be placed
        self._last, self._move = first, np.eye(4)  # in the last view's frame
        self._astray = False
        self._apart, self._stretches = NEW_SIDE, itertools.count(1)
        self._known = KDTree(first.cloud.location)

    def see(self, reading: CameraReading) -> None:
        last, move = self._last, invert(self._last.recorded) @ reading.pose
        travelled = self.posed and np.abs(move - np.eye(4)).max() > MOVED
        if travelled and not self._is_new(self._side(last.pose @ move)):
            return
        sight = Sight(reading)
        view = self._place_by_record(sight, reading.pose, last.pose @ move) if travelled else None
        view = view or self._place_by_sight(sight, reading.pose)
        self._astray = view is None
        if view is None:
            self.lost += 1
            return
        self._last, self._move = view, invert(last.pose) @ view.pose
        if self._is_new(self._side(view.pose)):
            self._keep(view)

    def rewind(self) -> None:
        """Go back to the first view, to follow the object the other way in time."""
        self._last, self._move, self._astray = self.views[0], np.eye(4), False

    def settle(self) -> list[View]:
        """The views, after moving them all to agree."""
        views = self.views
        moves = {
            (i, j): invert(views[j].recorded) @ view.recorded
            for i, view in enumerate(views)
            for j in (i - 1, i - 4)
            if j >= 0 and views[j].stretch == view.stretch
        }
        poses = adjust([v.cloud for v in views], np.array([v.pose for v in views]), moves)
        for view, pose in zip(views, poses, strict=True):
            view.pose = pose
        return views

    def _place_by_record(self, sight: Sight, recorded: Array, guess: Array) -> View | None:
        """The recorded pose is taken, unless the view shows that the object has moved."""
        own = sight.follow(self._known, self.bounds, guess, POSE_PLAY / 2)
        if np.count_nonzero(own) < LEAST:
            return None
        view = View.of(sight, own, recorded, guess)
        view.stretch = self._last.stretch
        target = self._target(guess)
        poses = align(view.cloud, target, guess[None], 300, FINE, held=True)
        view.pose = poses[0]
        return view if self._conflict(view, poses)[0] < MOST_CONFLICT else None

    def _place_by_sight(self, sight: Sight, recorded: Array) -> View | None:
        last = self._last
        size = float(np.linalg.norm(np.ptp(last.cloud.location, axis=0)))
        own = sight.follow(self._known, self.bounds, last.pose, 0.01 + 0.1 * size)
        if np.count_nonzero(own) < max(len(last.surface) / 3, LEAST):
            own = max(own, self._find_again(sight, size), key=np.count_nonzero)
        if np.count_nonzero(own) < LEAST:
            return None
        view = View.of(sight, own, recorded, last.pose)
        expected = last.pose @ self._move
        target = self._target(expected)
        poses = align(view.cloud, target, self._guesses(view), 80, COARSE)
        cost = self._judge(view, target, poses, expected, 150)[0]
        poses = align(view.cloud, target, poses[[0, *np.argsort(cost)[:3]]], 300, FINE)
        cost, shared, conflict = self._judge(view, target, poses, expected, 500)
        best = cost.argmin()
        strictness = 2 if self._astray else 1  # with no motion to go by, more poses seem to fit
        if conflict[best] > MOST_CONFLICT / strictness or shared[best] < LEAST_SHARED * strictness:
            return None
        sure = sight.follow(self._known, self.bounds, poses[best], POSE_PLAY / 2)
        if np.count_nonzero(sure) < LEAST:
            return None
        view = view if np.array_equal(sure, own) else View.of(sight, sure, recorded, last.pose)
        view.pose, view.stretch = poses[best], next(self._stretches)
        return view

    def _find_again(self, sight: Sight, size: float) -> Array:
        """After a jump in the picture: the surface of about its size nearest to where it was."""
        own, nearest = np.zeros(len(sight.location), bool), np.inf
        for members in groups(sight.surfaces, LEAST):
            location = sight.location[members]
            away = math.dist(location.mean(0), self._last.cloud.centre)
            if away < nearest and 0.6 < np.linalg.norm(np.ptp(location, axis=0)) / size < 1.6:
                own, nearest = sight.surfaces == sight.surfaces[members[0]], away
        return own

    def _guesses(self, view: View) -> Array:
        """It went on as before, stopped or turned. If it was lost, it may show any known side."""
        last = self._last
        starts = [(last.pose @ self._move, last), (last.pose, last)]
        starts += [(other.pose, other) for other in self.views if self._astray]
        centred = np.array([pose for pose, _ in starts])
        for pose, (_, other) in zip(centred, starts, strict=True):
            was = transform(other.pose, other.cloud.centre)
            pose[:3, 3] += was - transform(pose, view.cloud.centre)
        spin = as_twist(last.pose @ self._move @ invert(last.pose), self.up)[:3]
        axes = [self.up, last.pose[:3, 0], *([unit(spin)] if np.linalg.norm(spin) > 0.05 else [])]
        turns = np.array([[*turn * axis, 0, 0, 0] for axis in axes for turn in TURNS])
        turned = twists(turns, self._known.data.mean(0)) @ centred[1]
        return np.concatenate([centred, [starts[0][0], last.pose], turned])

    def _judge(
        self, view: View, target: Cloud, poses: Array, expected: Array, count: int
    ) -> tuple[Array, Array, Array]:
        """Each pose's cost, and the shares of the view that are on the target and in conflict."""
        *_, misfit, shared = fit(view.cloud, target, poses, count, 0.0)
        conflict = self._conflict(view, poses, count)
        cosine = ((poses[:, :3, :3] * expected[:3, :3]).sum((1, 2)) - 1) / 2
        surprise = SURPRISE * np.arccos(cosine.clip(-1, 1))
        return misfit + SEEN_THROUGH * conflict + surprise, shared, conflict

    def _conflict(self, view: View, poses: Array, count: int = 500) -> Array:
        """How much of this view and of some others each pose puts in the other's empty space."""
        backs = np.linalg.inv(poses)
        through = [
            other.saw_through(view.cloud.location[:count], invert(other.pose) @ poses)
            + view.saw_through(other.cloud.location[:count], backs @ other.pose)
            for other in (self._last, *self.views[:: 1 + len(self.views) // 6])
        ]
        return np.mean(through, 0) / 2

    def _target(self, pose: Array) -> Cloud:
        side = self._side(pose)
        views = sorted(self.views, key=lambda view: -side @ self._side(view.pose))
        views = [*dict.fromkeys([self._last, *(views if self._astray else views[:COMPARED])])]
        return Cloud.join([view.cloud for view in views], [view.pose for view in views])

    def _side(self, pose: Array) -> Array:
        """The way from the object to a camera."""
        return unit(pose[:3, 3] - self.views[0].cloud.centre)

    def _is_new(self, side: Array) -> bool:
        return all(side @ self._side(view.pose) < math.cos(self._apart) for view in self.views)

    def _keep(self, view: View) -> None:
        self.views.append(view)
        while len(self.views) > MAX_VIEWS:
            self._apart *= 1.2
            views, self.views = self.views, self.views[:1]
            for other in views[1:]:
                if self._is_new(self._side(other.pose)):
                    self.views.append(other)
        some = [transform(view.pose, view.cloud.location[:500]) for view in self.views]
        self._known = KDTree(np.concatenate(some), balanced_tree=False)
