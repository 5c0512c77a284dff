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

BLIND_RADIUS = 0.02  # metres around the workspace's centre, where a finger alone starts to feel


class Jobs:
    def __init__(self, mind: Mind, pilot: Pilot) -> None:
        self.mind, self.pilot = mind, pilot
        self._visited: list[Focus] = []

    def start(self, job: str) -> Routine[Result]:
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
        return (yield from self._recognise(focus)) if focus else Result(None, 0.0)

    def learn(self, name: str) -> Routine[Result]:
        """Learn the thing nearest to the workspace's centre."""
        focus = yield from self._nearest()
        return (yield from self._learn(focus, name)) if focus else Result(None, 0.0)

    def find(self, name: str) -> Routine[Result]:
        """Go from thing to thing until one is the object."""
        visited: list[Focus] = []
        waiting: list[Focus] = []
        while focus := (yield from self._next(visited, waiting)):
            if (result := (yield from self._recognise(focus))).object == name:
                return result
        return Result(None, 0.0)

    def explore(self) -> Routine[Result]:
        """Recognise each thing, or learn it under a provisional name. It ends on the last Result."""
        result = Result(None, 0.0)
        waiting: list[Focus] = []
        while focus := (yield from self._next(self._visited, waiting)):
            found = yield from self._recognise(focus)
            if found.object is None and not found.candidates:
                name = next(n for k in count(1) if (n := f"object-{k}") not in self.mind.memory)
                found = yield from self._learn(focus, name)
            if found.steps:
                yield (result := found)
        return result

    def _nearest(self) -> Routine[Focus | None]:
        if "look" in self.pilot.senses:
            yield from self.pilot.refresh()
            centre = self.pilot.centre
            for thing in self.pilot.in_view()[:1]:
                if math.dist(thing.centre[:2], centre[:2]) < thing.radius / 2 + BLIND_RADIUS:
                    return thing  # nothing can be nearer
            return (yield from self._next([], []))
        yield from self.pilot.wait()
        return Focus(self.pilot.centre + BLIND_RADIUS * np.array([[1, 0, 0], [-1, 0, 0]]))

    def _next(self, visited: list[Focus], waiting: list[Focus]) -> Routine[Focus | None]:
        """The next thing that has not been visited, looking further afield if there is none."""
        pilot = self.pilot
        if not (visited or waiting):
            yield from pilot.refresh()
            yield from pilot.survey()
        while True:
            waiting += [
                new for new in pilot.in_view() if not any(old.holds(new.points) for old in waiting)
            ]
            waiting[:] = [
                new for new in waiting if not any(old.holds(new.points) for old in visited)
            ]
            if waiting:
                visited.append(waiting.pop(0))
                return visited[-1]
            if not (yield from pilot.go(pilot.motor.frontiers())):
                return None

    def _recognise(self, focus: Focus) -> Routine[Result]:
        module, moves, start = self.mind.attend(), self.pilot.moves, time.process_time()
        yield from self.pilot.recognise(focus, module)
        result = self.mind.answer(module.belief(), module.steps, self.pilot.observation.frame_id)
        return replace(
            result, moves=self.pilot.moves - moves, cpu_seconds=time.process_time() - start
        )

    def _learn(self, focus: Focus, name: str) -> Routine[Result]:
        moves = self.pilot.moves
        sensed = yield from self.pilot.study(focus)
        if not any(len(percepts.surface) for percepts in sensed):
            return Result(None, 0.0)
        belief = Belief(name, 1.0, self.mind.learn_in_place(name, sensed))
        result = self.mind.answer(belief, sum(map(len, sensed)), self.pilot.observation.frame_id)
        return replace(result, moves=self.pilot.moves - moves)
