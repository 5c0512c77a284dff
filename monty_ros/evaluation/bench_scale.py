"""The scale benchmark: walks with a few objects in memory, and with very many."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from monty_ros.components.settings import overridden
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.bench_episodes import episodes
from monty_ros.evaluation.multitude import multitude
from monty_ros.evaluation.scoring import score_walks
from monty_ros.evaluation.walks import write_walks
from monty_ros.progress import Progress, quietly
from monty_ros.teaching.lessons import learn


@dataclass(frozen=True)
class Size:
    objects: int  # each is walked on once
    correct: int
    wrong: int
    mean_steps: float | None
    mean_cpu_ms: float | None
    peak_memory_mb: float
    first_result_seconds: float  # from the start of `monty recognize`, by the clock


def bench_scale(
    meshes: Mapping[str, Path], objects: int = 1000, seed: int = 0, progress: Progress = quietly
) -> dict[str, Size]:
    """The meshes alone, and then among so many objects in all."""
    many = multitude(meshes, objects, seed)
    with scratch() as work, overridden({"paths.data": str(work), "cluster.workers": 1}):
        list(progress(write_walks(many, work, 1, seed), "Walking", len(many)))
        truth = json.loads((work / "truth.json").read_text())

        def measure(names: Mapping[str, object]) -> Size:
            memory = work / f"{len(names)}.monty"
            learn([work / "learn" / f"{name}.npz" for name in names], memory, progress=progress)
            walks = [work / "test" / file for file in truth if truth[file]["object"] in names]
            met = list(progress(episodes(memory, walks), "Recognising", len(walks)))
            score = score_walks([episode.result for episode in met], work)
            return Size(
                *(len(names), score.correct, score.wrong, score.mean_steps, score.mean_cpu_ms),
                peak_memory_mb=max(episode.peak_memory for episode in met) / 1e6,
                first_result_seconds=_first_result(walks[0], memory),
            )

        return {"few": measure(meshes), "many": measure(many)}


def _first_result(walk: Path, memory: Path) -> float:
    command = [sys.executable, "-m", "monty_ros", "recognize", str(walk), "--model", str(memory)]
    environment, start = os.environ | {"MONTY_DATA_DIR": str(memory.parent)}, time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout and process.stdout.readline()
        return time.monotonic() - start
