"""A track: one object, followed from view to view while it or the camera moves."""

import math
from dataclasses import replace

import numpy as np

from monty_ros.cortex.belief import Belief, believe
from monty_ros.cortex.flow import SAMPLE, flow
from monty_ros.cortex.lattice import spread
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.scene import WHOLE, Claim, Scene
from monty_ros.cortex.vectors import as_matrix, as_rows

NAMED = 0.75  # the probability of being a whole known object that a name needs
COMPANY = 0.6  # how much a view's other things say of one, in nats a nat of their odds
CERTAIN = 30.0  # nats
LOOK_ALIKE = 0.07  # nats of lead, for each percept seen, that tell nothing
STILL = 0.002  # metres
WOBBLE = 0.7  # nats of wholeness, lost to noise alone
NUDGES = 6
FRESH = 0.3  # the share of the running mean of wholeness that is the last view's
LOYALTY = 4.0  # nats by which trust may outlast wholeness, as while a hand is in the way
MISFIT = 1.0  # nats a percept, lost at once, by which it is another surface
NEW_SIDE = 0.35  # radians around the object, from which a view is worth thinking about
PERCEPTS = 128  # of such a view


class Track:
    """Its module's trail moves with the object: it is in the fixed frame of the first sight."""

    claim: Claim
    _sample: Array  # percepts of that claim

    def __init__(self, number: int, claim: Claim, module: LearningModule, scene: Scene) -> None:
        self.number, self._module = number, module
        self.wholeness, self.trust = claim.wholeness, -math.inf
        self.was_named = False
        self._fit = claim.fit
        self._hold(claim, scene)
        self._anchor, self._sides = module.living[0]["pose"].copy(), [self._side(scene)]
        self._evidence = module.evidence(LOOK_ALIKE)

    @property
    def steps(self) -> int:
        return self._module.steps

    @property
    def object(self) -> int:
        return int(self.claim.row[0]["object"])

    def belief(self) -> Belief:
        """Which object it is, if any is whole; and then how likely it is that one is."""
        which = believe(self._module.index.names, self._evidence - self._evidence.max() + CERTAIN)
        whole = self._whole
        if which.object is None or whole < NAMED:
            likely = (which.object,) if which.object else which.candidates
            return Belief(None, 1 - whole, None, likely, which.object or which.runner_up)
        return which._replace(confidence=whole * which.confidence, pose=np.linalg.inv(self._pose))

    def seek(self, scene: Scene) -> tuple[Claim, float]:
        """Its best claim on a new view: where its surface seems to have gone, or where it was.

        Also the share of that surface that looks as it did.
        """
        matches, shift = flow(self._sample, scene.lattice)
        row, moved = self.claim.row.copy(), shift @ shift > STILL**2
        row["pose"][0, 3] -= moved * self._pose[:3, :3] @ shift
        claim = scene.claim(row, NUDGES)
        if moved and claim.wholeness < self.wholeness - WOBBLE:  # the flow may have been misled
            claim = max(claim, scene.claim(self.claim.row, NUDGES), key=lambda c: c.wholeness)
            claim = scene.claim(claim.row, NUDGES)
        return claim, len(matches) / len(self._sample)

    def fits(self, claim: Claim) -> bool:
        """Being hidden makes an object less whole, but what shows of it fits as well as ever."""
        return claim.fit > self._fit - MISFIT

    def follow(self, claim: Claim, scene: Scene) -> None:
        self.wholeness += FRESH * (claim.wholeness - self.wholeness)
        self._fit += FRESH * (claim.fit - self._fit)
        self._hold(claim, scene)

    def weigh(self, known: float, strangers: int) -> None:
        """A chance fit is likelier among strangers than where other known things fill the view."""
        nats = self.wholeness + COMPANY * math.log((known + 1) / (strangers + 1))
        self.trust = min(max(self.trust, nats), nats + LOYALTY)
        self.was_named |= self._whole >= NAMED

    def sees_new_side(self, scene: Scene) -> bool:
        return bool((np.array(self._sides) @ self._side(scene)).max() < np.cos(NEW_SIDE))

    def rethink(self, scene: Scene) -> None:
        """Add this view to the trail. That may settle a doubt, or turn the object round."""
        module, back = self._module, np.linalg.inv(as_matrix(self._anchor)) @ self._pose
        seen = scene.lattice.percepts(self.claim.members, PERCEPTS)
        empty = seen.empty and seen.empty._replace(pose=back @ seen.empty.pose)
        module.sense(replace(seen, surface=seen.moved(back).surface, empty=empty))
        self._sides.append(self._side(scene))
        module.think()
        module.double_check()
        row, self._evidence = module.living[:1].copy(), module.evidence(LOOK_ALIKE)
        self._anchor = row[0]["pose"].copy()
        row["pose"] = as_rows(as_matrix(self._anchor) @ back)
        if row[0]["object"] != self.object:  # what was trusted was another
            self.wholeness, self.trust = WHOLE, -math.inf
        self.claim = self.claim._replace(row=row)

    @property
    def _whole(self) -> float:
        return 1 / (1 + math.exp(-self.trust))

    @property
    def _pose(self) -> Array:
        """Carries the fixed frame into the object's."""
        return as_matrix(self.claim.row[0]["pose"])

    def _hold(self, claim: Claim, scene: Scene) -> None:
        self.claim, self.missed = claim, 0
        self._sample = scene.lattice.surface[spread(claim.members, SAMPLE)]

    def _side(self, scene: Scene) -> Array:
        """The direction of the camera, in the object's frame."""
        way = self._pose[:3, :3] @ (scene.lattice.empty.pose[:3, 3] - self.place)
        return way / np.linalg.norm(way)

    @property
    def place(self) -> Array:
        """The middle of what was last seen of it, in the fixed frame."""
        return self._sample["location"].mean(0)
