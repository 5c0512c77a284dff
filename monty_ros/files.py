"""Learning and recognising from files: what `monty learn` and `monty recognize` do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from monty_ros import store
from monty_ros.actions import Result
from monty_ros.ai import AI
from monty_ros.bodies.recordings.inputs import Input, Kind, find_inputs, name_inputs
from monty_ros.components.settings import config
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.senses.sound import SoundSensorModule
from monty_ros.warmup import warm_eye, warm_mind

Paths = str | Path | Iterable[str | Path]
Progress = Callable[[Any, str], Iterable[Any]]  # wraps a sized iterable, with a label


def quietly(items: Any, label: str) -> Iterable[Any]:
    return iter(items)


def learn(
    inputs: Paths,
    model: str | Path,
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
    store.check_writable(model)
    ai = AI()
    if Path(model).exists() and Path(model).stat().st_size and lessons.keys() & store.names(model):
        ai.load(model)  # for what is known of these objects by other senses
    for own_name, parts in progress(lessons.items(), "Learning"):
        ai.learn(own_name, Percepts.join([_read(part, units) for part in parts]))
    store.save(model, {name: ai.memory[name] for name in lessons}, f"learn {', '.join(lessons)}")
    return list(lessons)


def recognize(
    inputs: Paths,
    model: str | Path,
    masks: bool = False,
    units: str | None = None,
    progress: Progress = quietly,
) -> Iterator[Result]:
    """A Result for each file, and for each object in each frame of a scene."""
    found = find_inputs(_listed(inputs))
    ai = AI().load(model)
    warm_mind(ai)
    if any(each.kind is Kind.SCENE for each in found):
        warm_eye()
    for each in progress(found, "Recognising"):
        if each.kind is Kind.SCENE:
            yield from _recognize_scene(ai, each, masks, progress)
        else:
            result = ai.recognize(_read(each, units))
            yield replace(result, source=each.source)


def _recognize_scene(ai: AI, scene: Input, masks: bool, progress: Progress) -> Iterator[Result]:
    from monty_ros.bodies.recordings.bop import read_scene

    for frame, reading in progress(read_scene(scene.path, masks), scene.source):
        for action in ai.step([reading]):
            if isinstance(action, Result):
                yield replace(action, source=scene.source, frame=frame, frame_id=reading.frame_id)


def _read(found: Input, units: str | None) -> Percepts:
    """Readers are imported only when needed, as some take longer to load than a recognition."""
    if found.kind is Kind.MESH:
        from monty_ros.bodies.recordings.meshes import read_mesh
        from monty_ros.senses.scan import scan

        return scan(read_mesh(found.path, units))
    if found.kind is Kind.SOUND:
        from monty_ros.bodies.recordings.wav import read_wav

        _, sounds = SoundSensorModule().hear(read_wav(found.path))
        if not len(sounds):
            raise MontyError(f"{found.path}: no knock can be heard in it. Knock harder, or nearer.")
        return Percepts.of_sounds(sounds)
    from monty_ros.bodies.recordings.percept_files import read_percepts

    names = "location_noise", "normal_noise_degrees", "hsv_noise"
    return read_percepts(found.path, *(config(f"percept_files.{name}") for name in names))


def _listed(inputs: Paths) -> Sequence[str | Path]:
    return [inputs] if isinstance(inputs, str | Path) else list(inputs)
