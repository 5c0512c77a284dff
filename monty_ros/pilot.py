"""The pilot: routines that move a body over many ticks, to find, recognise and study things."""

import math
from collections.abc import Generator, Iterable
from typing import TypeVar

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.policy import DIRECTIONS, Policy
from monty_ros.geometry import Array, unit
from monty_ros.motor.system import MotorSystem
from monty_ros.observation import Observation
from monty_ros.senses.vision import Segment

T = TypeVar("T")
Routine = Generator[Result | None, None, T]  # it yields at the end of each tick

MAX_LOOKS = 6  # to recognise one thing
MAX_CONTACTS = 15
STUDY_LOOKS = 16  # to learn one thing
STUDY_TAPS = 4
STUDY_PATCHES = 8000  # of each view
SURVEY_RANGE = 0.45  # metres
FRAMING = 1.25  # the frame's height over the thing's


class Pilot:
    """`senses` are the kinds of goal that it may set. The AI hands it each tick's `observation`."""

    def __init__(self, motor: MotorSystem, senses: set[str], policy: Policy) -> None:
        self.motor, self.senses, self.policy = motor, senses, policy
        self.observation = Observation()
        self.sighting = Observation()  # the last observation with a frame in it
        self.moves = 0
        self._first_view: Array | None = None

    @property
    def centre(self) -> Array:
        """Of the workspace. A hand-held camera has no base, so it is where that first pointed."""
        if self.motor.rig.urdf or self._first_view is None:
            return self.motor.centre
        eye, gaze = self._first_view[:3, 3], self._first_view[:3, 2]
        return np.asarray(eye + gaze * (eye[2] - self.motor.centre[2]) / max(-gaze[2], 0.2))

    def wait(self) -> Routine[list[Percepts]]:
        """Until the body is at rest, and for at least a tick. Returns what it touched and heard."""
        contacts = []
        while True:
            yield None
            contacts += self.observation.contacts
            if self.observation.frames:
                self.sighting = self.observation
                if self._first_view is None:
                    self._first_view = self.sighting.frames[0][1].pose
            if not self.motor.busy:
                return contacts

    def go(self, goals: Iterable[Goal]) -> Routine[tuple[Goal, list[Percepts]] | None]:
        """Pursue the first goal that is within reach, if any is."""
        goal = next((g for g in goals if g.sense in self.senses and self.motor.pursue(g)), None)
        if goal is None:
            return None
        self.moves += 1
        contacts = yield from self.wait()
        if self.motor.outcome and (contact := self.motor.outcome.contact) is not None:
            for percepts in contacts:
                percepts.knocks["location"] = contact
        return goal, contacts

    def survey(self) -> Routine[None]:
        """Look over the workspace, if the body stays where it is."""
        if not self.motor.rig.base:
            centre, home = self.centre, self.motor.base[:3, :3] @ unit([-1, 0, 1.3])
            ways = [home, *DIRECTIONS[np.argsort(-DIRECTIONS @ home)]]
            yield from self.go(Goal("look", centre, way, SURVEY_RANGE, "a survey") for way in ways)

    def in_view(self) -> list[Focus]:
        """The things in the last frame, the nearest to the workspace's centre first."""
        things: list[Focus] = []
        for segment in (segment for frame in self.sighting.segments for segment in frame):
            if whole := next((thing for thing in things if thing.holds(segment.points)), None):
                whole.grow(segment.points)
            else:
                things.append(Focus(segment.points))
        return sorted(things, key=lambda thing: math.dist(thing.centre[:2], self.centre[:2]))

    def recognise(self, focus: Focus, module: LearningModule) -> Routine[None]:
        """Sense a thing until the learning module is sure, or no movement would make it so."""
        if self._in_range(focus):
            yield from self._scan(focus, module)
        looks = contacts = 0
        while not module.sure:
            senses = {
                s
                for s in self.senses
                if (looks < MAX_LOOKS if s == "look" else contacts < MAX_CONTACTS)
            }
            goals = self.policy.to_recognise(module, focus, senses, self._range(focus))
            if not (done := (yield from self.go(goals))):
                return
            goal, felt = done
            if goal.sense == "look":
                looks += 1
                focus.looks.append(goal.direction)
                yield from self._scan(focus, module)
            else:
                contacts += 1
                focus.touches.append(goal.location)
                for percepts in felt:
                    module.step(percepts)

    def study(self, focus: Focus) -> Routine[list[Percepts]]:
        """Sense a thing from every side that can be reached. Returns views, touches and knocks."""
        sensed: list[Percepts] = []
        focus.looks.clear()
        for _ in range(STUDY_LOOKS):
            if not (done := (yield from self.go(self.policy.to_learn(focus, self._range(focus))))):
                break
            focus.looks.append(done[0].direction)
            sensed += [view.percepts(STUDY_PATCHES) for view in self._views(focus)]
        seen = Percepts.join(sensed).surface
        for _ in range(STUDY_TAPS):
            if not (done := (yield from self.go(self.policy.to_tap(seen, focus)))):
                break
            focus.touches.append(done[0].location)
            sensed += done[1]
        return [percepts for percepts in sensed if len(percepts)]

    def _views(self, focus: Focus) -> list[Segment]:
        """The thing in each of the last frames. The focus grows to take it in."""
        views = []
        for segments in self.sighting.segments:
            if parts := [segment for segment in segments if focus.holds(segment.points)]:
                views.append(Segment.union(parts))
                focus.grow(views[-1].points)
        return views

    def _scan(self, focus: Focus, module: LearningModule) -> Routine[None]:
        """Move the patches over the thing, a step a tick, until the view has no more to give."""
        views = self._views(focus)
        if views and not focus.looks:
            focus.looks.append(unit(views[0].frame.pose[:3, 3] - focus.centre))
        scans = [view.scan() for view in views]
        while not module.sure and (
            batches := [b for scan in scans if (b := next(scan, None)) is not None]
        ):
            for percepts in batches:
                module.step(percepts)
            if not module.sure:
                yield None

    def _in_range(self, focus: Focus) -> bool:
        ranges = [math.dist(f.pose[:3, 3], focus.centre) for _, f in self.sighting.frames]
        return min(ranges, default=math.inf) < 2.5 * self._range(focus)

    def _range(self, focus: Focus) -> float:
        """From where the whole thing fits the frame, and none of it is too near to be seen."""
        camera = self.motor.rig.camera
        if camera is None:
            return 0.0
        width, height = camera.resolution
        half = math.atan(math.tan(math.radians(camera.field_of_view) / 2) * min(height / width, 1))
        radius = focus.radius + 0.01
        return max(FRAMING * radius / math.sin(half), camera.min_range + radius + 0.02)
