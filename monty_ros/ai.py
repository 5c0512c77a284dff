"""The AI: agents, a mind and, if it is given one, a body."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from monty_ros import store
from monty_ros.actions import Action, Result
from monty_ros.agents import Agent, EarAgent, EyeAgent, FingerAgent, motor_system, steered_senses
from monty_ros.cortex.policy import Policy
from monty_ros.errors import MontyError
from monty_ros.jobs import NOTHING, Jobs
from monty_ros.mind import Mind
from monty_ros.motor.rig import Rig
from monty_ros.motor.system import MotorSystem
from monty_ros.observation import observe
from monty_ros.pilot import Pilot, Routine
from monty_ros.readings import CameraReading, Reading

Self = TypeVar("Self", bound="AI")


class Body(Protocol):
    """The port through which the AI gets readings and performs actions."""

    @property
    def rig(self) -> Rig: ...

    def read(self) -> Sequence[Reading]: ...

    def perform(self, actions: Iterable[Action], /) -> None: ...


class AI(Mind):
    """With a body it explores until given a job. Without one, it names what each frame shows."""

    def __init__(self, num_learning_modules: int = 1, policy: Policy | None = None) -> None:
        super().__init__(num_learning_modules)
        self.policy = policy or Policy()
        self.body: Body | None = None
        self.path: Path | None = None  # the file that was last loaded or saved
        self._agents: list[Agent] = []
        self._every_sense = [EyeAgent(), FingerAgent().add_actuator(), EarAgent()]
        self._readings: Sequence[Reading] = ()
        self._wired: tuple[MotorSystem, Jobs] | None = None
        self._job: Routine[Result | None] | None = None
        self._latest = NOTHING  # the present job's last Result
        self._listeners: list[Callable[[Result], object]] = []
        self._stopped = False

    @property
    def agents(self) -> Sequence[Agent]:
        """Those that were added; if none were, one for every sense that a body may have."""
        return self._agents or self._every_sense

    def add_agents(self: Self, *agents: Agent) -> Self:
        if others := [agent for agent in agents if not isinstance(agent, Agent)]:
            raise MontyError(f"An agent is such as EyeAgent(), not {others[0]!r}.")
        self._agents += agents
        self._wired = self._job = None
        return self

    def attach(self: Self, body: Body) -> Self:
        self.body = body
        self._wired = self._job = None
        return self

    def load(self: Self, path: str | Path) -> Self:
        """Add the objects of a .monty file to the memory."""
        self.memory.update(store.load(path))
        self.path = Path(path)
        return self

    def save(self: Self, path: str | Path | None = None) -> Self:
        """Add a snapshot of the memory to a file, by default the one that was loaded."""
        if not (path := path or self.path):
            raise MontyError("This AI has loaded no file. Say where to save: save('house.monty').")
        store.save(path, self.memory, "save")
        self.path = Path(path)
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
        if self.body is None:
            return [*self._announce(self.glance(observe(self.agents, readings)))]
        readings, (motor, jobs) = list(readings), self._ready()
        actions = motor.step(readings)
        readings = [motor.remove_self(r) if isinstance(r, CameraReading) else r for r in readings]
        jobs.pilot.observation = observe(self.agents, readings)
        self._job = self._job or jobs.explore()
        try:
            result = next(self._job)
        except StopIteration as end:
            self._job, result = None, end.value
        self._latest = result or self._latest
        return [*actions, *self._announce([result] if result else [])]

    def start(self: Self, job: str) -> Self:
        """Begin a job in place of the present one: explore, identify, learn NAME or find NAME."""
        motor, jobs = self._ready()
        jobs = Jobs(self, jobs.pilot)  # things may have changed, so nothing counts as explored
        self._job, self._latest, self._wired = jobs.start(str(job)), NOTHING, (motor, jobs)
        return self

    def run(self, job: str | None = None, seconds: float | None = None) -> Result | None:
        """Tick until a job's last Result. With no job, until `stop` or for some wall time."""
        if job is not None:
            self.start(job)
        self._stopped = False
        end = math.inf if seconds is None else time.monotonic() + seconds
        while not self._stopped and time.monotonic() < end:
            self.tick()
            if job is not None and self._job is None:
                return self._latest
        return None

    def stop(self) -> None:
        """Make `run` return after this tick. It may be called from another thread."""
        self._stopped = True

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
        return self._wired
