"""Learning and recognising from files: what `monty learn` and `monty recognize` do."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.inputs import Input, Kind, find_inputs, name_inputs
from monty_ros.components.settings import config, data_directory
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.geometry import invert
from monty_ros.progress import Progress, quietly
from monty_ros.warmup import warm_eye, warm_mind

Paths = str | Path | Iterable[str | Path]

# A mesh is recognised as a good sensor would feel it: a model is never as exact as its scan.
MESH_PERCEPTS = 500
MESH_NOISE = {"location_noise": 0.002, "normal_noise": math.radians(5), "colour_noise": 0.1}


def default_memory() -> Path:
    return data_directory() / "memory.monty"


def learn(
    inputs: Paths,
    model: str | Path | None = None,
    name: str | None = None,
    units: str | None = None,
    progress: Progress = quietly,
) -> list[str]:
    """Add objects to a .monty file, all of them or none, and return their names."""
    lessons: dict[str, list[Input]] = {}
    for found in name_inputs(_listed(inputs), name):
        if found.kind is Kind.SCENE:
            raise MontyError(f"{found.source}: a scene can be recognised, but not learned from.")
        lessons.setdefault(found.name, []).append(found)
    ai, path = AI(), Path(model or default_memory())
    store.check_writable(path)
    if path.exists() and path.stat().st_size and lessons.keys() & store.names(path):
        ai.load(path)  # for what is known of these objects by other senses
    for own_name, parts in progress(lessons.items(), "Learning"):
        ai.learn(own_name, Percepts.join([_read(part, units) for part in parts]))
    store.save(path, {name: ai.memory[name] for name in lessons}, f"learn {', '.join(lessons)}")
    return list(lessons)


def recognize(
    inputs: Paths,
    model: str | Path | None = None,
    masks: bool = False,
    units: str | None = None,
    progress: Progress = quietly,
) -> Iterator[Result]:
    """A Result for each file, and for each object in each frame of a scene."""
    found = find_inputs(_listed(inputs))
    ai = AI().load(model or default_memory())
    warm_mind(ai)
    for each in progress(found, "Recognising"):
        if each.kind is Kind.SCENE:
            yield from _recognize_scene(ai, each, masks, progress)
        else:
            percepts = _read(each, units)
            result = (_recognize_mesh if each.kind is Kind.MESH else AI.recognize)(ai, percepts)
            yield replace(result, source=each.source)


def _recognize_scene(ai: AI, scene: Input, masks: bool, progress: Progress) -> Iterator[Result]:
    from monty_ros.bodies.recordings.bop import read_scene

    frames = read_scene(scene.path, masks)
    warm_eye()
    for frame, reading in progress(frames, scene.source):
        for action in ai.step([reading]):
            if isinstance(action, Result):
                yield replace(action, source=scene.source, frame=frame, frame_id=reading.frame_id)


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


def _read(found: Input, units: str | None) -> Percepts:
    """Readers are imported only when needed, as some take longer to load than a recognition."""
    if found.kind is Kind.MESH:
        from monty_ros.bodies.recordings.meshes import read_mesh
        from monty_ros.senses.scan import scan

        return scan(read_mesh(found.path, units))
    if found.kind is Kind.SOUND:
        from monty_ros.bodies.recordings.wav import read_wav
        from monty_ros.senses.sound import SoundSensorModule

        _, sounds = SoundSensorModule().hear(read_wav(found.path))
        if not len(sounds):
            raise MontyError(f"{found.path}: no knock can be heard in it. Knock harder, or nearer.")
        return Percepts.of_sounds(sounds)
    from monty_ros.bodies.recordings.percept_files import read_percepts

    names = "location_noise", "normal_noise_degrees", "hsv_noise"
    noise = {name: config(f"percept_files.{name}") for name in names}
    if min(noise.values()) <= 0:
        raise MontyError(f"No sensor is exact: set percept_files' noise above 0, not {noise}.")
    return read_percepts(found.path, **noise)


def _listed(inputs: Paths) -> Sequence[str | Path]:
    return [inputs] if isinstance(inputs, str | Path) else list(inputs)
