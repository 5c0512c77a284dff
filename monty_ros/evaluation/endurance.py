"""Benchmarks of a robot that is left running: a long soak, and sudden deaths."""

import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, count, islice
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
from monty_ros.evaluation.specimens import Specimen
from monty_ros.evaluation.stage import Stage
from monty_ros.evaluation.twin_bench import Meshes
from monty_ros.geometry import unit
from monty_ros.learner import Habits
from monty_ros.pilot import SAMPLE_PATCHES
from monty_ros.progress import Progress, quietly

PARTS = 5  # of a soak
PATCHES = 2  # so that a view gives many batches
STAY = 150  # ticks for which an object is left, at most
WALK = 600  # likewise, with no body
UNDERSIDE = -0.7  # the height of a normal that no camera can face
NOISE = {"location_noise": 0.0005, "normal_noise": 0.05, "colour_noise": 0.02}
NAMES = 5  # that a doomed process learns, over and over
LIFE = 0.12  # seconds, at most, after the saves that it is allowed
FRESH_FILE = 25  # kills, so that some come as a file is being made

Meetings = Generator[tuple[int, int], None, None]  # the ticks and percept batches of each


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
    meshes: Meshes, seed: int, batches: int, twin: bool = False, progress: Progress = quietly
) -> dict[str, Stretch]:
    """Objects come and go before an AI that saves as it learns.

    In the `twin` that is the whole robot. Otherwise percepts come straight from the meshes, which
    leaves out the camera and the pilot, and is over a hundred times faster.
    """
    ai, stretches = AI().add_agents(EyeAgent().add_vision_sensor(PATCHES)), {}
    meetings, tally = (_in_twin if twin else _bodiless)(ai, meshes, seed), Counter[str]()
    with scratch() as folder, closing(meetings), ai.open(path := folder / "soak.monty").saving():
        for part in progress(range(1, PARTS + 1), "Soaking"):
            start, tally["ticks"] = time.process_time(), 0
            while tally["batches"] < batches * part / PARTS:
                ticks, sensed = next(meetings)
                tally.update(meetings=1, ticks=ticks, batches=sensed)
            stretches[f"{100 * part // PARTS}%"] = Stretch(
                tally["batches"],
                tally["meetings"],
                len(ai.memory),
                _resident() / 1e6,
                path.stat().st_size / 1e6 if path.exists() else 0,
                1000 * (time.process_time() - start) / max(tally["ticks"], 1),
            )
    return stretches


def _in_twin(ai: AI, meshes: Meshes, seed: int) -> Meetings:
    """Some objects are swapped while they are being studied."""
    stage = Stage(ai, "handheld", seed)
    with stage.env:
        for name in turns([*meshes], stage.rng):
            stage.show(meshes[name])
            before, ticks, stay = ai.batches, 1, stage.rng.integers(1, STAY)
            while not any(isinstance(action, Result) for action in ai.tick()) and ticks < stay:
                ticks += 1
            yield ticks, ai.batches - before


def _bodiless(ai: AI, meshes: Meshes, seed: int) -> Meetings:
    """A percept a tick, of a thing in a new resting pose. What is not well known is studied."""
    rng, habits = np.random.default_rng(seed), Habits()
    specimens = {name: Specimen.read(path) for name, path in meshes.items()}
    for name in turns([*meshes], rng):
        surface = specimens[name].set_down(rng)
        seen = surface[surface.surface["normal"][:, 2] > UNDERSIDE].surface
        study = Percepts.at(
            rng.normal(seen["location"], NOISE["location_noise"]),
            rng.normal(seen["normal"], NOISE["normal_noise"]),
            colour=rng.normal(seen["colour"], NOISE["colour_noise"]),
            **NOISE,
        )
        module, ticks = ai.attend(), int(rng.integers(1, WALK))
        for i in rng.integers(len(study), size=ticks):
            module.step(study[i : i + 1])
            ai.keeper.poll(ai.memory)
        if not habits.is_familiar(ai.memory, belief := module.belief(), [study[:SAMPLE_PATCHES]]):
            habits.absorb(ai.memory, [study], belief)
        yield ticks, ticks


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
            # On a busy machine, time alone would end nearly every life before its first save.
            reports = _drain(ours)
            heard = [*islice(reports, int(rng.integers(3)) if life % FRESH_FILE else 0)]
            time.sleep(rng.uniform(0, LIFE if life % FRESH_FILE else LIFE / 5))
            process.kill()
            process.join()
            for lessons in chain(heard, reports):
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
