"""The learning module: a trail of percepts, and hypotheses about what they are of."""

import numpy as np

from monty_ros.cortex.belief import Belief, believe
from monty_ros.cortex.hypotheses import reconsider
from monty_ros.cortex.likeness import CONFLICT, look_alike, tells_apart
from monty_ros.cortex.memory import Index
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.pool import NOTHING, load
from monty_ros.cortex.refinement import pose_noise
from monty_ros.cortex.search import Search
from monty_ros.cortex.trail import Trail
from monty_ros.cortex.vectors import as_matrix

# When it is sure. Leads are in nats, and weights in independent percepts.
KNOWN_LEAD = 16.0  # over "something I don't know"
OBJECT_LEAD = 11.0  # over any other object
TWIN_FIT = 20.0  # a rival's evidence, beyond which it asks for more
TWIN = 0.15  # for each nat of that
MOST_LEAD = 17.0
POSE_LEAD = 2.5  # over any pose that would look different
POSE_NOISE = 0.0023  # metres, over the whole surface
KNOWN_WEIGHT = 16.0  # unless they are a finger's, each of which is aimed and shares no error
UNKNOWN_LEAD = 12.0
UNKNOWN_WEIGHT = 79.0  # two whole views
UNKNOWN_VIEWS = 3  # which will do, of something too small to give that weight

STRANGER = 3.0  # nats that a known object pays for the choice of its pose
STRANGER_IN_VIEW = 8.0  # more, as a camera also chooses among the many things in a room
LOOK_ALIKE = 0.2  # nats of lead, for each percept seen, that tell nothing
LEAST_PERCEPTS = 3  # that fix a pose
GROWTH = 0.08  # the share by which a trail must grow to be worth another thought


class LearningModule:
    """Follows one object. `step` it until it is `sure`, then ask for its `belief`."""

    def __init__(self, index: Index, effort: float = 1.0) -> None:
        self.index = index
        self.trail = Trail()
        self.living = NOTHING  # hypotheses, best first
        self.material = np.zeros(len(index.names))  # each object's evidence from sound and feel
        self.steps = 0
        self.sure = False
        self._search = Search(index.shapes, effort) if index.shapes else None
        self._fresh = 0
        self._checked = False

    def step(self, percepts: Percepts) -> None:
        if self.sense(percepts):
            self.think()
            self.decide()

    def sense(self, percepts: Percepts) -> bool:
        """Add percepts to the trail. True if that is enough news to think about."""
        self.trail.add(percepts)
        self.steps += len(percepts)
        self._fresh += len(percepts)
        if (nats := self.index.materials.evidence(percepts)) is not None:
            self.material += nats
            return True
        return len(percepts.paths) > 0 or self._fresh >= GROWTH * len(self.trail)

    def think(self, votes: Array = NOTHING) -> None:
        """Score the hypotheses, and any votes, on the trail, and look for new ones."""
        if self._search and len(self.trail) >= LEAST_PERCEPTS:
            living = np.concatenate([self.living, votes]) if len(votes) else self.living
            self.living = self._search.follow(self.trail.sensed, living, self._fresh)
        self._fresh, self._checked = 0, False

    def decide(self) -> None:
        self.sure = self._known() or self._unknown()
        if self.sure:
            self.double_check()
            self.sure = self._known() or self._unknown()

    def belief(self) -> Belief:
        """The best answer so far, `sure` or not."""
        if self._fresh:
            self.think()
        if not self.material.any() and (len(self.trail) < LEAST_PERCEPTS or self.trail.is_flat):
            return Belief()  # too little to tell anything from
        self.double_check()
        belief = believe(self.index.names, self.evidence())
        if belief.object is None or not len(self.living):
            return belief
        best, trail = load(self._poses_of(self.index.names.index(belief.object))[0]), self.trail
        if self._search and trail.seen_weight:
            best = reconsider(self._search.tables, trail.sensed, trail.unlit, best)
        return belief._replace(pose=np.linalg.inv(as_matrix(np.array(best.pose))))

    def evidence(self, look_alike: float = LOOK_ALIKE) -> Array:
        """For each object in memory, in nats against "something I don't know"."""
        if not len(self.trail):
            return np.where(self.index.materials.heard, self.material, -np.inf)
        shape = np.full(len(self.index.names), -np.inf)
        shape[self.living["object"][::-1]] = self.living["evidence"][::-1]  # the best goes last
        if not (seen := self.trail.seen_weight):
            return shape - STRANGER + self.material
        # Two models of one thing differ by the light, the noise and the sides they were learned in.
        lead = shape.max(initial=-np.inf)
        shape[self._look_alikes()] = lead
        return np.minimum(shape + look_alike * seen, lead) - STRANGER_IN_VIEW + self.material

    def _look_alikes(self) -> list[int]:
        """The objects that the eye cannot tell from the leader."""
        if not (self._search and len(self.living)):
            return []
        leader, tables = load(self.living[0]), self._search.tables
        rivals = self.living[self.living["object"] != leader.object]
        rivals = rivals[rivals["evidence"] > 0]
        # Where a tap could settle it, the eye's word counts for less.
        heard = self.index.materials.heard
        conflicts = CONFLICT * np.where(heard[rivals["object"]] & heard[leader.object], 3, 1)
        return [
            row["object"]
            for row, conflict in zip(rivals, conflicts, strict=True)
            if look_alike(tables, leader, load(row), conflict)
        ]

    def _poses_of(self, number: int) -> Array:
        return self.living[self.living["object"] == number]

    def _known(self) -> bool:
        trail = self.trail.sensed
        if (trail.weight < KNOWN_WEIGHT and not len(trail.paths)) or not self._search:
            return False
        evidence = self.evidence()
        second, first = np.sort(np.append(evidence, -np.inf))[-2:]
        lead = OBJECT_LEAD
        if not len(trail.views):  # chance gives a near twin more of a lead, the longer the walk
            lead = min(lead + TWIN * max(second - TWIN_FIT, 0), MOST_LEAD)
        if first < KNOWN_LEAD or first - second < lead:
            return False
        tables, poses = self._search.tables, self._poses_of(int(evidence.argmax()))
        leader = load(poses[0])
        if pose_noise(tables, trail, leader) > POSE_NOISE or self.trail.is_flat:
            return False
        rivals = poses[1:][poses["evidence"][1:] > leader.evidence - POSE_LEAD]
        return not any(tells_apart(tables, trail, leader, load(rival)) for rival in rivals)

    def _unknown(self) -> bool:
        trail = self.trail.sensed
        if not self._search:
            return trail.weight > 0  # no shape is known
        enough = trail.weight >= UNKNOWN_WEIGHT or len(trail.views) >= UNKNOWN_VIEWS
        return enough and bool(self.evidence().max(initial=-np.inf) < -UNKNOWN_LEAD)

    def double_check(self) -> None:
        """Look for rivals in earnest, once for each thought."""
        if self._search and len(self.trail) >= LEAST_PERCEPTS and not self._checked:
            self.living = self._search.double_check(self.trail.sensed, self.living)
            self._checked = True
