"""Jobs: what the user asks for. Each is a routine that ends in a Result."""

import logging
import math
import time
from dataclasses import replace

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.belief import Belief
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.memory import Sighting
from monty_ros.errors import MontyError
from monty_ros.geometry import transform
from monty_ros.learner import Habits, learn_in_place
from monty_ros.mind import Mind
from monty_ros.pilot import Pilot, Routine
from monty_ros.places import Places

log = logging.getLogger(__name__)

NOTHING = Result(None, 0.0)
CENTRAL = 0.02  # metres around the workspace's centre, where a finger alone starts to feel
STUDIES = 3  # tries at learning a thing that does not keep still


class Jobs:
    def __init__(self, mind: Mind, pilot: Pilot) -> None:
        self.mind, self.pilot = mind, pilot
        self.places, self._habits = Places(pilot), Habits()
        self.activity = "starting"

    def identify(self) -> Routine[Result]:
        """Name the thing nearest to the workspace's centre."""
        focus = yield from self._nearest()
        return (yield from self._identify(focus)) if focus else NOTHING

    def learn(self, name: str) -> Routine[Result]:
        """Learn the thing nearest to the workspace's centre."""
        for _ in range(STUDIES):
            if not (focus := (yield from self._nearest())):
                return NOTHING
            start, self.activity = self._meters(), f"studying {name}"
            study = yield from self.pilot.study(focus)
            if any(percepts.empty for percepts in study):
                try:
                    belief = Belief(name, 1.0, learn_in_place(self.mind.memory, name, study))
                except MontyError as error:
                    log.warning("%s", error)
                    belief = Belief()
                self.places.drop(focus)
                return self._result(belief, sum(map(len, study)), start)
        log.warning("%r was not learned: it must be in sight, and lie still.", name)
        return NOTHING

    def find(self, name: str) -> Routine[Result]:
        """Go to where the object was last seen, and then from thing to thing."""
        yield from self.pilot.refresh()
        if focus := self._last_seen(name):
            result = yield from self._identify(focus)
            if result.object == name:
                return result
        visited: list[Focus] = []
        waiting: list[Focus] = []
        yield from self.pilot.survey()
        while focus := (yield from self._next(visited, waiting)):
            visited.append(focus)
            if (result := (yield from self._identify(focus))).object == name:
                return result
        return NOTHING

    def explore(self) -> Routine[None]:
        """One round: a Result for each thing that is new or has changed, learning what it can."""
        yield from self.pilot.survey()
        visits = self.places.review(self.mind.memory)
        for result in self.places.in_sight:
            self._sight(result)
        for visit in visits:
            yield from self._meet(visit)
        waiting: list[Focus] = []
        met: list[Focus] = []
        while focus := (yield from self._next(self.places.foci + met, waiting)):
            met.append(focus)
            yield from self._meet(focus)
        self.activity = "watching"

    def _meet(self, focus: Focus) -> Routine[None]:
        start, memory = self._meters(), self.mind.memory
        belief, steps = yield from self._recognise(focus)
        if steps and self.places.is_as_it_was(focus):
            return
        if steps and not self._habits.is_familiar(memory, belief, focus.views):
            self.activity = f"studying {belief.object or 'something new'}"
            study = yield from self.pilot.study(focus)
            if not study:  # it was disturbed, so the next round starts afresh
                self.places.drop(focus)
                return
            belief = self._habits.absorb(memory, study, belief)
            steps += sum(map(len, study))
        result = self._result(belief, steps, start) if steps else None
        self.places.note(focus, result)
        if result:
            yield result

    def _last_seen(self, name: str) -> Focus | None:
        memory = self.mind.memory
        seen = memory.sightings.get(name)
        if not (seen and seen.frame_id == self.pilot.observation.frame_id):
            return None
        points = memory[name].points["location"][:200]
        return Focus(transform(seen.pose, points)) if len(points) else None

    def _nearest(self) -> Routine[Focus | None]:
        pilot, self.activity = self.pilot, "looking around"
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
                return waiting.pop(0)
            if frontiers := self.pilot.motor.frontiers():
                self.activity = "looking around"
            if not (yield from self.pilot.go(frontiers)):
                return None

    def _identify(self, focus: Focus) -> Routine[Result]:
        start = self._meters()
        return self._result(*(yield from self._recognise(focus)), start)

    def _recognise(self, focus: Focus) -> Routine[tuple[Belief, int]]:
        module, self.activity = self.mind.attend(), "recognising"
        yield from self.pilot.recognise(focus, module)
        return module.belief(), module.steps

    def _meters(self) -> tuple[int, float]:
        return self.pilot.moves, time.process_time()

    def _result(self, belief: Belief, steps: int, start: tuple[int, float]) -> Result:
        result = self.mind.answer(belief, steps, self.pilot.observation.frame_id)
        self._sight(result)
        moves, seconds = self._meters()
        return replace(result, moves=moves - start[0], cpu_seconds=seconds - start[1])

    def _sight(self, result: Result) -> None:
        memory, name, pose = self.mind.memory, result.object, result.pose
        if name is not None and name in memory and pose is not None and result.frame_id:
            memory.sightings[name] = Sighting(pose, result.frame_id, time.time())


def _others(things: list[Focus], known: list[Focus]) -> list[Focus]:
    return [thing for thing in things if not any(old.holds(thing.points) for old in known)]
