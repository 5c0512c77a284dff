"""Jobs: what the user asks for. Each is a routine that ends in a Result."""

import math
import time
from dataclasses import replace
from itertools import count

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.focus import Focus
from monty_ros.errors import MontyError
from monty_ros.mind import Mind
from monty_ros.names import check_name
from monty_ros.pilot import Pilot, Routine

NOTHING = Result(None, 0.0)
CENTRAL = 0.02  # metres around the workspace's centre, where a finger alone starts to feel


class Jobs:
    def __init__(self, mind: Mind, pilot: Pilot) -> None:
        self.mind, self.pilot = mind, pilot
        self._explored: list[Focus] = []

    def start(self, job: str) -> Routine[Result | None]:
        match job.split(maxsplit=1):
            case ["explore"]:
                return self.explore()
            case ["identify"]:
                return self.identify()
            case ["learn", name]:
                return self.learn(check_name(name.strip()))
            case ["find", name]:
                return self.find(self.mind.check_known(name.strip()))
        raise MontyError(f"A job is explore, identify, learn NAME or find NAME, not {job!r}.")

    def identify(self) -> Routine[Result]:
        """Name the thing nearest to the workspace's centre."""
        focus = yield from self._nearest()
        return (yield from self._recognise(focus)) if focus else NOTHING

    def learn(self, name: str) -> Routine[Result]:
        """Learn the thing nearest to the workspace's centre."""
        focus = yield from self._nearest()
        return (yield from self._learn(focus, name)) if focus else NOTHING

    def find(self, name: str) -> Routine[Result]:
        """Go from thing to thing until one is the object."""
        visited: list[Focus] = []
        waiting: list[Focus] = []
        yield from self.pilot.survey()
        while focus := (yield from self._next(visited, waiting)):
            if (result := (yield from self._recognise(focus))).object == name:
                return result
        return NOTHING

    def explore(self) -> Routine[None]:
        """Give a Result for each new thing, learning a stranger under a provisional name."""
        waiting: list[Focus] = []
        yield from self.pilot.survey()
        while focus := (yield from self._next(self._explored, waiting)):
            result = yield from self._recognise(focus)
            if result.steps and not (result.object or result.candidates):
                names = (f"object-{number}" for number in count(1))
                name = next(name for name in names if name not in self.mind.memory)
                result = yield from self._learn(focus, name)
            if result.steps:  # or else it was a trick of the light
                yield result

    def _nearest(self) -> Routine[Focus | None]:
        pilot = self.pilot
        if "look" not in pilot.senses:
            yield from pilot.wait()
            return Focus(pilot.centre + CENTRAL * np.array([[1, 0, 0], [-1, 0, 0]]))
        yield from pilot.refresh()
        for thing in pilot.in_view()[:1]:
            if math.dist(thing.centre[:2], pilot.centre[:2]) < thing.radius / 2 + CENTRAL:
                return thing  # nothing can be nearer
        yield from pilot.survey()
        return (yield from self._next([], []))

    def _next(self, visited: list[Focus], waiting: list[Focus]) -> Routine[Focus | None]:
        """The next thing that has not been visited, looking further afield if there is none."""
        while True:
            waiting += _others(self.pilot.in_view(), waiting)
            waiting[:] = _others(waiting, visited)
            if waiting:
                visited.append(waiting.pop(0))
                return visited[-1]
            if not (yield from self.pilot.go(self.pilot.motor.frontiers())):
                return None

    def _recognise(self, focus: Focus) -> Routine[Result]:
        module, start = self.mind.attend(), self._meters()
        yield from self.pilot.recognise(focus, module)
        return self._result(module.belief(), module.steps, start)

    def _learn(self, focus: Focus, name: str) -> Routine[Result]:
        start = self._meters()
        sensed = yield from self.pilot.study(focus)
        if not any(percepts.empty for percepts in sensed):
            return NOTHING
        belief = Belief(name, 1.0, self.mind.learn_in_place(name, sensed))
        return self._result(belief, sum(map(len, sensed)), start)

    def _meters(self) -> tuple[int, float]:
        return self.pilot.moves, time.process_time()

    def _result(self, belief: Belief, steps: int, start: tuple[int, float]) -> Result:
        result = self.mind.answer(belief, steps, self.pilot.observation.frame_id)
        moves, seconds = self._meters()
        return replace(result, moves=moves - start[0], cpu_seconds=seconds - start[1])


def _others(things: list[Focus], known: list[Focus]) -> list[Focus]:
    return [thing for thing in things if not any(old.holds(thing.points) for old in known)]
