"""Our episodes, timed in a process that does nothing else, so that its peak memory is theirs."""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from monty_ros.ai import AI
from monty_ros.bodies.recordings.percept_files import read_percepts
from monty_ros.components.cluster import spread
from monty_ros.components.settings import config
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.evaluation.peer import Episode
from monty_ros.warmup import warm_mind


class TimedAI(AI):
    """Keeps the CPU time of its last episode's slowest step. Giving the answer counts as one."""

    slowest = 0.0

    def attend(self) -> LearningModule:
        module, self.slowest = super().attend(), 0.0
        for name in "step", "belief":
            setattr(module, name, partial(self._time, getattr(module, name)))
        return module

    def _time(self, step: Callable[..., Any], *arguments: object) -> Any:
        start = time.process_time()
        outcome = step(*arguments)
        self.slowest = max(self.slowest, time.process_time() - start)
        return outcome


def episodes(memory: Path, walks: Sequence[Path]) -> Iterator[Episode]:
    warm_mind(AI().load(memory))  # compiling, if need be, would take far more memory
    work = partial(_episode, memory.absolute())
    yield from spread(work, [walk.absolute() for walk in walks], apart=True)


def _episode(memory: Path, walk: Path) -> Episode:
    ai = loaded(memory)
    percepts = read_percepts(walk, **config("percept_files"))
    result = replace(ai.recognize(percepts), source=str(walk))
    return Episode(result, ai.slowest, _peak_memory())


@lru_cache(maxsize=1)
def loaded(memory: Path) -> TimedAI:
    warm_mind(ai := TimedAI().load(memory))
    return ai


def _peak_memory() -> int:
    """In bytes. Linux's `getrusage` would count the process that started this one too."""
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
