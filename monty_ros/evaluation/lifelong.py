"""Benchmarks of learning that goes on: with no teacher, and without forgetting."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.evaluation.stage import Stage
from monty_ros.evaluation.twin_bench import POSES, Contender, Meshes, Tallies, Trial
from monty_ros.progress import Progress, quietly

STAY = 1500  # ticks for which an object is left, at most
LINGER = 12  # and at most this many more, once the AI has spoken


@dataclass(frozen=True)
class Unsupervised:
    later_meetings: int
    recognised: int  # given a name that only that object had been given before
    recognised_percent: float
    taken_for_new: int
    unnamed: int
    misnamed: int  # first meetings too
    models_an_object: float
    mixed_models: int  # that two objects started, grew or were merged into
    mean_ticks: float


def turns(names: Sequence[str], rng: np.random.Generator) -> Iterator[str]:
    """Every name in each round, shuffled. None comes twice running, which might not show."""
    last = None
    while True:
        order = [names[i] for i in rng.permutation(len(names))]
        yield from (order := order[::-1] if order[0] == last else order)
        last = order[-1]


def bench_unsupervised(
    meshes: Meshes, seed: int, episodes: int, robot: str = "handheld", progress: Progress = quietly
) -> Unsupervised:
    """The AI is only ticked. Objects are swapped before it, and it is never told."""
    ai, counts, ticks = AI(), Counter[str](), []
    sources: dict[str, set[str]] = defaultdict(set)  # the objects that each model was made from
    stage, total = Stage(ai, robot, seed), episodes * len(meshes)
    with stage.env:
        order = islice(turns([*meshes], stage.rng), total)
        for number, truth in enumerate(progress(order, "Meeting", total)):
            before = dict(ai.memory)
            stage.show(meshes[truth])
            name, waited = _first_word(ai, int(stage.rng.integers(LINGER)))
            ticks.append(waited)
            if name in before and sources[name] != {truth}:
                counts["misnamed"] += 1
            elif number >= len(meshes):
                counts["unnamed" if name is None else "known" if name in before else "new"] += 1
            for changed in (n for n, model in ai.memory.items() if model is not before.get(n)):
                sources[changed].add(truth)
            for merged in before.keys() - ai.memory.keys():
                sources[str(name)] |= sources.pop(merged)
    later = total - len(meshes)
    return Unsupervised(
        later,
        counts["known"],
        100 * counts["known"] / max(later, 1),
        counts["new"],
        counts["unnamed"],
        counts["misnamed"],
        len(ai.memory) / len(meshes),
        sum(len(sources[name]) > 1 for name in ai.memory),
        float(np.mean(ticks)),
    )


def bench_retention(
    meshes: Meshes, seed: int, episodes: int, first: int = 10, progress: Progress = quietly
) -> Tallies:
    """The same meetings with the first objects, before and after the rest are learned."""
    names = [[*meshes][i] for i in np.random.default_rng(seed).permutation(len(meshes))]
    trial = Trial({name: meshes[name] for name in names[:first]}, seed, episodes, progress, POSES)
    before = trial.meet(Contender())
    trial.learn({name: meshes[name] for name in names[first:]})
    after = trial.meet(Contender())
    return {f"knowing {len(trial.meshes)}": before, f"knowing all {len(trial.memory)}": after}


def _first_word(ai: AI, linger: int) -> tuple[str | None, int]:
    """The name in the AI's next Result, and the ticks until then."""
    for tick in range(STAY):
        if results := [action for action in ai.tick() if isinstance(action, Result)]:
            for _ in range(linger):
                ai.tick()
            return results[0].object, tick
    return None, STAY
