"""Scoring a running AI's Results as they come, against the twin that it is in.

The AI's names are its own. One that it learned while this watched stands for the thing that it was
learned from, and one that the twin also uses stands for that. Any other is judged by shape alone.
"""

import math
import re
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monty_ros.actions import Result
from monty_ros.agenda import Job
from monty_ros.ai import AI
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.bodies.recordings.meshes import sample_surface
from monty_ros.bodies.twin import catalogue
from monty_ros.bodies.twin.environment import Environment
from monty_ros.bodies.twin.things import Thing
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.evaluation.evaluation import Evaluation, Trial
from monty_ros.evaluation.labels import Label
from monty_ros.evaluation.scoring import SAMPLES, Outcome, PoseError, Verdict, judge, pose_error
from monty_ros.geometry import Array, invert, transform
from monty_ros.moments import Moment
from monty_ros.readings import CameraReading

SOURCE = "run"
MISTAKES = "false", "misplaced", "missed"
MAX_TRIALS = 10_000  # the newest are kept
MAX_FRAMES = 30  # of mistakes; the newest are kept
NEAR = 0.03  # metres from a thing, within which percepts are of it

Kind = tuple[str, bytes, str]  # what copies of one object share: name, shape and material


class Lesson(NamedTuple):
    kind: Kind
    offset: Array  # carries the thing's own frame into its model's


def twin_of(ai: AI) -> Environment | None:
    """The twin whose body an AI has, directly and not through drivers."""
    return getattr(ai.body, "environment", None)


class Scorekeeper:
    """With no twin, Results are kept and timed, but not judged."""

    def __init__(self, ai: AI, env: Environment | None = None) -> None:
        self.env = env
        self.trials: deque[Trial] = deque(maxlen=MAX_TRIALS)
        self._ai, self._names = ai, {*ai.memory}
        self._job: Job | None = None  # as of the last step, since a job's last Result ends it
        self._frame: CameraReading | None = None
        self._steps = 0
        self._frames: dict[int, Frame] = {}
        self._models: dict[str, ObjectModel] = {}  # also those since forgotten
        self._lessons: dict[str, Lesson] = {}
        self._by_shape: set[str] = set()
        self._surfaces: dict[bytes, KDTree] = {}
        ai.publisher.watchers.append(self._watch)

    @property
    def notes(self) -> list[str]:
        """How names were matched to the twin's."""
        own = (f"{n} is the {kind[0]}" for n, (kind, _) in self._lessons.items() if n != kind[0])
        notes = {
            "Learned in this run": ", ".join(own),
            "Judged by shape alone, as the twin has no such names, and never counted as missed": (
                ", ".join(sorted(self._by_shape))
            ),
        }
        return [f"{note}: {which}." for note, which in notes.items() if which]

    def evaluation(self) -> Evaluation:
        frames = dict(self._frames)
        recording = Recording(SOURCE, [*frames], lambda some: (frames[n] for n in some), True)
        models = self._models | dict(self._ai.memory)
        return Evaluation(str(self._ai.path or ""), models, [*self.trials], {SOURCE: recording})

    def close(self) -> None:
        self._ai.publisher.watchers.remove(self._watch)

    def _watch(self, moment: Moment) -> None:
        self._steps += 1
        for reading in moment.readings:
            if isinstance(reading, CameraReading):
                self._frame = reading
        if moment.results:
            self._keep(moment)
        self._names, self._job = {*moment.memory}, next(iter(self._ai.agenda.jobs), None)

    def _keep(self, moment: Moment) -> None:
        named = (result.object for result in moment.results if result.object in moment.memory)
        self._models |= {name: moment.memory[name] for name in named if name}
        env = self.env or twin_of(self._ai)
        judged = self._judge(moment.results[0], moment, env) if env and self._ai.body else None
        outcomes = judged or [Outcome("unlabelled", None, result) for result in moment.results]
        stamp, eye = (self._frame.stamp, self._frame.pose) if self._frame else (0.0, np.eye(4))
        seconds = sum(result.cpu_seconds for result in moment.results)
        self.trials.append(Trial(SOURCE, self._steps, stamp, eye, seconds, bool(judged), outcomes))
        if self._frame and any(outcome.verdict in MISTAKES for outcome in outcomes):
            self._frames = dict([*self._frames.items()][1 - MAX_FRAMES :])
            self._frames[self._steps] = Frame(SOURCE, self._steps, self._frame)

    def _judge(self, result: Result, moment: Moment, env: Environment) -> list[Outcome] | None:
        """None for a lesson, which is neither right nor wrong."""
        job = self._job or Job("explore")
        if job.verb == "find" and result.object is None:
            there = (t for t in env.objects.values() if self._stands_for(job.name, t, env))
            thing = next(there, None)
        else:
            thing = self._attended(moment, env)
        if thing is None:
            verdict: Verdict = "false" if result.object else "unknown"
            return None if job.verb == "learn" else [Outcome(verdict, None, result)]
        names = [name for name in self._names if self._stands_for(name, thing, env)]
        answer, pose = result.object, result.pose
        if job.verb == "learn" or (answer and answer not in self._names):
            if answer and pose is not None:
                self._lessons[answer] = Lesson(_kind(thing), invert(pose) @ thing.pose)
            if job.verb == "learn" or not names:
                return None
            # It knew the thing, and yet took it for a new one.
            return [
                Outcome("missed", self._label(min(names), thing)),
                Outcome("unlabelled", None, result),
            ]
        if answer and pose is not None and self._stands_for(answer, thing, env) is None:
            self._by_shape.add(answer)
            names += [answer] * self._fits(answer, pose, thing)
        # A stranger's label must not match an answer that has been found to be wrong.
        label = Label(f"another {answer}" if answer == thing.name else thing.name, known=False)
        if names:
            label = self._label(answer if answer and answer in names else min(names), thing)
        outcomes = judge(
            [result],
            [label._replace(pose=thing.pose)],
            lambda name, _, reported: self._error(name, reported, thing),
        )
        return [each._replace(truth=each.truth and label) for each in outcomes]

    def _attended(self, moment: Moment, env: Environment) -> Thing | None:
        """The thing that the percepts lie on, whatever the AI made of them."""
        sensed = [view.surface for view in moment.views] or [t.trail for t in moment.thoughts()]
        points = np.vstack([np.empty((0, 3)), *(each["location"] for each in sensed)])
        points, gaps = points[:: 1 + len(points) // 200], {}
        for thing in env.objects.values() if len(points) else ():
            own, box = transform(invert(thing.pose), points), thing.solid.box
            if np.median(np.abs(own - own.clip(box.min(0), box.max(0))).max(1)) < NEAR:
                gaps[thing] = np.median(self._surface(thing).query(own)[0])
        return min(gaps, key=gaps.__getitem__, default=None)

    def _stands_for(self, name: str, thing: Thing, env: Environment) -> bool | None:
        """None if there is no telling."""
        kind = _kind(thing)
        if name in self._lessons:
            return self._lessons[name].kind == kind
        if name in env.objects:
            return _kind(env.objects[name]) == kind
        return name == kind[0] if {name, kind[0]} <= {*catalogue.NAMES} else None

    def _offset(self, name: str, thing: Thing) -> Array | None:
        if name in self._lessons:
            return self._lessons[name].offset
        return np.eye(4) if self._fits(name, thing.pose, thing) else None

    def _label(self, name: str, thing: Thing) -> Label:
        offset = self._offset(name, thing)
        return Label(name, None if offset is None else thing.pose @ invert(offset))

    def _error(self, name: str, pose: Array, thing: Thing) -> PoseError:
        if (offset := self._offset(name, thing)) is None:
            return PoseError(1000 * self._apart(name, pose, thing), math.nan)
        return pose_error(self._surface(thing), thing.pose, pose @ offset)

    def _fits(self, name: str, pose: Array, thing: Thing) -> bool:
        model = self._ai.memory.get(name, ObjectModel())
        return bool(len(model.points)) and self._apart(name, pose, thing) < model.spacing / 2

    def _apart(self, name: str, pose: Array, thing: Thing) -> float:
        """Metres from a model at a pose to the thing's surface, on average."""
        points = transform(invert(thing.pose) @ pose, self._ai.memory[name].points["location"])
        return float(np.mean(self._surface(thing).query(points)[0]))

    def _surface(self, thing: Thing) -> KDTree:
        if (digest := thing.solid.digest) not in self._surfaces:
            self._surfaces[digest] = KDTree(sample_surface(thing.solid.triangles, SAMPLES))
        return self._surfaces[digest]


def _kind(thing: Thing) -> Kind:
    return re.sub(r"_\d+$", "", thing.name), thing.solid.digest, thing.material
