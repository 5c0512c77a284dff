"""What a set of hypotheses amounts to: a name and a pose, "unknown", or a doubt."""

from typing import NamedTuple

import numpy as np

from monty_ros.cortex.percepts import Array

NAMED = 0.9  # the confidence that a name needs; under it, "unknown" beats a wrong name
PLAUSIBLE = 0.02  # the probability at which an object counts as a candidate


class Belief(NamedTuple):
    object: str | None = None  # None if unknown, or in doubt between candidates
    confidence: float = 0.0
    pose: Array | None = None  # carries the object's frame into the fixed frame
    candidates: tuple[str, ...] = ()  # known objects that it may be, where none can be named


def believe(names: tuple[str, ...], evidence: Array) -> Belief:
    """Weigh each object's evidence, in nats, against the others' and against a stranger's 0."""
    odds = np.exp(np.append(evidence, 0.0) - evidence.max(initial=0.0))
    known, stranger = odds[:-1] / odds.sum(), odds[-1] / odds.sum()
    order = [i for i in np.argsort(-evidence, kind="stable")[:8] if known[i] > PLAUSIBLE]
    if order and known[order[0]] >= NAMED:
        return Belief(names[order[0]], float(known[order[0]]))
    return Belief(None, float(stranger), None, tuple(names[i] for i in order))
