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
    runner_up: str | None = None  # the best-supported object but the answer


def believe(names: tuple[str, ...], evidence: Array) -> Belief:
    """Weigh each object's evidence, in nats, against the others' and against a stranger's 0."""
    odds = np.exp(np.append(evidence, 0.0) - evidence.max(initial=0.0))
    known, stranger = odds[:-1] / odds.sum(), odds[-1] / odds.sum()
    ranked = [i for i in np.argsort(-evidence, kind="stable")[:8] if evidence[i] > -np.inf]
    first, second, *_ = *(names[i] for i in ranked[:2]), None, None
    if ranked and known[ranked[0]] >= NAMED:
        return Belief(first, float(known[ranked[0]]), runner_up=second)
    candidates = tuple(names[i] for i in ranked if known[i] > PLAUSIBLE)
    return Belief(None, float(stranger), None, candidates, first)
