"""Shots: what there is to show of one Moment, as plain data that any thread may draw, later."""

import io
import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy.special import logit

from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.cortex.goals import Goal
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.geometry import Array, transform
from monty_ros.insights.portraits import as_rgb
from monty_ros.moments import Moment, Thought
from monty_ros.readings import CameraReading, Intrinsics, TouchReading
from monty_ros.senses.taxels import PRESSED

if TYPE_CHECKING:
    from monty_ros.bodies.twin.environment import Environment
    from monty_ros.bodies.twin.rendering import Skin

INKS = "#0091d5", "#e0409a", "#2f9e44", "#7048e8", "#e8590c", "#0b7285"  # by rank
PERCEPT_INK, GOAL_INK = "#ffcc00", "#e03131"
FILM = 600  # shots that are kept
PERIOD = 0.1  # seconds between shots, while there is no news
SHARE = 0.025  # of the time, that such shots may take
WIDTH = 400  # pixels of a camera image, at most
TREND = 100  # thoughts that a chart of evidence goes back
RIVAL = 12.0  # nats behind the leader, within which a hypothesis is still shown
CERTAIN = 30.0  # nats that a confidence of 1 is drawn at
BASELINE = 10  # ticks before a touch, at which its taxels bore no load
RECENT = 5  # Results


class Sight(NamedTuple):
    """A camera frame, made small."""

    jpeg: bytes
    depth: Array  # metres
    lens: Intrinsics  # of the depth
    pose: Array

    @classmethod
    def of(cls, frame: CameraReading) -> "Sight":
        step, depth = math.ceil(frame.depth.shape[1] / WIDTH), frame.depth
        image = as_rgb(frame)[::step, ::step, ::-1]
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
        lens = Intrinsics(*np.divide(frame.intrinsics, 2 * step))
        return cls(jpeg, depth[:: 2 * step, :: 2 * step].astype(np.float16), lens, frame.pose)

    def rgb(self) -> Array:
        return np.asarray(Image.open(io.BytesIO(self.jpeg)))

    def cloud(self) -> tuple[Array, Array]:
        """Points in the fixed frame, and their colours."""
        rows, columns = np.nonzero((self.depth > 0) & np.isfinite(self.depth))
        (fx, fy, cx, cy), z = self.lens, self.depth[rows, columns].astype(np.float32)
        points = np.column_stack([(columns - cx) / fx * z, (rows - cy) / fy * z, z])
        return transform(self.pose, points), self.rgb()[2 * rows, 2 * columns]


class Room(NamedTuple):
    size: Array
    parts: list[tuple["Skin", Array]]  # of its objects and robots, each with its pose
    things: dict[str, Array]  # the corners of each object's box

    @classmethod
    def of(cls, env: "Environment | None") -> "Room | None":
        if env is None:
            return None
        bodies = [body for body in env.world.looks if body != env.room]
        things = {name: transform(each.pose, each.solid.box) for name, each in env.objects.items()}
        return cls(env.size, env.world.skins(*bodies) if bodies else [], things)


class Ghost(NamedTuple):
    """A model, where the AI believes that it is or may be."""

    name: str
    model: ObjectModel
    pose: Array
    ink: str
    label: str  # empty for a rival

    def points(self) -> Array:
        """In the object's frame, and just proud of its surface, which would hide them."""
        points = self.model.points[:: 2 if self.label else 4]
        return np.asarray(points["location"] + 0.5 * self.model.spacing * points["normal"])

    def top(self) -> Array:
        return top_of(transform(self.pose, self.model.points["location"][::8]))


class Touch(NamedTuple):
    reading: TouchReading
    loads: Array  # newtons, by taxel


class Shot(NamedTuple):
    tick: int = 0
    status: str = "Waiting for the first step"
    room: Room | None = None
    sight: Sight | None = None
    percepts: Sequence[Array] = ()  # PERCEPT
    ghosts: Sequence[Ghost] = ()
    trend: Sequence[tuple[int, Mapping[str, float]]] = ()  # ticks, and evidence, best first
    votes: Sequence[str | None] = ()
    goal: Goal | None = None
    touch: Touch | None = None  # the last
    knock: Array | None = None  # the last sound
    results: Sequence[Result] = ()  # the newest first

    def inks(self) -> dict[str, str]:
        """Of the objects that now have the most evidence."""
        return dict(zip(self.trend[-1][1], INKS, strict=False)) if self.trend else {}

    def locations(self) -> Array:
        return np.vstack([np.empty((0, 3)), *(each["location"] for each in self.percepts)])

    def subject(self) -> Array:
        """Points that a picture should take in: what it attends to, or else all that there is."""
        if len(points := self.locations()):
            return points
        if self.room and self.room.parts:
            return np.vstack([*self.room.things.values(), *(p[:3, 3] for _, p in self.room.parts)])
        return np.zeros((1, 3)) if self.room is None else self.room.size[None] * (0.5, 0.5, 0)


class Film:
    """The latest shots. Each step with news gets one; other steps only as time allows."""

    def __init__(self) -> None:
        self.shots: deque[Shot] = deque([Shot()], maxlen=FILM)
        self.count = 1  # of the shots ever taken
        self.every_step = False
        self._next = Shot()  # what has been gathered for the next shot
        self._frame: CameraReading | None = None
        self._news: object = None
        self._names: list[str | None] = []
        self._subject: object = None
        self._last_view: object = None
        self._free: deque[TouchReading] = deque(maxlen=BASELINE)
        self._due = 0.0

    def begin(self, env: "Environment | None") -> None:
        """A new scene, or the same one after a change by hand."""
        self._next = Shot(self._next.tick, results=self._next.results, room=Room.of(env))
        self._frame = None
        self._free.clear()
        self._keep(self._next)

    def add(self, moment: Moment, ai: AI, env: "Environment | None") -> None:
        began, shot = time.perf_counter(), self._next._replace(tick=self._next.tick + 1)
        news = moment.steps, moment.views and moment.views[-1], len(moment.contacts)
        fresh = bool(ai.body and (moment.results or news != self._news))
        # A camera with no body gives Results for every frame, and mostly the same ones.
        names = [result.object for result in moment.results]
        answered = bool(names and (ai.body or names != self._names))
        wanted = answered or self.every_step or began >= self._due - fresh * PERIOD
        self._news, self._names = news, names
        for reading in moment.readings:
            if isinstance(reading, CameraReading):
                self._frame = reading
            elif isinstance(reading, TouchReading):
                shot = self._feeling(shot, reading, moment)
        for knocks in (each.knocks for each in moment.contacts if len(each.knocks)):
            shot = shot._replace(knock=knocks["sound"][-1])
        if fresh or (wanted and not ai.body):
            shot = self._thinking(shot, moment, ai)
        self._next = shot
        if wanted:
            sight = Sight.of(self._frame) if self._frame else shot.sight
            self._frame, self._next = None, shot._replace(sight=sight)
            status, room = _status(moment, ai), Room.of(env)
            self._keep(self._next._replace(status=status, goal=moment.goal, room=room))
            self._due = began + PERIOD + (time.perf_counter() - began) / SHARE

    def _keep(self, shot: Shot) -> None:
        self.shots.append(shot)
        self.count += 1

    def _feeling(self, shot: Shot, reading: TouchReading, moment: Moment) -> Shot:
        if not any(len(each.surface) for each in moment.contacts):
            self._free.append(reading)
        elif self._free and len(self._free[0].forces) == len(reading.forces):
            loads = np.nan_to_num(reading.forces - self._free[0].forces)
            return shot._replace(touch=Touch(reading, loads * (loads > PRESSED * reading.noise)))
        if shot.touch:
            return shot
        return shot._replace(touch=Touch(reading, np.zeros(len(reading.forces))))

    def _thinking(self, shot: Shot, moment: Moment, ai: AI) -> Shot:
        thoughts, trend = moment.thoughts(), shot.trend
        views = moment.views and moment.views[-1]
        if ai.body and not (thoughts or moment.results or (views and views is not self._last_view)):
            return shot  # the last answer stays on show
        if ai.body and moment.subject is not self._subject:
            trend = [(shot.tick - 1, {})]  # all start from no evidence
        self._subject, self._last_view = moment.subject, views
        leaders = sorted((each for t in thoughts for each in t.leaders), key=lambda e: -e.evidence)
        evidence: dict[str, float] = {}
        for leader in leaders:
            evidence.setdefault(leader.object, leader.evidence)
        if not (thoughts or ai.body):  # a track's evidence shows only in its confidence
            ranked = sorted(moment.results, key=lambda result: -result.confidence)
            evidence = {r.object: _nats(r.confidence) for r in ranked if r.object}
        shot = shot._replace(
            percepts=[*(view.surface for view in moment.views), *(t.trail for t in thoughts)],
            trend=[*trend[-TREND:], (shot.tick, evidence)],
            votes=[vote for thought in thoughts for vote in thought.votes],
            results=[*reversed(moment.results), *shot.results][:RECENT],
        )
        inks = shot.inks()
        ghosts = _answers(moment, inks) if moment.results else _guesses(thoughts, moment, inks)
        return shot._replace(ghosts=ghosts)


def top_of(points: Array) -> Array:
    """Where a label goes."""
    return np.append((points.min(0) + points.max(0))[:2] / 2, points[:, 2].max())


def _status(moment: Moment, ai: AI) -> str:
    known = f"{len(ai.memory)} known"
    if not ai.body:
        return f"{len(moment.results)} in view | {known}"
    if moment.results:
        return f"Result: {moment.results[0].object or 'unknown'} | {known}"
    return ai.status


def _nats(confidence: float) -> float:
    return float(np.clip(logit(confidence), -CERTAIN, CERTAIN))


def _answers(moment: Moment, inks: Mapping[str, str]) -> list[Ghost]:
    return [
        Ghost(name, moment.memory[name], r.pose, inks.get(name, ink), f"{name} {r.confidence:.0%}")
        for r, ink in zip(moment.results, cycle(INKS))
        if (name := r.object) and name in moment.memory and r.pose is not None
    ]


def _guesses(thoughts: Sequence[Thought], moment: Moment, inks: Mapping[str, str]) -> list[Ghost]:
    return [
        Ghost(name, moment.memory[name], pose, inks[name], "" if rank else f"{name}?")
        for thought in thoughts
        for rank, (name, evidence, pose) in enumerate(thought.leaders)
        if pose is not None and name in inks and name in moment.memory
        if evidence > max(thought.leaders[0].evidence, 0) - RIVAL
    ]
