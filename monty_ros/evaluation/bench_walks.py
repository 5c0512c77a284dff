"""The walks benchmark: accuracy and cost on recorded percepts, with tbp.monty beside us."""

import hashlib
import json
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

import numpy as np

from monty_ros import store
from monty_ros.components.settings import overridden
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.bench_episodes import episodes as our_episodes
from monty_ros.evaluation.peer import Episode, Peer
from monty_ros.evaluation.scoring import WalkScore, score_walks
from monty_ros.evaluation.walks import write_walks
from monty_ros.progress import Progress, quietly
from monty_ros.teaching.lessons import learn

RELEARNED = 2  # objects that the peer learns again though it has them, to be timed in this run
COSTS = (
    *("mean_steps", "median_steps", "mean_cpu_ms", "mean_adds_mm"),
    *("slowest_step_ms", "learning_cpu_ms", "peak_memory_mb"),
)


@dataclass(frozen=True)
class Figures(WalkScore):
    slowest_step_ms: float
    learning_cpu_ms: float  # the mean for an object
    peak_memory_mb: float  # resident in the process that recognises


@dataclass(frozen=True)
class LeftOut:
    """The walks of objects that were left out of the memory."""

    objects: tuple[str, ...]
    walks: int
    unknown: int
    named: tuple[str, ...]


@dataclass(frozen=True)
class Walks:
    objects: int
    ours: Figures
    ours_beside_peer: Figures | None = None  # on only the walks and lessons that the peer had
    peer: Figures | None = None
    peer_over_ours: dict[str, float] | None = None
    left_out: LeftOut | None = None


def bench_walks(
    meshes: Mapping[str, Path],
    seed: int = 0,
    episodes: int = 3,
    leave_out: int = 0,
    peer: Path | None = None,
    peer_walks: int | None = None,
    folder: Path | None = None,
    progress: Progress = quietly,
) -> Walks:
    """`peer` is a Python with tbp.monty. `folder` keeps the walks and its memory for next time."""
    if not 0 <= leave_out < len(meshes):
        raise MontyError(f"Of {len(meshes)} objects, at most {len(meshes) - 1} can be left out.")
    if peer and not shutil.which(peer):
        raise MontyError(f"Cannot run {peer}. --peer is the path of a Python that has tbp.monty.")
    alone = {"cluster.workers": 1, "cluster.address": ""}  # as the peer is, for a fair time
    with scratch() as work, overridden(alone if peer else {}):
        walks = _walks(meshes, folder or work, episodes, seed, progress)
        tests, memory = sorted(walks.glob("test/*.npz")), work / "all.monty"
        lessons = _learn([walks / "learn" / f"{name}.npz" for name in meshes], memory, progress)
        ours = list(progress(our_episodes(memory, tests), "Recognising", len(tests)))
        figures, left_out = _figures(ours, lessons.values(), walks), None
        if leave_out:
            names = sorted(np.random.default_rng(seed).permutation([*meshes])[:leave_out].tolist())
            left_out = _leave_out(names, memory, walks, progress)
        if peer is None:
            return Walks(len(meshes), figures, left_out=left_out)

        rival, tests = Peer(peer, walks / "peer"), tests[:peer_walks]
        new = [file for file in lessons if not (rival.memory / f"{file.stem}.pt").exists()]
        new = new or list(lessons)[:RELEARNED]
        taught = [x.cpu_seconds for x in progress(rival.learn(new), "The peer learns", len(new))]
        met = list(progress(rival.recognize(tests), "The peer recognises", len(tests)))
        theirs = _figures(met, taught, walks)
        beside = _figures(ours[: len(tests)], [lessons[file] for file in new], walks)
        pairs = {cost: (getattr(theirs, cost), getattr(beside, cost)) for cost in COSTS}
        ratios = {cost: a / b for cost, (a, b) in pairs.items() if a and b}
        return Walks(len(meshes), figures, beside, theirs, ratios, left_out)


def _walks(
    meshes: Mapping[str, Path], folder: Path, episodes: int, seed: int, progress: Progress
) -> Path:
    """Each set of walks has a folder named for what it was made from, so none is ever stale."""
    digest = hashlib.sha256(f"{episodes} {seed} {sorted(meshes)}".encode())
    for name in sorted(meshes):
        digest.update(meshes[name].read_bytes())
    walks = folder / f"walks-{digest.hexdigest()[:12]}"
    if not (walks / "done").exists():
        list(progress(write_walks(meshes, walks, episodes, seed), "Walking", len(meshes)))
        (walks / "done").touch()
    return walks


def _learn(files: Sequence[Path], memory: Path, progress: Progress) -> dict[Path, float]:
    """The CPU seconds that each took, with reading it and saving its model."""
    learn(files[0], memory.with_name("warm-up.monty"))
    seconds = {}
    for file in progress(files, "Learning"):
        start = time.process_time()
        learn(file, memory)
        seconds[file] = time.process_time() - start
    return seconds


def _figures(episodes: Sequence[Episode], lessons: Iterable[float], walks: Path) -> Figures:
    return Figures(
        **asdict(score_walks([episode.result for episode in episodes], walks)),
        slowest_step_ms=1000 * max(episode.slowest_step for episode in episodes),
        learning_cpu_ms=1000 * mean(lessons),
        peak_memory_mb=max(episode.peak_memory for episode in episodes) / 1e6,
    )


def _leave_out(names: Sequence[str], memory: Path, walks: Path, progress: Progress) -> LeftOut:
    fewer = memory.with_name("fewer.monty")
    store.save(fewer, {n: model for n, model in store.load(memory).items() if n not in names})
    labels = json.loads((walks / "truth.json").read_text())
    truth = {walks / "test" / f: x["object"] for f, x in labels.items() if x["object"] in names}
    met = progress(our_episodes(fewer, list(truth)), "Meeting strangers", len(truth))
    named = Counter(
        f"{true} as {episode.result.object}"
        for episode, true in zip(met, truth.values(), strict=True)
        if episode.result.object
    )
    mistakes = tuple(f"{mistake}: {count}" for mistake, count in sorted(named.items()))
    return LeftOut(tuple(names), len(truth), len(truth) - named.total(), mistakes)
