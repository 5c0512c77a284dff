"""The AI: agents, a mind and, if it is given one, a body."""

import logging
import math
import secrets
import signal
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from numbers import Real
from pathlib import Path
from typing import Protocol, TypeVar

from monty_ros.actions import TICK, Action, Result
from monty_ros.agenda import Agenda, Job
from monty_ros.agents import Agent, configured_agents, motor_system, steered_senses
from monty_ros.components.container import container, learning
from monty_ros.components.settings import data_directory
from monty_ros.console import Console
from monty_ros.cortex.policy import Policy
from monty_ros.errors import MontyError
from monty_ros.jobs import Jobs
from monty_ros.keeper import Keeper
from monty_ros.mind import Mind
from monty_ros.motor.rig import Rig
from monty_ros.motor.system import MotorSystem
from monty_ros.observation import observe
from monty_ros.pilot import Pilot
from monty_ros.readings import CameraReading, Reading

log = logging.getLogger(__name__)

Self = TypeVar("Self", bound="AI")


class Body(Protocol):
    """The port through which the AI gets readings and performs actions."""

    @property
    def rig(self) -> Rig: ...

    def read(self) -> Sequence[Reading]: ...

    def perform(self, actions: Iterable[Action], /) -> None: ...


class AI(Mind):
    """With a body it explores until given a job. Without one, it names what each frame shows.

    Whatever it is not given is built from the settings.
    """

    def __init__(
        self, num_learning_modules: int | None = None, policy: Policy | None = None
    ) -> None:
        super().__init__(*learning(num_learning_modules))
        self.memory = container().make("memory")
        self.policy: Policy = policy or container().make("policy")
        self.body: Body | None = None
        self.agenda, self.keeper = Agenda(self), Keeper()
        self._agents: list[Agent] = []
        self._configured = configured_agents()
        self._readings: Sequence[Reading] = ()
        self._wired: tuple[MotorSystem, Jobs] | None = None
        self._listeners: list[Callable[[Result], object]] = []
        self._stopped = False

    @property
    def agents(self) -> Sequence[Agent]:
        """Those that were added; if none were, the settings', by default one for every sense."""
        return self._agents or self._configured

    @property
    def path(self) -> Path | None:
        """The file that was last loaded or saved."""
        return self.keeper.path

    @property
    def present(self) -> list[Result]:
        """What exploring has found, less what has since changed or gone."""
        return self._wired[1].places.results if self._wired else []

    @property
    def batches(self) -> int:
        """Of percepts, that it has had through its body."""
        return self._wired[1].pilot.batches if self._wired else 0

    @property
    def status(self) -> str:
        return f"{self.agenda.describe(self._wired and self._wired[1])} | {self.keeper.state}"

    @property
    def stopping(self) -> bool:
        """Has `run` been asked to return?"""
        return self._stopped

    def add_agents(self: Self, *agents: Agent) -> Self:
        if others := [agent for agent in agents if not isinstance(agent, Agent)]:
            raise MontyError(f"An agent is such as EyeAgent(), not {others[0]!r}.")
        self._agents += agents
        self._wired = None
        return self

    def attach(self: Self, body: Body) -> Self:
        self.body = body
        self._wired = None
        return self

    def load(self: Self, path: str | Path) -> Self:
        """Add the objects of a .monty file to the memory, or those of house.monty@tag."""
        self.keeper.load(self.memory, path)
        return self

    def open(self: Self, path: str | Path) -> Self:
        """Load a file if it exists, and in any case save there. It fails now if it could not."""
        self.keeper.open(self.memory, path)
        return self

    def save(self: Self, path: str | Path | None = None) -> Self:
        """Add a snapshot of the memory to a file, by default the one that was loaded."""
        self.keeper.save(self.memory, path)
        return self

    def saving(self) -> AbstractContextManager[None]:
        """Within it, what is learned is saved as it goes: with no file yet, to a new one."""
        if not self.keeper.path:
            name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(2)}.monty"
            self.open(path := data_directory() / "runs" / name)
            log.warning("No file was loaded, so what is learned goes to %s", path)
        return self.keeper.keeping(self.memory)

    def rename(self: Self, old: str, new: str) -> Self:
        self.agenda.rename(old, new)
        return self

    def forget(self: Self, name: str) -> Self:
        self.agenda.forget(name)
        return self

    def subscribe(self: Self, listener: Callable[[Result], object]) -> Self:
        """Have `listener` called with each Result that a step returns."""
        self._listeners.append(listener)
        return self

    def observe_environment(self: Self) -> Self:
        self._readings = self._need_body().read()
        return self

    def act(self) -> list[Action]:
        """Think about what was observed, and perform the actions that follow."""
        readings, self._readings = self._readings, ()
        actions = self.step(readings)
        self._need_body().perform(actions)
        return actions

    def tick(self) -> list[Action]:
        return self.observe_environment().act()

    def step(self, readings: Iterable[Reading]) -> list[Action]:
        """One tick's actions, for a caller who reads and performs for itself."""
        readings = _listed(readings)
        if self.body is None:
            results = self._announce(self.glance(observe(self.agents, readings)))
            self.publisher.publish(readings, results, self.memory)
            return [*results]
        motor, jobs = self._ready()
        actions = motor.step(readings)
        readings = [motor.remove_self(r) if isinstance(r, CameraReading) else r for r in readings]
        jobs.pilot.observation = observe(self.agents, readings)
        jobs.pilot.now += TICK
        result = self.agenda.step(jobs)
        self.keeper.poll(self.memory)
        results, pilot = self._announce([result] if result else []), jobs.pilot
        self.publisher.publish(
            readings, results, self.memory, pilot.sensed, motor.goal, pilot.observation.contacts
        )
        return [*actions, *results]

    def start(self: Self, job: str) -> Self:
        """Begin a job in place of the present one: explore, identify, learn NAME or find NAME."""
        self._need_body()
        self.agenda.start(job)
        return self

    def queue(self: Self, job: str) -> Self:
        """Begin a job when those before it are done."""
        self._need_body()
        self.agenda.queue(job)
        return self

    def cancel(self: Self, everything: bool = False) -> Self:
        """Give up the present job, or those that wait as well."""
        self.agenda.cancel(everything)
        return self

    def run(
        self, job: str | None = None, seconds: float | None = None, save: bool = True
    ) -> Result | None:
        """Tick until a job's last Result, `stop`, a key or a signal, or for some wall time.

        It saves as it goes and at the end. A signal that cuts a job or `seconds` short is then
        raised again, so that Ctrl-C also ends a caller's loop.
        """
        if not (seconds is None or (isinstance(seconds, Real) and seconds > 0)):
            raise MontyError(f"seconds must be a number above 0, not {seconds!r}.")
        self._ready()
        given, self._stopped = None if job is None else self.agenda.start(job), False
        console = Console(self.stop, self.agenda.command)
        end = time.monotonic() + (seconds or math.inf)
        with console.attached(), self.saving() if save and self._saves(given) else nullcontext():
            try:
                while not (self._stopped or (given and given.over)) and time.monotonic() < end:
                    console.update(self.status)
                    self.tick()
            finally:
                console.end()
                self._stopped = False
        if console.signal and (given or seconds):
            signal.raise_signal(console.signal)
        return given.result if given else None

    def stop(self) -> None:
        """Make `run` return after this tick. It may be called from another thread."""
        self._stopped = True

    def _saves(self, job: Job | None) -> bool:
        """A job that learns nothing needs no file that can be written."""
        if self.keeper.busy or (job and (job.verb == "identify" or not self.keeper.path)):
            return False
        return not (job and job.verb == "find") or self.keeper.can_write()

    def _announce(self, results: list[Result]) -> list[Result]:
        for result in results:
            for listener in self._listeners:
                listener(result)
        return results

    def _need_body(self) -> Body:
        if self.body is None:
            raise MontyError(
                "This AI has no body. Add it to an Environment, or call step(readings)."
            )
        return self.body

    def _ready(self) -> tuple[MotorSystem, Jobs]:
        """Wire the agents to the body, on first use, so that they can be added in any order."""
        if self._wired is None:
            rig = self._need_body().rig
            motor, senses = motor_system(rig, self.agents), steered_senses(rig, self.agents)
            self._wired = motor, Jobs(self, Pilot(motor, senses, self.policy))
            self.agenda.restart()
        return self._wired


def _listed(readings: Iterable[Reading]) -> list[Reading]:
    """One reading counts as a list of one."""
    listed = [*readings] if isinstance(readings, Iterable) else [readings]
    if others := [each for each in listed if not isinstance(each, Reading)]:
        raise MontyError(
            f"step takes readings, such as [CameraReading(...)], not {others[0]!r:.80}."
        )
    return listed
