"""Recognising from files: what `monty recognize` does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.frames import Recording
from monty_ros.bodies.recordings.inputs import RECORDINGS, Input, Kind, find_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.components.settings import model_file
from monty_ros.cortex.percepts import Percepts
from monty_ros.geometry import invert
from monty_ros.loading import Paths, listed, sense_contacts, sense_file
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_eye, warm_mind

# A mesh is recognised as a good sensor would feel it: a model is never as exact as its scan.
MESH_PERCEPTS = 500
MESH_NOISE = {"location_noise": 0.002, "normal_noise": math.radians(5), "colour_noise": 0.1}


def default_memory() -> Path:
    return model_file()


def recognize(
    inputs: Paths,
    model: str | Path | None = None,
    masks: bool = False,
    units: str | None = None,
    progress: Progress = quietly,
    topics: Sequence[str] = (),
) -> Iterator[Result]:
    """A Result for each file, and for each object in each frame of a recording."""
    found = find_inputs(listed(inputs))
    ai = AI().load(model or default_memory())
    warm_mind(ai)
    for each in progress(found, "Recognising"):
        if each.kind in RECORDINGS:
            yield from recognize_recording(ai, open_recording(each.source, masks, topics), progress)
        else:
            yield recognize_file(ai, each, units)


def recognize_file(ai: AI, found: Input, units: str | None = None) -> Result:
    how = _recognize_mesh if found.kind is Kind.MESH else AI.recognize
    return replace(how(ai, sense_file(found, units)), source=found.source)


def recognize_recording(
    ai: AI, recording: Recording, progress: Progress = quietly
) -> Iterator[Result]:
    """A Result for each object in each frame, by an AI that has no body.

    A recording with no camera is of one object, which was touched or knocked on.
    """
    if recording.contacts:
        sensed = sense_contacts(recording.source, recording.contacts(), ai.agents)
        yield replace(ai.recognize(*sensed), source=recording.source)
        return
    warm_eye()
    ai.look_away()
    for frame in progress(recording, recording.source):
        yield from (frame.report(a) for a in ai.step([frame.reading]) if isinstance(a, Result))


def _recognize_mesh(ai: AI, scan: Percepts) -> Result:
    """A scan comes in raster order with no noise, so it is felt here and there instead."""
    percepts = scan[np.random.default_rng(0).permutation(len(scan))[:MESH_PERCEPTS]]
    for name, noise in MESH_NOISE.items():
        percepts.surface[name] = noise
    result = ai.recognize(percepts)
    if result.object is None or result.pose is None:
        return result
    # A mesh is whole, so it is not something that it merely fits a part of.
    model = ai.memory[result.object]
    size = np.ptp(scan.moved(invert(result.pose)).surface["location"], axis=0)
    slack = 1.5 * model.spacing + MESH_NOISE["location_noise"]
    if np.abs(size - np.ptp(model.points["location"], axis=0)).max() < slack:
        return result
    return Result(None, result.confidence, steps=result.steps, cpu_seconds=result.cpu_seconds)
