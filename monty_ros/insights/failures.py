"""An evaluation's mistakes, each with what is needed to see why."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from monty_ros.actions import Result
from monty_ros.evaluation.evaluation import SAME_PLACE, Evaluation, Trial
from monty_ros.evaluation.labels import Label
from monty_ros.evaluation.scoring import PoseError
from monty_ros.geometry import Array, invert, transform
from monty_ros.insights.portraits import close_up

TRUTH_INK, ANSWER_INK = "#2fe05a", "#ff3b30"


class Failure(NamedTuple):
    trial: Trial
    verdict: str
    truth: Label | None
    result: Result | None
    error: PoseError | None = None
    picture: Array | None = None

    @property
    def kind(self) -> tuple[object, ...]:
        names = self.truth and self.truth.name, self.result and self.result.object
        return self.trial.source, self.verdict, *names


def find_failures(evaluation: Evaluation) -> list[Failure]:
    """The first of each kind comes before the second of any, as a bag repeats its mistakes."""
    seen, ranked = Counter[object](), []
    for trial in evaluation.trials:
        for failure in _failures(evaluation, trial):
            seen[failure.kind] += 1
            ranked.append((seen[failure.kind], failure))
    return [failure for _, failure in sorted(ranked, key=lambda each: each[0])]


def illustrated(evaluation: Evaluation, failures: list[Failure]) -> Iterator[Failure]:
    """With a picture, where its frame is to be had."""
    for trial, some in groupby(failures, lambda failure: failure.trial):
        recording = evaluation.recordings.get(trial.source)
        frame = evaluation.frame(trial) if recording and trial.frame in recording.numbers else None
        for failure in some:
            both = (failure.truth, TRUTH_INK), (failure.result, ANSWER_INK)
            placed = ((_points(evaluation, each), ink) for each, ink in both)
            marks = [(transform(invert(trial.eye), p), ink) for p, ink in placed if p is not None]
            yield failure._replace(picture=frame and close_up(frame.reading, marks))


def _failures(evaluation: Evaluation, trial: Trial) -> Iterator[Failure]:
    """A missed object and the false name that it was given are one failure."""
    left = [o.truth for o in trial.outcomes if o.truth and not o.result]
    unnamed = [o.result for o in trial.outcomes if o.verdict == "unknown" and o.result]
    for verdict, truth, result, error in trial.outcomes:
        if verdict == "misplaced":
            yield Failure(trial, verdict, truth, result, error)
        elif verdict == "false" and result:
            alone = len(trial.outcomes) == 2
            near = (i for i, each in enumerate(left) if alone or _meet(evaluation, each, result))
            at = next(near, None)
            yield Failure(trial, "false name", None if at is None else left.pop(at), result)
    for truth in (each for each in left if each.expected):
        # What names nothing has no pose, so it is matched by what it came close to saying.
        close = (r for r in unnamed if truth.name in (r.runner_up, *r.candidates))
        only = unnamed[0] if len(trial.outcomes) == 2 and unnamed else None
        yield Failure(trial, "missed", truth, next(close, only))


def _meet(evaluation: Evaluation, truth: Label, result: Result) -> bool:
    here, there = _points(evaluation, truth), _points(evaluation, result)
    if truth.pose is None or there is None:
        return False
    middle = truth.pose[:3, 3] if here is None else here.mean(0)
    return math.dist(middle, there.mean(0)) < SAME_PLACE


def _points(evaluation: Evaluation, posed: Label | Result | None) -> Array | None:
    name = posed.name if isinstance(posed, Label) else posed and posed.object
    model = evaluation.memory.get(name or "")
    if not (posed and model and len(model.points)) or posed.pose is None:
        return None
    return transform(posed.pose, model.points["location"])
