"""Recognising inputs as `monty recognize` does, and scoring that: what `monty evaluate` does."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from monty_ros import files
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.bodies.recordings.inputs import RECORDINGS, Input, Kind, find_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluation import Evaluation, Trial
from monty_ros.evaluation.labels import BOP_LABELS, Labels, read_truth
from monty_ros.evaluation.scoring import Outcome, judge
from monty_ros.evaluation.truth import Truth
from monty_ros.loading import Paths, listed
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_mind


def evaluate(
    inputs: Paths,
    model: str | Path | None = None,
    truth: str | Path | None = None,
    masks: bool = False,
    topics: Sequence[str] = (),
    start: float = 0.0,
    progress: Progress = quietly,
) -> Evaluation:
    """Score against a truth file or, with none, a scene's BOP labels or what the twin recorded."""
    found, model = find_inputs(listed(inputs)), model or files.default_memory()
    labels = read_truth(Path(truth)) if truth else None
    ai = AI().load(model)
    warm_mind(ai)
    trials: list[Trial] = []
    recordings = {}
    for each in found:
        if each.kind in RECORDINGS:
            recording, known = _open(each, ai, labels, masks, topics, start)
            recordings[each.source] = recording
            trials += _frames(ai, recording, known, progress)
    if singles := [each.path for each in found if each.kind not in RECORDINGS]:
        for result in files.recognize(singles, model, progress=progress):
            known = Truth(source := result.source or "", ai.memory, labels, None)
            trials.append(_trial(source, None, [result], result.cpu_seconds, known))
    if truth and not any(trial.labelled for trial in trials):
        raise MontyError(f"{truth}: none of its labels is for these inputs and their frames.")
    faults = [f"{name}: {fault}" for name, each in recordings.items() for fault in each.faults]
    return Evaluation(str(model), ai.memory, trials, recordings, faults)


def _open(
    found: Input, ai: AI, labels: Labels | None, masks: bool, topics: Sequence[str], start: float
) -> tuple[Recording, Truth]:
    if found.kind is Kind.BAG and not masks:
        player = Player(found.source, topics)
        return player.recording(start), Truth(found.source, ai.memory, labels, player.bag)
    recording = open_recording(found.source, masks, topics, start)
    if labels is None and (found.path / BOP_LABELS).exists():
        labels = read_truth(found.path / BOP_LABELS)
    return recording, Truth(found.source, ai.memory, labels, None)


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
    return trials


def _trial(
    source: str, frame: Frame | None, results: Sequence[Result], latency: float, truth: Truth
) -> Trial:
    if (labels := truth.labels(frame)) is None:
        outcomes = [Outcome("unlabelled", None, result) for result in results]
    else:
        outcomes = judge(results, labels, truth.measure)
    where = (frame.number, frame.reading.stamp, frame.eye) if frame else (None, 0.0, np.eye(4))
    return Trial(source, *where, latency, labels is not None, outcomes)
