"""The life of hypotheses. Each kernel takes the living, and returns those that live on."""

import math

import numpy as np

from monty_ros.cortex.emptiness import SUNK, support_evidence
from monty_ros.cortex.evidence import Hypothesis, contradiction, surface_evidence, weigh
from monty_ros.cortex.jit import kernel, variable
from monty_ros.cortex.pairs import BEARINGS, Pairs
from monty_ros.cortex.percepts import Array
from monty_ros.cortex.pool import bar, load, offer, open_pool, survivors
from monty_ros.cortex.refinement import DECAY, TIGHT, Play, nudge, refine
from monty_ros.cortex.tables import Tables
from monty_ros.cortex.tally import pose_of, tally
from monty_ros.cortex.trail import Sensed
from monty_ros.cortex.vectors import ZERO, Record, compose, rigid, square, vector

LEAST_SUPPORT = 0.3  # of the best in a tally, for a birth
FIRST_SAMPLE = 12  # percepts that a newborn is first fitted to
SAMPLE = 24  # and then, for some steps
BIRTH_STEPS = 5
BIRTH_TURN = 0.25  # radians that a newborn's pose may be out
FIRST_PROMISE = 1.8  # nats a percept that a newborn may yet gain, after its first step
PROMISE = 0.5  # and from the whole trail
POLISH_SAMPLE = 100
POLISH_STEPS = 2
CHALLENGED = 2  # objects, or twice as many if they fit
NUDGED = 4  # hypotheses
CONTRADICTED = 8.0  # nats against a pose's shape, from which it is reconsidered
CLEARED = 0.33  # the share of them that another pose may leave
FAULT = 5.0  # times over that they then count
REPEATS = 4  # of each turn, as an open model has only small ones
SWEEP_TURNS = 16
SWEEP_BIRTHS = 100  # for each object


@kernel
def rescore(tables: Tables, trail: Sensed, living: Array) -> Array:
    """Fit each to a trail that has grown."""
    pool = open_pool(living[:0])
    for row in living:
        offer(tables, trail, pool, _polish(tables, trail, load(row)))
    return survivors(pool)


@kernel
def settle(tables: Tables, trail: Sensed, living: Array, nudges: int) -> Array:
    """Fit the first to a trail, however badly."""
    pool, guess = open_pool(living[:0]), _polish(tables, trail, load(living[0]))
    offer(tables, trail, pool, nudge(tables, trail, guess, nudges) if nudges else guess)
    return pool[:1]


@kernel
def search(
    tables: Tables,
    pairs: Pairs,
    trail: Sensed,
    living: Array,
    objects: Array,
    references: Array,
    births: int,
) -> Array:
    """For each reference percept, try the `births` of some objects that its pairs support most."""
    pool = open_pool(living)
    for reference in references:
        support, ways = tally(pairs, trail, reference, objects)
        least = LEAST_SUPPORT * support.max()
        for _ in range(min(births, len(objects))):
            k = support.argmax()
            if support[k] <= least:
                break
            support[k] = 0
            _give_birth(tables, pairs, trail, pool, trail.percepts[reference], objects[k], ways[k])
    return survivors(pool)


@kernel
def sweep(
    tables: Tables,
    pairs: Pairs,
    trail: Sensed,
    blurred: Sensed,
    living: Array,
    objects: Array,
    reference: int,
) -> Array:
    """Put one percept on every key point, every way round: for a few touches, too few to tally.

    Poses are ranked on `blurred`: the same trail, with noise that covers the gaps between them.
    """
    pool, percept = open_pool(living), trail.percepts[reference]
    for number in objects:
        model = tables.objects[number]
        level = trail.paths[-1].support - 0.1 * model.radius  # a rough pose may sink a little
        scores = np.full(pairs.objects[number].keys * SWEEP_TURNS, -math.inf)
        for k in range(len(scores)):
            pose = pose_of(tables, pairs, percept, number, _way(k))
            if support_evidence(tables, model, pose, level, variable(SAMPLE)) > SUNK:
                guess = Hypothesis(number, pose, ZERO, 0.0)
                scores[k] = surface_evidence(tables, blurred, guess, variable(1))
        for _ in range(min(SWEEP_BIRTHS, len(scores))):
            k = int(scores.argmax())
            scores[k] = -math.inf
            _give_birth(tables, pairs, trail, pool, percept, number, _way(k))
    return survivors(pool)


@kernel
def challenge(tables: Tables, trail: Sensed, living: Array, nudges: int) -> Array:
    """Try the leading objects in every pose that has nearly the same shape, then fine-tune."""
    pool, challenged = open_pool(living), [-1]
    for row in living:
        if row.object in challenged or len(challenged) > CHALLENGED * (1 + (row.evidence > 0)):
            continue
        challenged.append(row.object)
        leader, model = load(row), tables.objects[row.object]
        play = Play(0.5 * model.spacing, 0.0, ZERO)
        for turn in tables.turns[model.first_turn : model.first_turn + model.turns]:
            guess = Hypothesis(leader.object, compose(rigid(turn), leader.pose), leader.light, 0.0)
            _raise(tables, trail, pool, guess, variable(1), play)
    for row in survivors(pool)[:NUDGED].copy():
        guess = nudge(tables, trail, load(row), nudges)
        offer(tables, trail, pool, guess)
        offer(tables, trail, pool, _polish(tables, trail, guess))
    return survivors(pool)


@kernel
def reconsider(tables: Tables, trail: Sensed, unlit: Sensed, leader: Hypothesis) -> Hypothesis:
    """The likeliest pose of an open model. `unlit` is the trail with no colour.

    A side that was never learned gives no evidence, so the leader turns one that was to the
    sensor, even if that leaves a handle unexplained. Here such a fault of shape counts for more.
    """
    model, best = tables.objects[leader.object], leader
    against = contradiction(tables, unlit, leader)
    if against < CONTRADICTED or square(vector(model.opening)) == 0:
        return leader
    most, play = leader.evidence - FAULT * against, Play(model.spacing, 0.0, ZERO)
    stride = max(len(trail.percepts) // POLISH_SAMPLE, 1)
    for turn in tables.turns[model.first_turn : model.first_turn + model.turns]:
        guess = leader
        for _ in range(REPEATS):
            guess = Hypothesis(leader.object, compose(rigid(turn), guess.pose), leader.light, 0.0)
            guess = _polish(tables, trail, refine(tables, trail, guess, stride, variable(1), play))
            left = contradiction(tables, unlit, guess)
            score = guess.evidence - FAULT * left
            if score > most and guess.evidence > 0 and left < CLEARED * against:
                best, most = guess, score
    return best


@kernel
def _way(k: int) -> int:
    """The kth way of a sweep, in the form that `tally` gives."""
    return k * (BEARINGS // SWEEP_TURNS)


@kernel
def _give_birth(
    tables: Tables,
    pairs: Pairs,
    trail: Sensed,
    pool: Array,
    reference: Record,
    number: int,
    way: int,
) -> None:
    guess = Hypothesis(number, pose_of(tables, pairs, reference, number, way), ZERO, 0.0)
    play = Play(tables.objects[number].spacing, BIRTH_TURN, vector(reference.location))
    # Most newborns are hopeless, and one step on a few percepts shows it.
    stride = max(len(trail.percepts) // FIRST_SAMPLE, 1)
    guess = refine(tables, trail, guess, stride, variable(1), play)
    promise = surface_evidence(tables, trail, guess, stride) + FIRST_PROMISE * trail.weight
    if promise > bar(trail, pool, number):
        play = Play(DECAY * play.shift, DECAY * play.turn, play.pivot)
        _raise(tables, trail, pool, guess, variable(BIRTH_STEPS), play)


@kernel
def _raise(
    tables: Tables, trail: Sensed, pool: Array, guess: Hypothesis, steps: int, play: Play
) -> None:
    """Fit a newborn to a sample of the trail, and to all of it if it shows promise."""
    stride = max(len(trail.percepts) // SAMPLE, 1)
    guess = refine(tables, trail, guess, stride, steps, play)
    promise = surface_evidence(tables, trail, guess, stride) + PROMISE * trail.weight
    if promise > bar(trail, pool, guess.object):
        offer(tables, trail, pool, _polish(tables, trail, guess))


@kernel
def _polish(tables: Tables, trail: Sensed, guess: Hypothesis) -> Hypothesis:
    stride = max(len(trail.percepts) // POLISH_SAMPLE, 1)
    guess = refine(tables, trail, guess, stride, variable(POLISH_STEPS), TIGHT)
    return weigh(tables, trail, guess.object, guess.pose, guess.light)
