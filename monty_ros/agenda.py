"""The agenda: the present job, and those that wait. With none, the AI explores."""

import logging
import re
import threading
from collections import deque
from dataclasses import dataclass

from monty_ros.actions import Result
from monty_ros.errors import MontyError
from monty_ros.jobs import NOTHING, Jobs
from monty_ros.mind import Mind
from monty_ros.names import check_among, check_name
from monty_ros.pilot import Routine
from monty_ros.places import Places

log = logging.getLogger(__name__)

MAX_WAITING = 100


@dataclass(eq=False)
class Job:
    verb: str
    name: str = ""
    result: Result | None = None  # its last, once it is done
    cancelled: bool = False

    @classmethod
    def parse(cls, text: str) -> "Job":
        match str(text).split(maxsplit=1):
            case ["explore" | "identify" as verb]:
                return cls(verb)
            case ["learn" | "find" as verb, name]:
                return cls(verb, check_name(name.strip()))
        raise MontyError(f"A job is explore, identify, learn NAME or find NAME, not {text!r}.")

    @property
    def over(self) -> bool:
        return self.cancelled or self.result is not None

    def __str__(self) -> str:
        return f"{self.verb} {self.name}".strip()


class Agenda:
    """Jobs may be given and cancelled from any thread. A movement that has begun is finished."""

    def __init__(self, mind: Mind) -> None:
        self._mind = mind
        self._jobs: deque[Job] = deque()
        self._lock = threading.RLock()
        self._job: Job | None = None  # that the routine is for
        self._routine: Routine[Result | None] | None = None
        self._latest = NOTHING

    @property
    def jobs(self) -> list[Job]:
        """The present one first."""
        with self._lock:
            self._jobs = deque(job for job in self._jobs if not job.over)
            return [*self._jobs]

    @property
    def between_jobs(self) -> bool:
        return self._routine is None

    def start(self, text: str) -> Job:
        with self._lock:
            job = self._checked(text, [])
            self.cancel()
            self._jobs.appendleft(job)
        return job

    def queue(self, text: str) -> Job:
        with self._lock:
            if len(ahead := self.jobs) > MAX_WAITING:
                raise MontyError(f"{MAX_WAITING} jobs are waiting already. Cancel some.")
            self._jobs.append(job := self._checked(text, ahead))
        return job

    def cancel(self, everything: bool = False) -> None:
        for job in self.jobs[: None if everything else 1]:
            job.cancelled = True

    def rename(self, old: str, new: str) -> None:
        memory = self._mind.memory
        old, new = check_among(old, memory), check_name(new)
        if new in memory:
            raise MontyError(f"There is already an object {new!r}. Forget or rename that first.")
        memory.rename(old, new)
        memory.lessons.append(f"rename {old} to {new}")
        for job in self.jobs:
            job.name = new if (job.verb, job.name) == ("find", old) else job.name
        self.restart()

    def forget(self, name: str) -> None:
        memory = self._mind.memory
        del memory[name := check_among(name, memory)]
        memory.lessons.append(f"forget {name}")
        self.restart()

    def command(self, text: str) -> None:
        """As typed: JOB, then JOB, cancel, cancel all, rename OLD to NEW or forget NAME."""
        match text.split(maxsplit=1):
            case ["then", job]:
                self.queue(job)
            case ["cancel", *rest] if text.split()[1:] in ([], ["all"]):
                self.cancel(everything=bool(rest))
            case ["forget", name]:
                self.forget(name.strip())
            case ["rename", names]:
                self.rename(*self._old_and_new(names.strip()))
            case _:
                self.start(text)

    def restart(self) -> None:
        """Have the present job begin again, as what it has sensed or knows no longer holds."""
        self._routine = None

    def step(self, jobs: Jobs) -> Result | None:
        """One tick of the present job."""
        job = next(iter(self.jobs), None)
        if self._routine is None or job is not self._job:
            self._job, self._latest, self._routine = job, NOTHING, self._begin(job, jobs)
        try:
            result = next(self._routine)
        except StopIteration as end:
            self._routine = None
            if job:
                job.result = end.value or self._latest
            return end.value
        except BaseException:
            self._routine = None
            raise
        self._latest = result or self._latest
        return result

    def describe(self, jobs: Jobs | None) -> str:
        present, *waiting = [*map(str, self.jobs)] or ["explore"]
        doing = f"{present}: {jobs.activity if jobs else 'waiting for the body'}"
        then = f", then {waiting[0]}" if waiting else ""
        more = f" and {len(waiting) - 1} more" if waiting[1:] else ""
        return f"{doing}{then}{more} | {len(self._mind.memory)} known"

    def _begin(self, job: Job | None, jobs: Jobs) -> Routine[Result | None]:
        match job:
            case Job(verb="identify"):
                return (yield from jobs.identify())
            case Job(verb="learn"):
                return (yield from jobs.learn(job.name))
            case Job(verb="find") if job.name in self._mind.memory:
                return (yield from jobs.find(job.name))
            case Job(verb="find"):
                log.warning("%r is not in the memory now, so it cannot be found.", job.name)
                return NOTHING
            case Job():  # asked for, it gives a Result for everything
                jobs.places = Places(jobs.pilot)
        yield from jobs.explore()
        return None

    def _checked(self, text: str, ahead: list[Job]) -> Job:
        job = Job.parse(text)
        if job.verb == "find":
            check_among(job.name, [*self._mind.memory, *(each.name for each in ahead)])
        return job

    def _old_and_new(self, text: str) -> tuple[str, str]:
        """Either name may itself hold " to "."""
        splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer(r"\s+to\s+", text)]
        if not splits:
            raise MontyError(f"Write rename OLD to NEW, not rename {text}.")
        return next((pair for pair in splits if pair[0] in self._mind.memory), splits[0])
