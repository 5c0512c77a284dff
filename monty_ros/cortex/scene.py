"""Reading a whole view.

Segments and parts are only proposals. What is recognised claims its surface, wherever that is, and
the rest is looked at again.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from monty_ros.cortex import hypotheses
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.claims import on_surface, widen
from monty_ros.cortex.lattice import Lattice
from monty_ros.cortex.learning_module import LEAST_PERCEPTS, LearningModule
from monty_ros.cortex.parts import Parts, groups
from monty_ros.cortex.percepts import Array, Percepts
from monty_ros.cortex.pool import NOTHING, load
from monty_ros.cortex.shapes import Shapes
from monty_ros.cortex.trail import Trail
from monty_ros.cortex.wholeness import Signs, read_signs, seam, wholeness

LEAST_WORTH = 6.0  # independent percepts, of the smallest thing that is looked at
PLAIN_WORTH = 3.0  # times as many, for a proposal that only its colour makes
OUTLINED = 0.1  # the share of a proposal's border that must stand out
STANDING = 0.4  # and of a stranger's, for it to count as an object
LARGEST = 2.0  # metres across; anything larger is a part of the room
PROPOSED = 64  # percepts that stand for a proposal
CLAIMED = 100  # and for a claim
RIVALS = 4  # objects whose claims are weighed, for one proposal

# Nats of wholeness.
ROUGH = -8.0  # for a newborn's claim to be fitted again
HOPEFUL = -5.0  # for its rivals to be looked for
WHOLE = -2.0  # for it to hold its surface
MASKED = -4.5  # for a name, where a user's mask vouches for the object
MASK_SEAM = 0.1  # as a mask has no lattice to show its own


class Claim(NamedTuple):
    row: Array  # one HYPOTHESIS, as an array
    members: Array
    signs: Signs | None = None
    wholeness: float = -math.inf  # nats

    @property
    def fit(self) -> float:
        """Nats a percept."""
        return self.signs.shape + self.signs.colour if self.signs else -math.inf


# Makes a learning module, and has it think about some percepts and votes.
Ponder = Callable[[Percepts, Array], LearningModule]


class Scene:
    def __init__(self, lattice: Lattice, shapes: Shapes | None) -> None:
        self.lattice, self.parts, self._shapes = lattice, Parts(lattice), shapes
        self.free = np.ones(len(lattice), bool)
        self.tried = np.zeros(len(lattice), bool)
        self._least = max(LEAST_WORTH * lattice.empty.pixels / lattice.empty.worth, 8)
        self._lengths = lattice.pitch * (1 + self.parts.edge**2)  # a fringe stops at an edge
        self._convex = self.parts.convex(self.free)

    def take(self, members: Array) -> None:
        self.free[members] = False
        self._convex = self.parts.convex(self.free)

    def pieces(self) -> list[Array]:
        """The convex parts of the free surface."""
        return groups(self._convex, self._least)

    def strangers(self) -> list[Array]:
        """The free segments that stand out as objects do."""
        return [
            members
            for members in groups(self.parts.segments(self.free), 2 * self._least)
            if self.lattice.outline(members) > STANDING and self.lattice.size(members) < LARGEST
        ]

    def read(
        self, ponder: Ponder, due: Array, failures: int
    ) -> Iterator[tuple[Claim, LearningModule]]:
        """Each known object on the free surface that is `due` a look, and the module that found it.

        It gives up after some proposals have come to nothing.
        """
        failed: list[Array] = []
        waiting = self._proposals(due) if self._shapes else []
        while waiting and len(failed) < failures:
            proposal = waiting.pop()
            if any(_alike(proposal, other) for other in failed):
                continue
            self.tried[proposal] = True
            if found := self._recognise(proposal, ponder):
                self.take(found[0].members)
                yield found
                waiting = self._proposals(due)
            else:
                failed.append(proposal)

    def claim(self, row: Array, nudges: int = 0) -> Claim:
        """Fit a hypothesis to the free surface that it lies on."""
        assert self._shapes
        lattice, tables, parts = self.lattice, self._shapes.tables, self.parts
        claimed = on_surface(tables, lattice.surface, self.free, load(row[0]))
        members = widen(parts.links, self._lengths, self._convex, claimed)
        trail = Trail()
        if len(members) >= self._least:
            trail.add(lattice.percepts(members, CLAIMED))
        if len(trail) < LEAST_PERCEPTS:
            return Claim(row, members)
        row = hypotheses.settle(tables, trail.sensed, row, nudges)
        area = math.log(len(members) * lattice.empty.worth / lattice.empty.pixels)
        smooth = seam(parts.links, parts.fold, members)
        signs = read_signs(tables, trail.sensed, load(row[0]), smooth, area)
        return Claim(row, members, signs, wholeness(signs))

    def _proposals(self, due: Array) -> list[Array]:
        """The likeliest last: those that are large and stand out."""
        found = groups(self.parts.segments(self.free), self._least) + self.pieces()
        found += groups(self.parts.plain(self.free), PLAIN_WORTH * self._least)
        found = [members for members in found if 2 * np.count_nonzero(due[members]) > len(members)]
        outlines = np.array([self.lattice.outline(members) for members in found])
        ranks = np.sqrt([len(members) for members in found]) * outlines**2
        return [found[k] for k in np.argsort(ranks) if outlines[k] > OUTLINED]

    def _recognise(self, proposal: Array, ponder: Ponder) -> tuple[Claim, LearningModule] | None:
        # A proposal may be only a piece of its object, so nothing counts as hiding the rest.
        percepts = self.lattice.percepts(proposal, PROPOSED, own=np.flatnonzero(self.free))
        living = ponder(percepts, NOTHING).living
        firsts = np.sort(np.unique(living["object"], return_index=True)[1])[:RIVALS]
        claims = [self.claim(living[k : k + 1]) for k in firsts]
        if not claims or (best := max(claims, key=_merit)).wholeness < ROUGH:
            return None
        best = self.claim(best.row)
        for _ in range(2):  # a better pose claims other surface, which may call for a better pose
            if best.wholeness < HOPEFUL:
                return None
            module = ponder(self.lattice.percepts(best.members), best.row)
            module.double_check()
            asked, best = best, self.claim(module.living[:1])
            if _alike(asked.members, best.members):
                break
        return (best, module) if best.wholeness > WHOLE else None


def masked_belief(module: LearningModule) -> Belief:
    """Of a module that has seen one mask. That is an object, but it may fit a model by chance."""
    belief, shapes, trail = module.belief(), module.index.shapes, module.trail
    if belief.object is None or not (shapes and len(module.living) and trail.seen_weight):
        return belief
    guess, area = load(module.living[0]), math.log(trail.seen_weight)
    nats = wholeness(read_signs(shapes.tables, trail.sensed, guess, MASK_SEAM, area))
    if nats > MASKED:
        return belief
    return Belief(None, 1 / (1 + math.exp(nats - MASKED)), None, (belief.object,), belief.object)


def _merit(claim: Claim) -> float:
    return claim.wholeness + claim.row[0]["evidence"] / 20


def _alike(a: Array, b: Array) -> bool:
    if min(len(a), len(b)) < 0.8 * max(len(a), len(b)):
        return False
    return len(np.intersect1d(a, b, assume_unique=True)) > 0.8 * max(len(a), len(b))
