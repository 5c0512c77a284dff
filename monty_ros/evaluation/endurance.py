"""Benchmarks of a robot that is left running: a long soak, and sudden deaths."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.agents import EyeAgent
from monty_ros.ai import AI
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.evaluation.bench import scratch
from monty_ros.evaluation.lifelong import turns
from monty_ros.evaluation.stage import Stage
from monty_ros.evaluation.twin_bench import Meshes
from monty_ros.geometry import unit
from monty_ros.progress import Progress, quietly

PARTS = 5  # of a soak
PATCHES = 2  # so that a view gives many batches
RESOLUTION = 320, 240
STAY = 150  # ticks for which an object is left, at most
NAMES = 5  # that a doomed process learns, over and over
LIFE = 0.12  # seconds, at most
FRESH_FILE = 25  # kills, so that some come as a file is being made


@dataclass(frozen=True)
class Stretch:
    batches: int  # so far
    meetings: int
    models: int
    memory_mb: float
    file_mb: float
    mean_tick_cpu_ms: float  # with the twin's own work


@dataclass(frozen=True)
class Kills:
    kills: int
    in_mid_save: int
    saves_reported: int
    files_not_whole: int
    saves_lost: int


def bench_soak(
    meshes: Meshes, seed: int, batches: int, progress: Progress = quietly
) -> dict[str, Stretch]:
    """Objects come and go before a robot that saves as it learns, some while it studies them."""
    ai, stretches = AI().add_agents(EyeAgent().add_vision_sensor(PATCHES)), {}
    stage, meetings = Stage(ai, "handheld", seed, resolution=RESOLUTION), 0
    order = turns([*meshes], stage.rng)
    with scratch() as folder, stage.env, ai.open(path := folder / "soak.monty").saving():
        for part in progress(range(1, PARTS + 1), "Soaking"):
            start, ticks = time.process_time(), 0
            while ai.batches < batches * part / PARTS:
                stage.show(meshes[next(order)])
                meetings += 1
                for _ in range(stage.rng.integers(1, STAY)):
                    ticks += 1
                    if any(isinstance(action, Result) for action in ai.tick()):
                        break
            size = path.stat().st_size if path.exists() else 0
            tick = 1000 * (time.process_time() - start) / max(ticks, 1)
            stretches[f"{100 * part // PARTS}%"] = Stretch(
                ai.batches, meetings, len(ai.memory), _resident() / 1e6, size / 1e6, tick
            )
    return stretches


def bench_kills(seed: int, kills: int, progress: Progress = quietly) -> Kills:
    """One process after another opens the file, and gets SIGKILL at a random moment."""
    rng, context = np.random.default_rng(seed), multiprocessing.get_context("fork")
    AI().learn("warm", _lesson(0))
    torn = reported = broken = lost = 0
    with scratch() as folder:
        for life in progress(range(kills), "Killing"):
            if life % FRESH_FILE == 0:
                path, saved = folder / f"{life}.monty", dict[str, int]()
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=_live, args=(path, 1000 * life, theirs))
            process.start()
            theirs.close()
            time.sleep(rng.uniform(0, LIFE if life % FRESH_FILE else LIFE / 5))
            process.kill()
            process.join()
            for lessons in _drain(ours):
                saved, reported = saved | lessons, reported + 1
            torn += any(Path(f"{path}-{kind}").exists() for kind in ("journal", "new"))
            try:
                broken += path.exists() and bool(store.verify(path))
                found = store.load(path) if path.exists() else {}
            except MontyError:
                broken, found = broken + 1, {}
            lost += sum(n not in found or _number(found[n]) < saved[n] for n in saved)
    return Kills(kills, torn, reported, broken, lost)


def _live(path: Path, first: int, report: Connection) -> None:
    """Learn and save for ever, and report the lessons that the AI says are saved."""
    ai = AI().open(path)
    ai.keeper.on_saved = lambda _: report.send({n: _number(m) for n, m in ai.keeper.saved.items()})
    with ai.saving():
        for number in count(first + 1):
            ai.memory[f"object-{number % NAMES}"] = ObjectModel.learn(_lesson(number))
            if number % 8:
                ai.keeper.poll(ai.memory)
            else:
                ai.save()


def _lesson(number: int) -> Percepts:
    """An ellipsoid, whose stiffness says which lesson it is."""
    rng = np.random.default_rng(number)
    normal, axes = unit(rng.normal(size=(600, 3))), rng.uniform(0.02, 0.08, 3)
    return Percepts.at(normal * axes, normal / axes, stiffness=number + 1)


def _number(model: ObjectModel) -> int:
    return int(model.stiffness[-1]) - 1


def _drain(pipe: Connection) -> Iterator[dict[str, int]]:
    with pipe, suppress(EOFError, OSError):
        while True:
            yield pipe.recv()


def _resident() -> int:
    """Bytes of this process that are in memory now."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
