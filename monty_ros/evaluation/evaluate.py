"""Recognising inputs as `monty recognize` does, and scoring that: what `monty evaluate` does."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from uuid import UUID, uuid4

import numpy as np

from monty_ros import files
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.bodies.recordings.inputs import RECORDINGS, Input, Kind, find_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.components.cluster import spread
from monty_ros.components.settings import config
from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluation import Evaluation, Trial
from monty_ros.evaluation.labels import BOP_LABELS, Frames
from monty_ros.evaluation.scoring import Outcome, judge
from monty_ros.evaluation.truth import Truth
from monty_ros.evaluation.truth_files import Labels, check_sources, labels_of, read_truth
from monty_ros.loading import Paths, listed
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_mind


@dataclass(frozen=True, eq=False)
class Case:
    """One input and its truth, for any process to evaluate. So its paths are absolute."""

    found: Input
    labels: Frames | None
    options: tuple[bool, Sequence[str], float]  # masks, topics and start
    model: Path
    run: UUID  # the cases of one evaluation share an AI
    units: str | None

    @cached_property
    def recording(self) -> Recording:
        return open_recording(self.found.path, *self.options)

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (frame._replace(source=self.found.source) for frame in self.recording.read(numbers))


class Scored(NamedTuple):
    trials: list[Trial]
    numbers: Sequence[int] = ()  # this and the rest are a Recording's
    posed: bool = False
    faults: Sequence[str] = ()


def evaluate(
    inputs: Paths,
    model: str | Path | None = None,
    truth: str | Path | None = None,
    masks: bool = False,
    topics: Sequence[str] = (),
    start: float = 0.0,
    progress: Progress = quietly,
    watch: Callable[[AI], object] | None = None,
    units: str | None = None,
) -> Evaluation:
    """Score against a truth file or, with none, a scene's BOP labels or what the twin recorded.

    Inputs are shared out as the settings `cluster.*` say, unless there is a `watch` to be given
    the AI before it begins.
    """
    found = {os.path.realpath(each.path): each for each in find_inputs(listed(inputs))}.values()
    labels, model = read_truth(Path(truth)) if truth else None, model or files.default_memory()
    check_sources((str(each.path) for each in found), labels or {})
    common = (masks, topics, start), Path(model).absolute(), uuid4(), units
    cases = [Case(f._replace(path=f.path.absolute()), _given(f, labels), *common) for f in found]
    if truth and not any(case.labels for case in cases):
        raise MontyError(f"{truth}: none of its labels is for these inputs. Check their source.")
    ai = _recall(*common[1:3])
    try:
        if watch:
            watch(ai)
        if watch or (len(cases) == 1 and not config("cluster.address")):
            scored = [_score(case, progress) for case in cases]
        else:
            scored = [*progress(spread(_score, cases), "Evaluating", len(cases))]
    finally:
        _recall.cache_clear()
    trials = [trial for each in scored for trial in each.trials]
    if truth and not any(trial.labelled for trial in trials):
        raise MontyError(f"{truth}: none of its labels is for a frame that these inputs have.")
    recordings, absent = {}, 0
    for case, (_, numbers, posed, faults) in zip(cases, scored, strict=True):
        if case.found.kind in RECORDINGS:
            source = case.found.source
            recordings[source] = Recording(source, numbers, case.read, posed, [*faults])
            absent += sum(n is not None and n not in numbers for n in case.labels or ())
    faults = [f"{name}: {fault}" for name, each in recordings.items() for fault in each.faults]
    return Evaluation(str(model), ai.memory, trials, recordings, faults, 0 if start else absent)


def _given(found: Input, labels: Labels | None) -> Frames | None:
    if labels is None and found.kind is Kind.SCENE and (found.path / BOP_LABELS).exists():
        labels = read_truth(found.path / BOP_LABELS)
    return None if labels is None else labels_of(str(found.path), labels)


@lru_cache(maxsize=1)
def _recall(model: Path, _run: UUID) -> AI:
    warm_mind(ai := AI().load(model))
    return ai


def _score(case: Case, progress: Progress = quietly) -> Scored:
    ai, source = _recall(case.model, case.run), case.found.source
    if case.found.kind not in RECORDINGS:
        result = files.recognize_file(ai, case.found, case.units)
        known = Truth(ai.memory, case.labels)
        return Scored([_trial(source, None, [result], result.cpu_seconds, known)])
    recording = replace(case.recording, source=source, read=case.read)
    trials = _frames(ai, recording, Truth(ai.memory, case.labels, recording.bag), progress)
    return Scored(trials, recording.numbers, recording.posed, recording.faults)


def _frames(ai: AI, recording: Recording, truth: Truth, progress: Progress) -> list[Trial]:
    """A frame is scored once the next is asked for, so that one with no Results counts too."""
    trials: list[Trial] = []
    results: list[Result] = []

    def watched(numbers: Sequence[int]) -> Iterator[Frame]:
        for frame in recording.read(numbers):
            began = time.perf_counter()
            yield frame
            trials.append(_trial(frame.source, frame, results, time.perf_counter() - began, truth))
            results.clear()

    for result in files.recognize_recording(ai, replace(recording, read=watched), progress):
        results.append(result)
    # With no camera, its one Result is of no frame.
    return trials + [_trial(recording.source, None, [r], r.cpu_seconds, truth) for r in results]


def _trial(
    source: str, frame: Frame | None, results: Sequence[Result], latency: float, truth: Truth
) -> Trial:
    if (labels := truth.labels(frame)) is None:
        outcomes = [Outcome("unlabelled", None, result) for result in results]
    else:
        outcomes = judge(results, labels, truth.measure)
    number, stamp, eye = (
        (frame.number, frame.reading.stamp, frame.eye) if frame else (None, 0.0, np.eye(4))
    )
    return Trial(source, number, stamp, eye, latency, labels is not None, outcomes)
