"""One step in the life of hypotheses: they are scored, born, refined and dropped."""

import math

import numpy as np

from monty_ros.cortex.emptiness import SUNK, support_evidence
from monty_ros.cortex.evidence import Hypothesis, surface_evidence, weigh
from monty_ros.cortex.jit import kernel, lean
from monty_ros.cortex.pairs import KEYS, Pairs, pose_of, tally
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.refinement import TIGHT, Play, nudge, refine
from monty_ros.cortex.symmetry import EXACTLY, mismatch
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import (
    ZERO,
    Record,
    compose,
    invert,
    put,
    put_rigid,
    rigid,
    travel,
    vector,
)

HYPOTHESIS = np.dtype(
    [("object", "i8"), ("pose", "f8", (4, 3)), ("light", "f8", 3), ("evidence", "f8")]
)

LIVING = 32
POSES_AN_OBJECT = 5
BEHIND = 25.0  # nats behind the leader at which a hypothesis is dropped
BEHIND_A_PERCEPT = 1.3  # and more for each percept, by which a rough pose may yet gain

BUDGET = 16000  # pairs tallied for one reference
BIRTHS = 16  # objects tried for one reference
SAMPLE = 24  # percepts that a newborn is first fitted to
BIRTH_STEPS = 3
BIRTH_PLAY = 0.5
BIRTH_TURN = 0.16


@kernel
def rescore(tables: Tables, trail: Sensed, living: Array) -> Array:
    """Fit the living hypotheses to a trail that has grown."""
    pool = _pool(living[:0])
    for row in living:
        _offer(tables, trail, pool, _polish(tables, trail, load(row)))
    return _survivors(pool)


@kernel
def search(
    tables: Tables, pairs: Pairs, trail: Sensed, living: Array, references: Array, counts: Array
) -> Array:
    """Add the hypotheses that the pair index suggests for some reference percepts."""
    pool = _pool(living)
    for reference in references:
        support, ways = tally(pairs, trail, reference, np.int64(BUDGET), counts)
        for _ in range(BIRTHS):
            number = support.argmax()
            if support[number] == 0:
                break
            support[number] = 0
            pose = pose_of(tables, pairs, trail.percepts[reference], ways[number])
            play = _birth_play(tables.objects[number], trail.percepts[reference])
            guess = Hypothesis(number, pose, ZERO, 0.0)
            _raise(tables, trail, pool, guess, np.int64(BIRTH_STEPS), play)
    return _survivors(pool)


@kernel
def sweep(
    tables: Tables, pairs: Pairs, trail: Sensed, blurred: Sensed, living: Array, reference: int
) -> Array:
    """Put one percept on every key point, every way round: for a few touches, too few to tally.

    Poses are ranked on `blurred`, the same trail with noise that covers the gaps between them.
    """
    pool, percept = _pool(living), trail.percepts[reference]
    scores = np.empty(KEYS * SWEEP_TURNS)
    for number, model in enumerate(tables.objects):
        for k in range(len(scores)):
            pose = pose_of(tables, pairs, percept, _way(number, k))
            scores[k] = support_evidence(tables, model, pose, trail.paths[-1].support + 0.1 * model.radius * SINK, np.int64(24))
            if scores[k] > SUNK:
                guess = Hypothesis(number, pose, ZERO, 0.0)
                scores[k] = surface_evidence(tables, blurred, guess, np.int64(1))
            else:
                scores[k] = -math.inf
        for _ in range(SWEEP_BIRTHS):
            k = scores.argmax()
            scores[k] = -math.inf
            guess = Hypothesis(number, pose_of(tables, pairs, percept, _way(number, k)), ZERO, 0.0)
            _raise(tables, trail, pool, guess, np.int64(BIRTH_STEPS), _birth_play(model, percept))
    return _survivors(pool)


@kernel
def _way(number: int, k: int) -> int:
    return (number * KEYS + k // SWEEP_TURNS) << 8 | k % SWEEP_TURNS * 256 // SWEEP_TURNS


@kernel
def _birth_play(model: Record, reference: Record) -> Play:
    return Play(BIRTH_PLAY * model.spacing, BIRTH_TURN, vector(reference.location))


SWEEP_TURNS = 16
SWEEP_BIRTHS = 100
SINK = -1.0


@kernel
def challenge(tables: Tables, trail: Sensed, living: Array, objects: int, nudges: int) -> Array:
    """Try the leading objects in every pose that has nearly the same shape, then fine-tune them."""
    pool = _pool(living)
    for leader in _leaders(pool, objects):
        model = tables.objects[leader.object]
        for turn in tables.turns[model.first_turn : model.first_turn + model.turns]:
            pose = compose(rigid(turn), leader.pose)
            _raise(
                tables,
                trail,
                pool,
                Hypothesis(leader.object, pose, leader.light, 0.0),
                np.int64(1),
                Play(0.5 * model.spacing, 0.0, ZERO),
            )
    for row in pool[: 2 * objects].copy():
        if row.object >= 0:
            guess = nudge(tables, trail, load(row), nudges)
            _offer(tables, trail, pool, guess)
            _offer(tables, trail, pool, _polish(tables, trail, guess))
    return _survivors(pool)


@lean
def pose_lead(tables: Tables, living: Array, enough: float) -> float:
    """The leader's lead over a pose of the same object that would look different."""
    leader = load(living[0])
    for row in living[1:]:
        if leader.evidence - row.evidence >= enough:
            break
        if row.object == leader.object:
            move = compose(rigid(row.pose), invert(leader.pose))
            if mismatch(tables, leader.object, move)[1] > RIVAL:
                return float(leader.evidence - row.evidence)
    return enough


RIVAL = 0.13


@kernel
def load(row: Record) -> Hypothesis:
    return Hypothesis(row.object, rigid(row.pose), vector(row.light), row.evidence)


@kernel
def _raise(
    tables: Tables, trail: Sensed, pool: Array, guess: Hypothesis, steps: int, play: Play
) -> None:
    """Fit a newborn to a sample of the trail, and to all of it if it shows promise."""
    stride = max(len(trail.percepts) // SAMPLE, 1)
    guess = refine(tables, trail, guess, stride, steps, play)
    if (
        surface_evidence(tables, trail, guess, stride)
        > _bar(trail, pool, guess.object) - PROMISE * trail.weight
    ):
        _offer(tables, trail, pool, _polish(tables, trail, guess))


PROMISE = 0.5
POLISH_STEPS = 2


@kernel
def _polish(tables: Tables, trail: Sensed, guess: Hypothesis) -> Hypothesis:
    stride = max(len(trail.percepts) // 100, 1)
    guess = refine(tables, trail, guess, stride, np.int64(POLISH_STEPS), TIGHT)
    return weigh(tables, trail, guess.object, guess.pose, guess.light)


@lean
def _bar(trail: Sensed, pool: Array, number: int) -> float:
    """The evidence that a hypothesis of an object needs to enter a pool."""
    bar = max(pool[-1].evidence, pool[0].evidence - BEHIND - BEHIND_A_PERCEPT * trail.weight)
    poses = 0
    for row in pool:
        poses += row.object == number
        if poses == POSES_AN_OBJECT:
            return float(max(bar, row.evidence))
    return float(bar)


@lean
def _offer(tables: Tables, trail: Sensed, pool: Array, guess: Hypothesis) -> None:
    """Keep a pool sorted by evidence, with no pose twice and only a few for each object."""
    if not guess.evidence > _bar(trail, pool, guess.object):
        return
    model = tables.objects[guess.object]
    same = (0.08 * model.radius + model.spacing) ** 2
    place, poses = len(pool) - 1, 0
    for i, row in enumerate(pool):
        if row.object == guess.object:
            poses += 1
            twin = travel(rigid(row.pose), guess.pose, vector(model.centre), model.radius) < same
            if twin and row.evidence >= guess.evidence:
                return
            if twin or poses == POSES_AN_OBJECT:
                place = i
                break
    while place > 0 and pool[place - 1].evidence < guess.evidence:
        pool[place] = pool[place - 1]
        place -= 1
    row = pool[place]
    row.object, row.evidence = guess.object, guess.evidence
    put_rigid(row.pose, guess.pose)
    put(row.light, guess.light)


@kernel
def _leaders(pool: Array, objects: int) -> list[Hypothesis]:
    """The best hypothesis of each of the leading objects."""
    leaders = [load(row) for row in pool[:0]]
    for row in pool:
        if (
            len(leaders) < objects
            and row.object >= 0
            and row.object not in [h.object for h in leaders]
        ):
            leaders.append(load(row))
    return leaders


@kernel
def _pool(living: Array) -> Array:
    pool = np.empty(LIVING, HYPOTHESIS)
    for i in range(LIVING):
        if i < len(living):
            pool[i] = living[i]
        else:
            pool[i].object, pool[i].evidence = -1, -math.inf
    return pool


@kernel
def _survivors(pool: Array) -> Array:
    count = 0
    while count < len(pool) and pool[count].object >= 0:
        count += 1
    return pool[:count]
