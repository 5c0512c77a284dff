"""The pilot: routines that move a body over many ticks, to find, recognise and study things."""

import math
from collections import Counter, deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Protocol, TypeVar

import numpy as np

from monty_ros.actions import Result
from monty_ros.cortex.change import disagree
from monty_ros.cortex.focus import Focus
from monty_ros.cortex.goals import Goal, Sense
from monty_ros.cortex.learning_module import LearningModule
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.policy import DIRECTIONS, RISE, Means, Policy
from monty_ros.geometry import Array, invert, transform, unit
from monty_ros.motor.planner import LOOK_RANGE
from monty_ros.motor.rig import CameraMount, Rig
from monty_ros.motor.system import Outcome
from monty_ros.observation import Observation, Segment, View

T = TypeVar("T")
Routine = Generator[Result | None, None, T]  # it yields at the end of each tick

STUDY_LOOKS = 16  # to learn one thing
STUDY_TAPS = 5
DRIVEN_TAPS = 3  # where each may take a drive
STUDY_PATCHES = 8000  # of each view
SAMPLE_PATCHES = 300  # of each view, kept to notice a change by
DISTURBED = 0.2  # the share of a view that contradicts another, if a thing has moved between them
FRAME_TICKS = 30  # that it waits for a frame
SURVEY_RANGE = 0.45  # metres
SEEN_WELL = 0.7  # metres, from which even a small thing shows
FRAMINGS = 5  # tries at getting a thing into the frame
FRAMING = 1.25  # the frame's height over the thing's


class Motor(Protocol):
    """What the pilot needs of a `MotorSystem`, which may be in another process."""

    rig: Rig
    base: Array
    outcome: Outcome | None

    @property
    def busy(self) -> bool: ...

    @property
    def centre(self) -> Array: ...

    def request(self, goals: Sequence[Goal], /) -> None: ...

    def frontiers(self) -> list[Goal]: ...


class Pilot:
    """`senses` are the kinds of goal that it may set. The AI hands it each tick's `observation`."""

    def __init__(self, motor: Motor, senses: set[Sense], policy: Policy) -> None:
        self.motor, self.senses, self.policy = motor, senses, policy
        self.observation = Observation()
        self.now = 0.0  # seconds on the body's clock
        self.moves = self.batches = 0  # of percepts
        self.sensed: Sequence[Percepts] = ()  # a sample of each view of the thing attended to
        self._views: list[View] = []  # the last that came
        self._glimpses: deque[View] = deque(maxlen=STUDY_LOOKS)  # on the way to other things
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
            self._views = self.observation.views or self._views
            if self._views and self._first_view is None:
                self._first_view = self._views[0].pose
            if not self.motor.busy:
                self._glimpses += [view for view in self._views if view not in self._glimpses]
                return contacts

    def go(self, goals: Iterable[Goal]) -> Routine[tuple[Outcome, list[Percepts]] | None]:
        """Pursue the first goal that is within reach, if any is."""
        if not (possible := [goal for goal in goals if goal.sense in self.senses]):
            return None
        self.motor.request(possible)
        contacts = yield from self.wait()
        if not (outcome := self.motor.outcome):
            return None
        self.moves += 1
        if outcome.contact is None:
            contacts = []  # of the floor, or of something brushed on the way
        else:
            for percepts in contacts:
                percepts.knocks["location"] = outcome.contact
        return outcome, contacts

    def refresh(self) -> Routine[None]:
        """Wait for a new frame, as the last may show what has since been taken away."""
        self._views = []
        self._glimpses.clear()
        for _ in range(FRAME_TICKS):
            yield from self.wait()
            if self._views:
                break

    def survey(self) -> Routine[None]:
        """Take a new frame and, if the body stays where it is, look over the workspace."""
        yield from self.refresh()
        if not self.motor.rig.base:
            centre, home = self.centre, self.motor.base[:3, :3] @ unit([-1, 0, 1.3])
            ways = [home, *DIRECTIONS[np.argsort(-DIRECTIONS @ home)]]
            yield from self.go(Goal("look", centre, way, SURVEY_RANGE, "a survey") for way in ways)

    def in_view(self) -> list[Focus]:
        """The things seen since it was last asked, the nearest to the centre first."""
        things: list[Focus] = []
        for segment in (segment for view in reversed(self._glimpses) for segment in view.segments):
            if whole := next((thing for thing in things if thing.holds(segment.points)), None):
                whole.grow(segment.points)
            else:
                things.append(Focus(segment.points))
        self._glimpses.clear()
        return sorted(things, key=lambda thing: math.dist(thing.centre[:2], self.centre[:2]))

    def faces(self, focus: Focus) -> bool:
        """Should the last view have shown a thing, unless something hides it?"""
        return any(
            not self._cut_off(focus.centre[None], view.pose)
            and math.dist(view.pose[:3, 3], focus.centre) < max(3 * self._range(focus), SEEN_WELL)
            for view in self._views
        )

    def sample(self, focus: Focus) -> list[Percepts]:
        """What each of the last views shows where a thing is."""
        return [self._patches(segment, SAMPLE_PATCHES) for _, segment in self._showing(focus)]

    def recognise(self, focus: Focus, module: LearningModule) -> Routine[None]:
        """Sense a thing until the learning module is sure, or no movement would make it so."""
        yield from self._frame(focus)
        yield from self._scan(focus, module)
        if self._views and not module.steps:
            return  # from nearer, there is nothing there
        used: Counter[Sense] = Counter()
        while not module.sure:
            senses = {sense for sense in self.senses if used[sense] < self.policy.patience[sense]}
            goals = self.policy.to_recognise(module, focus, self._means(focus, senses))
            if not (done := (yield from self.go(self._level(goals)))):
                return
            outcome, contacts = done
            used[outcome.goal.sense] += 1
            focus.note(outcome.goal)
            felt = Percepts.join(contacts)
            if outcome.swept is not None and (finger := self.motor.rig.finger):
                path = Percepts.of_path(outcome.swept, finger.radius, self.motor.base[2, 3])
                felt = replace(felt, paths=path.paths)
                if outcome.contact is not None:
                    focus.grow(outcome.contact[None])
            if len(felt) or len(felt.paths):
                module.step(felt)
            if outcome.goal.sense == "look":
                yield from self._scan(focus, module)

    def study(self, focus: Focus) -> Routine[list[Percepts]]:
        """Sense a thing from every side that can be reached. Returns views, touches and knocks.

        Returns none if it was moved or swapped meanwhile, as they would mix two things.
        """
        sensed: list[Percepts] = []
        yield from self._frame(focus)
        focus.looks.clear()
        focus.views.clear()
        sensed += self._learn_view(focus)
        for _ in range(STUDY_LOOKS):
            goals = self.policy.to_learn(focus, self._means(focus, self.senses))
            if not (done := (yield from self.go(self._level(goals)))):
                break
            focus.note(done[0].goal)
            sensed += self._learn_view(focus)
            *views, new = focus.views or [Percepts()]
            slack = bool(self.motor.rig.urdf)  # an arm knows its camera's pose only roughly
            if any(disagree(old, new, DISTURBED, slack) for old in views[:1] + views[-1:]):
                return []
        seen = Percepts.join(sensed).surface
        for _ in range(DRIVEN_TAPS if self.motor.rig.base else STUDY_TAPS):
            goals = self.policy.to_tap(seen, focus, self._means(focus, self.senses))
            if not (done := (yield from self.go(goals))):
                break
            focus.note(done[0].goal)
            sensed += done[1]
        return [percepts for percepts in sensed if len(percepts)]

    def _means(self, focus: Focus, senses: set[Sense]) -> Means:
        return Means(senses, self._range(focus), self.motor.base[:3, 3])

    def _learn_view(self, focus: Focus) -> list[Percepts]:
        """Its percepts, less those on outlines and other places where the depth is doubtful."""
        views = [self._patches(segment, STUDY_PATCHES) for segment in self._segments(focus)]
        focus.views += [view[:: 1 + len(view) // SAMPLE_PATCHES] for view in views]
        noises = [view.surface["normal_noise"] for view in views]
        return [v[n <= 1.6 * np.median(n)] for v, n in zip(views, noises, strict=True) if len(v)]

    def _level(self, goals: list[Goal]) -> list[Goal]:
        """A robot that drives chooses the side that it looks from, but not the height."""
        if not self.motor.rig.base:
            return goals
        return [g for g in goals if g.sense != "look" or math.isclose(g.direction[2], RISE)]

    def _frame(self, focus: Focus) -> Routine[None]:
        """Come near enough to see a thing well, and back off until all of it is in view."""
        cut_off, self.sensed = False, focus.views
        for attempt in range(FRAMINGS if self._views else 0):
            seen, pose, wanted = self._segments(focus), self._views[0].pose, self._range(focus)
            away = pose[:3, 3] - focus.centre
            distance = math.hypot(*away)
            # If a large thing vanishes as the camera backs off, its own parts are in the way.
            cut_off = self._cut_off(focus.points, pose) if seen else cut_off
            if cut_off:
                wanted = max(wanted, min(1.6 * distance, (2 + attempt) * wanted))
            elif attempt or (seen and distance < 2.5 * wanted):
                return
            ways = [unit(away), *DIRECTIONS[np.argsort(-DIRECTIONS @ away)[:12]]]
            goals = (Goal("look", focus.centre, way, wanted, "to see it whole") for way in ways)
            if not (yield from self.go(goals)):
                return

    def _cut_off(self, points: Array, pose: Array) -> bool:
        x, y, z = transform(invert(pose), points).T
        return bool((np.abs([x, y]) > 0.96 * np.outer(self._half_view, z)).any())

    @property
    def _half_view(self) -> Array:
        """The tangents of half the field of view, across and down."""
        camera = self.motor.rig.camera or CameraMount()
        across = math.tan(math.radians(camera.field_of_view) / 2)
        return across * np.divide(camera.resolution, camera.resolution[0])

    def _showing(self, focus: Focus) -> list[tuple[View, Segment]]:
        found = [(v, [s for s in v.segments if focus.holds(s.points)]) for v in self._views]
        return [(view, parts[0].union(parts[1:])) for view, parts in found if parts]

    def _patches(self, segment: Segment, count: int) -> Percepts:
        self.batches += 1
        return segment.percepts(count)

    def _segments(self, focus: Focus) -> list[Segment]:
        """The thing in each of the last views. The focus grows to take it in."""
        showing = self._showing(focus)
        for view, segment in showing:
            focus.grow(segment.points)
            focus.looks.append(unit(view.pose[:3, 3] - focus.centre))
        return [segment for _, segment in showing]

    def _scan(self, focus: Focus, module: LearningModule) -> Routine[None]:
        """Move the patches over the thing, a step a tick, until the view has no more to give."""
        segments = self._segments(focus)
        focus.views += [self._patches(segment, SAMPLE_PATCHES) for segment in segments]
        scans = [segment.scan() for segment in segments]
        for batches in zip_longest(*scans):
            for percepts in filter(None, batches):
                module.step(percepts)
                self.batches += 1
            if module.sure:
                return
            yield None

    def _range(self, focus: Focus) -> float:
        """From where the whole thing fits the frame, and none of it is too near to be seen."""
        camera, radius = self.motor.rig.camera or CameraMount(), focus.radius + 0.01
        half = math.atan(self._half_view.min())
        clear = (camera.min_range + radius) / (LOOK_RANGE[0] if self.motor.rig.urdf else 0.9)
        return max(FRAMING * radius / math.sin(half), clear)
