"""Recognising inputs as `monty recognize` does, and scoring that: what `monty evaluate` does."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from monty_ros import files
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.bags.bag import Bag
from monty_ros.bodies.recordings.bags.player import Player
from monty_ros.bodies.recordings.frames import Frame, Recording
from monty_ros.bodies.recordings.inputs import RECORDINGS, Input, Kind, find_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.errors import MontyError
from monty_ros.evaluation.evaluation import Evaluation, Trial
from monty_ros.evaluation.labels import BOP_LABELS, Frames
from monty_ros.evaluation.scoring import Outcome, judge
from monty_ros.evaluation.truth import Truth
from monty_ros.evaluation.truth_files import Labels, labels_of, read_truth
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
    watch: Callable[[AI], object] | None = None,
) -> Evaluation:
    """Score against a truth file or, with none, a scene's BOP labels or what the twin recorded.

    `watch` is given the AI before it begins.
    """
    found = {os.path.realpath(each.path): each for each in find_inputs(listed(inputs))}.values()
    labels = read_truth(Path(truth)) if truth else None
    given = {each.path: _given(each, labels) for each in found}
    if truth and not any(given.values()):
        raise MontyError(f"{truth}: none of its labels is for these inputs. Check their source.")
    ai = AI().load(model := model or files.default_memory())
    warm_mind(ai)
    if watch:
        watch(ai)
    trials: list[Trial] = []
    recordings, absent = {}, 0
    for each in (each for each in found if each.kind in RECORDINGS):
        recording, bag = _open(each, masks, topics, start)
        recordings[each.source], frames = recording, given[each.path]
        trials += _frames(ai, recording, Truth(ai.memory, frames, bag), progress)
        absent += sum(n is not None and n not in recording.numbers for n in frames or ())
    if singles := [each.path for each in found if each.kind not in RECORDINGS]:
        results = files.recognize(singles, model, progress=progress)
        for path, result in zip(singles, results, strict=True):
            known = Truth(ai.memory, given[path])
            trials.append(_trial(str(path), None, [result], result.cpu_seconds, known))
    if truth and not any(trial.labelled for trial in trials):
        raise MontyError(f"{truth}: none of its labels is for a frame that these inputs have.")
    faults = [f"{name}: {fault}" for name, each in recordings.items() for fault in each.faults]
    return Evaluation(str(model), ai.memory, trials, recordings, faults, 0 if start else absent)


def _given(found: Input, labels: Labels | None) -> Frames | None:
    if labels is None and found.kind is Kind.SCENE and (found.path / BOP_LABELS).exists():
        labels = read_truth(found.path / BOP_LABELS)
    return None if labels is None else labels_of(str(found.path), labels)


def _open(
    found: Input, masks: bool, topics: Sequence[str], start: float
) -> tuple[Recording, Bag | None]:
    if found.kind is Kind.BAG and not masks:
        player = Player(found.source, topics)
        return player.recording(start), player.bag
    return open_recording(found.source, masks, topics, start), None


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
