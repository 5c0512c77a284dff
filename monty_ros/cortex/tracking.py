"""One camera's views in a row: known objects are followed, and only what is new is searched."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.belief import Belief
from monty_ros.cortex.flow import SAMPLE, flow
from monty_ros.cortex.lattice import WORTH, Lattice, spread
from monty_ros.cortex.memory import Index
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.scene import STANDING, WHOLE, Claim, Ponder, Scene
from monty_ros.cortex.track import LOYALTY, Track

FAILURES = 20  # proposals that may come to nothing, in one view
SLUMP = 3.0  # nats of wholeness, lost or won at once, that call for a fresh look
DOUBTFUL = 0.5  # nats of wholeness, under which a track has no name to protect
SLIVER = 16.0  # independent percepts, under which a new piece can wait
SAME = 0.4  # the share of a piece that matches the last view, if it is the same surface
CUT = 0.5  # the share of a view that is new, if it has nothing to do with the last

# In views, and not in seconds, so that a recording gives the same answers however it is stamped.
MISSED = 60  # after which a lost track is forgotten
GLIMPSED = 3  # the same, for one that never earned a name
STALE = 30  # after which what came to nothing is due another look
LEISURE = 8  # between such looks
NOW, SOON = -2 * STALE, -STALE  # before any view


class Sight(NamedTuple):
    belief: Belief
    steps: int
    track: int | None = None


class Tracker:
    def __init__(self, index: Index, numbers: "count[int]") -> None:
        self.index, self._numbers = index, numbers
        self._tracks: list[Track] = []
        self._views = 0
        self._last: tuple[Lattice, Array] | None = None  # and the view that searched each percept

    def see(self, lattice: Lattice, ponder: Ponder) -> list[Sight]:
        """Every object in a view, known or not."""
        self._views += 1
        scene = Scene(lattice, self.index.shapes)
        for track in self._tracks:
            track.missed += 1
        self._follow(scene, [t for t in self._tracks if t.missed == 1], wary=True)
        self._search(scene, ponder)
        self._follow(scene, [t for t in self._tracks if t.missed], wary=False)
        self._tracks = [track for track in self._tracks if _is_worth_keeping(track)]
        seen = [track for track in self._tracks if not track.missed]
        if turned := next((track for track in seen if track.sees_new_side(scene)), None):
            turned.rethink(scene)
        strangers = [Sight(Belief(confidence=1.0), len(members)) for members in scene.strangers()]
        known = sum(track.wholeness > 0 for track in seen)
        explained = 1 - np.count_nonzero(scene.free) / max(len(lattice), 1)
        for track in seen:
            track.weigh(explained**2 * (known - (track.wholeness > 0)), len(strangers))
        return [Sight(track.belief(), track.steps, track.number) for track in seen] + strangers

    def _follow(self, scene: Scene, tracks: list[Track], wary: bool) -> None:
        """If `wary`, whatever has changed is left to the search: it may be a look-alike."""
        for track in sorted(tracks, key=lambda track: -track.wholeness):
            claim, same = track.seek(scene)
            unlike = same < SAME and track.wholeness > DOUBTFUL
            if wary and (unlike or abs(claim.wholeness - track.wholeness) > SLUMP):
                continue
            # One that has been out of sight must prove itself again: another may be in its place.
            least = WHOLE - LOYALTY if track.missed == 1 else track.wholeness - SLUMP
            if claim.wholeness > least and track.fits(claim):
                track.follow(claim, scene)
                scene.take(claim.members)

    def _search(self, scene: Scene, ponder: Ponder) -> None:
        """What is new and striking at once, and at leisure what has waited longest."""
        searched = self._searched(scene)
        due, failures = searched == NOW, FAILURES
        if not due.any() and self._views % LEISURE == 0:
            oldest = searched[scene.free].min(initial=self._views - STALE)
            due, failures = searched == oldest, 1
        if due.any():
            for claim, module in scene.read(ponder, due, failures):
                self._tracks.append(Track(self._number(claim, scene), claim, module, scene))
        searched[searched == NOW] = self._views - STALE  # a first look is soon followed by a second
        searched[scene.tried if scene.tried.any() else due] = self._views
        for track in (track for track in self._tracks if not track.missed):
            missable = track.was_named or track.wholeness > DOUBTFUL  # should it be lost
            searched[track.claim.members] = NOW if missable else self._views
        self._last = scene.lattice, searched

    def _searched(self, scene: Scene) -> Array:
        """The view in which each percept's surface was last searched, or when it is due."""
        lattice = scene.lattice
        if self._last is None:
            return np.full(len(lattice), NOW)
        last, before = self._last
        searched, new = np.full(len(lattice), self._views), 0  # of mere scraps
        for piece in scene.pieces():
            sample = lattice.surface[spread(piece, SAMPLE)]
            views = np.sort(before[flow(sample, last).matches])
            if len(views) > SAME * len(sample):
                searched[piece] = views[len(views) // 2]
            else:  # slivers come and go at the edges of every view
                worth = lattice.worth(piece)
                striking = worth == WORTH or (worth > SLIVER and lattice.outline(piece) > STANDING)
                searched[piece], new = NOW if striking else SOON, new + len(piece)
        return np.full(len(lattice), NOW) if new > CUT * len(lattice) else searched

    def _number(self, claim: Claim, scene: Scene) -> int:
        """That of the nearest lost track of the same object, which it replaces, or a new one."""
        place = scene.lattice.surface["location"][claim.members].mean(0)
        lost = [t for t in self._tracks if t.missed and t.object == claim.row[0]["object"]]
        reach = 2 * scene.lattice.size(claim.members)
        if near := [track for track in lost if math.dist(track.place, place) < reach]:
            self._tracks.remove(old := min(near, key=lambda track: math.dist(track.place, place)))
            return old.number
        return next(self._numbers)


def _is_worth_keeping(track: Track) -> bool:
    """Each costs a fit in every view, and a room offers many that will never be named."""
    if track.was_named:
        return track.missed < MISSED
    return track.missed < GLIMPSED and track.wholeness > WHOLE
