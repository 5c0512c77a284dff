"""The learning module: a trail of percepts, and hypotheses about what they are of."""

import math

import numpy as np

from monty_ros.cortex import hypotheses
from monty_ros.cortex.belief import Belief, believe
from monty_ros.cortex.memory import Index, Shapes
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.refinement import pose_noise
from monty_ros.cortex.trail import Trail
from monty_ros.cortex.vectors import as_matrix

# When it is sure. Leads are in nats, and weights in independent percepts.
KNOWN_LEAD = 16.0  # over "something I don't know"
OBJECT_LEAD = 11.0  # over any other object
POSE_LEAD = 2.5  # over any pose that would look different
POSE_NOISE = 0.0018  # metres, over the whole surface
KNOWN_WEIGHT = 14.0
UNKNOWN_LEAD = 12.0
UNKNOWN_WEIGHT = 50.0
SHARED = 45.0  # past this weight, the model's own errors repeat, and evidence grows as the root
STRANGER = 3.0
LOOK_ALIKE = 0.3  # nats of lead, for each percept seen, that tell nothing
BLUR = 0.004, 0.25  # metres and radians between the poses of a sweep

# How hard it thinks.
LEAST_PERCEPTS = 3
GROWTH = 0.1  # the share by which a trail must grow to be worth another thought
PERCEPTS_A_SEARCH = 3
SEARCHES = 24
CONTENT = 15.0  # nats; with such a leader, rivals are sought only before answering
CHECKS = 3
LAST_CHECKS = 40
CHALLENGED = 2
NUDGES = 40

NO_VOTES = np.empty(0, hypotheses.HYPOTHESIS)


class LearningModule:
    """Follows one object. Give it percepts until it is `sure`, then ask for its `belief`."""

    def __init__(self, index: Index, effort: float = 1.0) -> None:
        self.index = index
        self.trail = Trail()
        self.living = NO_VOTES  # HYPOTHESIS rows, best first
        self.steps = 0
        self.sure = False
        self._searches = math.ceil(effort * SEARCHES)
        self._material = np.zeros(len(index.names))  # evidence from sound and stiffness
        self._fresh = 0
        self._checked = False
        self._rng = np.random.default_rng(0)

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
            self._material += nats
        return nats is not None or len(percepts.paths) > 0 or self._fresh >= GROWTH * len(self.trail)

    def think(self, votes: Array = NO_VOTES) -> None:
        """Score the hypotheses, and any votes, on the trail, and look for new ones."""
        self._checked = False
        if self.index.shapes and len(self.trail) >= LEAST_PERCEPTS:
            living = np.concatenate([self.living, votes]) if len(votes) else self.living
            self.living = hypotheses.rescore(self.index.shapes.tables, self.trail.sensed, living)
            if len(self.trail.sensed.paths) and not self.trail.seen_weight:
                self._sweep(self.index.shapes)
            elif not len(self.living) or self.living[0]["evidence"] < CONTENT:
                self._search(
                    self.index.shapes, min(-(-self._fresh // PERCEPTS_A_SEARCH), self._searches)
                )
        self._fresh = 0

    def decide(self) -> None:
        self.sure = self._known() or self._unknown()
        if self.sure:
            self._double_check()
            self.sure = self._known() or self._unknown()

    def belief(self) -> Belief:
        """The best answer on what has been sensed so far, whether or not it is `sure`."""
        if self._fresh:
            self.think()
        self._double_check()
        belief = believe(self.index.names, self.evidence())
        if belief.object is None or not len(self.living):
            return belief
        best = self.hypotheses_of(self.index.names.index(belief.object))[0]
        return belief._replace(pose=np.linalg.inv(as_matrix(best["pose"])))

    def evidence(self) -> Array:
        """For each object in memory, in nats against "something I don't know"."""
        if not len(self.trail):
            return np.where(self.index.materials.heard, self._material, -np.inf)
        shape = np.full(len(self.index.names), -np.inf)
        shape[self.living["object"][::-1]] = self.living["evidence"][::-1]  # the best goes last
        # Two models of one thing differ by the light and the noise that each was learned in.
        shape = np.minimum(shape + LOOK_ALIKE * self.trail.seen_weight, shape.max(initial=-np.inf))
        shape = shape / math.sqrt(max(self.trail.sensed.weight / SHARED, 1.0)) - STRANGER
        return shape + self._material

    def contenders(self, count: int) -> Array:
        """The best hypotheses that are still in the running, with each object's best among them."""
        evidence = self.living["evidence"] + self._material[self.living["object"]]
        rows = self.living[np.argsort(-evidence, kind="stable")]
        rows["evidence"] = np.sort(evidence)[::-1]
        first_of_object = np.zeros(len(rows), bool)
        first_of_object[np.unique(rows["object"], return_index=True)[1][:]] = True
        behind = rows["evidence"][:1] - rows["evidence"] + np.where(first_of_object, 0, OBJECT_LEAD)
        return rows[np.sort(np.argsort(behind, kind="stable")[:count])]

    def is_beaten(self, number: int) -> bool:
        evidence = self.evidence()
        return bool(evidence.max() - evidence[number] >= OBJECT_LEAD)

    def hypotheses_of(self, number: int) -> Array:
        return self.living[self.living["object"] == number]

    def _known(self) -> bool:
        if self.trail.sensed.weight < KNOWN_WEIGHT or not self.index.shapes:
            return False
        evidence = self.evidence()
        second, first = np.sort(np.append(evidence, -np.inf))[-2:]
        if first < KNOWN_LEAD or first - second < OBJECT_LEAD:
            return False
        tables, poses = self.index.shapes.tables, self.hypotheses_of(int(evidence.argmax()))
        if pose_noise(tables, self.trail.sensed, hypotheses.load(poses[0])) > POSE_NOISE:
            return False
        return hypotheses.pose_lead(tables, poses, POSE_LEAD) >= POSE_LEAD

    def _unknown(self) -> bool:
        if self.trail.sensed.weight < UNKNOWN_WEIGHT:
            return False
        return bool(self.evidence().max(initial=-np.inf) < -UNKNOWN_LEAD)

    def _double_check(self) -> None:
        """A lead means little until rivals have been looked for in earnest."""
        if self._checked or len(self.trail) < LEAST_PERCEPTS or not self.index.shapes:
            return
        self._checked = True
        self._search(self.index.shapes, CHECKS if self.evidence().max() > 0 else LAST_CHECKS)
        tables, trail = self.index.shapes.tables, self.trail.sensed
        self.living = hypotheses.challenge(tables, trail, self.living, CHALLENGED, NUDGES)

    def _sweep(self, shapes: Shapes) -> None:
        trail = self.trail.sensed
        blurred = trail.percepts.copy()
        for name, blur in zip(("location_noise", "normal_noise"), BLUR, strict=True):
            blurred[name] = np.hypot(blurred[name], blur)
        # Any touch with a sound normal will do, and another each time gives another chance.
        noise = trail.percepts["normal_noise"] * self._rng.uniform(1, 2, len(blurred))
        self.living = hypotheses.sweep(
            shapes.tables, shapes.pairs, trail, trail._replace(percepts=blurred), self.living, int(noise.argmin())
        )

    def _search(self, shapes: Shapes, count: int) -> None:
        tables, pairs, counts = shapes
        references = self._rng.permutation(len(self.trail))[:count]
        trail = self.trail.sensed
        self.living = hypotheses.search(tables, pairs, trail, self.living, references, counts)
