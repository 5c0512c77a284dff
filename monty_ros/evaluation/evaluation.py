"""What an evaluation found: plain data, for reports, files and gates to be made from."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from monty_ros.actions import Result
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.evaluation.labels import Label
from monty_ros.evaluation.scoring import ALIGNED_DEGREES, Outcome, average
from monty_ros.geometry import Array, transform

SAME_PLACE = 0.08  # metres between the middles of two objects, if one was taken for the other


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One frame of a recording, or one input that is a single object."""

    source: str
    frame: int | None
    stamp: float  # seconds on the recording's clock
    eye: Array  # the camera's pose, in the frame that its Results and labels are in
    latency: float  # seconds of wall time from the decoded frame to its last Result
    labelled: bool
    outcomes: Sequence[Outcome]


@dataclass(frozen=True)
class Summary:
    """A share or an average of nothing is None."""

    frames: int
    labelled_frames: int
    objects: int  # sightings of known objects that are half visible
    found: int
    misplaced: int
    missed: int
    false_names: int
    strangers: int  # sightings of labelled objects that are not in the memory
    accuracy: float | None  # the share of the objects that were found
    precision: float | None  # the share of the names given that found an object
    within_10_degrees: int  # this and the next two are of those found
    mean_adds_mm: float | None
    median_rotation_degrees: float | None
    median_time_to_answer_ms: float | None  # from an object's coming into view until it is found
    median_latency_ms: float | None
    p95_latency_ms: float | None
    mean_cpu_ms: float | None  # of a Result
    median_steps: float | None  # of a Result that names something


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: str  # the memory's file
    memory: Mapping[str, ObjectModel]
    trials: Sequence[Trial]
    recordings: Mapping[str, Recording]  # by source
    faults: Sequence[str] = ()  # why the inputs are partial
    absent_frames: int = 0  # that have labels, but are in no recording

    @property
    def inputs(self) -> list[str]:
        return [*dict.fromkeys([*self.recordings, *(trial.source for trial in self.trials)])]

    def outcomes(self) -> Iterator[tuple[Trial, Outcome]]:
        return ((trial, outcome) for trial in self.trials for outcome in trial.outcomes)

    def frame(self, trial: Trial) -> Frame:
        """Decode a trial's frame again."""
        if trial.frame is None:
            raise MontyError(f"{trial.source} is no recording, and has no frames.")
        return next(self.recordings[trial.source].read([trial.frame]))

    @property
    def doubts(self) -> list[str]:
        """Why its figures may not mean what they seem to."""
        if not self.summary.labelled_frames:
            return ["There is no truth for these inputs, so only times are measured. Give --truth."]
        labels = [o.truth for _, o in self.outcomes() if o.truth]
        strangers = {label.name for label in labels if not label.known}
        unseen = {label.name for label in labels} - {each.name for each in labels if each.expected}
        scored = {trial.source for trial in self.trials if trial.labelled}
        doubts = {
            "Inputs that have no truth, so not scored": ", ".join(
                source for source in self.inputs if source not in scored
            ),
            "Not in the memory, so not expected": ", ".join(sorted(strangers)),
            "Never half in view at the true pose, so not expected": ", ".join(
                sorted(unseen - strangers)
            ),
            "Labelled frames that the inputs do not have": self.absent_frames,
        }
        return [f"{doubt}: {which}." for doubt, which in doubts.items() if which]

    @cached_property
    def summary(self) -> Summary:
        outcomes = [outcome for _, outcome in self.outcomes()]
        tally = Counter(outcome.verdict for outcome in outcomes)
        found, misplaced = tally["found"], tally["misplaced"]
        objects, named = found + misplaced + tally["missed"], found + misplaced + tally["false"]
        errors = [o.error for o in outcomes if o.verdict == "found" and o.error]
        turns = [error.degrees for error in errors if not math.isnan(error.degrees)]
        latencies = [1000 * trial.latency for trial in self.trials]
        return Summary(
            frames=len(self.trials),
            labelled_frames=sum(trial.labelled for trial in self.trials),
            objects=objects,
            found=found,
            misplaced=misplaced,
            missed=tally["missed"],
            false_names=tally["false"],
            strangers=tally["stranger"],
            accuracy=found / objects if objects else None,
            precision=found / named if named else None,
            within_10_degrees=sum(turn < ALIGNED_DEGREES for turn in turns),
            mean_adds_mm=average([error.adds_mm for error in errors]),
            median_rotation_degrees=average(turns, np.median),
            median_time_to_answer_ms=average(
                [1000 * seconds for seconds in self.times_to_answer().values()], np.median
            ),
            median_latency_ms=average(latencies, np.median),
            p95_latency_ms=average(latencies, lambda values: np.percentile(values, 95)),
            mean_cpu_ms=average([1000 * o.result.cpu_seconds for o in outcomes if o.result]),
            median_steps=average(
                [o.result.steps for o in outcomes if o.result and o.result.object], np.median
            ),
        )

    def times_to_answer(self) -> dict[tuple[str, str], float]:
        """Seconds, by source and name, for the objects that were ever found."""
        appeared: dict[tuple[str, str], float] = {}
        times: dict[tuple[str, str], float] = {}
        for trial, (verdict, truth, *_) in self.outcomes():
            if truth and truth.expected:
                since = appeared.setdefault(key := (trial.source, truth.name), trial.stamp)
                if verdict == "found":
                    times.setdefault(key, max(trial.stamp - since, 0) + trial.latency)
        return times

    def confusions(self) -> Counter[tuple[str | None, str | None]]:
        """How often each true name got each answer. None is nothing there, or no name given."""
        counts: Counter[tuple[str | None, str | None]] = Counter()
        middle = cache(self._middle)
        for trial in self.trials:
            left, false = list[Label](), list[Result]()
            for verdict, label, result, error in trial.outcomes:
                # A right name that is far from its object was given to something else.
                astray = error is not None and error.adds_mm > 1000 * SAME_PLACE
                if result and (astray or verdict == "false"):
                    false.append(result)
                if label and (astray or not result):
                    left.append(label)
                elif label and verdict != "hidden":
                    counts[label.name, label.name] += 1
            for result in false:
                gaps = [
                    math.dist(
                        transform(label.pose, middle(label.name)),
                        transform(result.pose, middle(result.object)),
                    )
                    if label.pose is not None and result.pose is not None
                    else (0 if len(left) == len(false) == 1 else math.inf)
                    for label in left
                ]
                near = min(gaps, default=math.inf) < SAME_PLACE
                counts[left.pop(gaps.index(min(gaps))).name if near else None, result.object] += 1
            counts.update((label.name, None) for label in left if label.expected or not label.known)
        return counts

    def _middle(self, name: str | None) -> Array:
        """In the object's own frame. A stranger's is taken to be its origin."""
        points = self.memory[name].points["location"] if name and name in self.memory else ()
        return np.mean(points, axis=0) if len(points) else np.zeros(3)
