"""Adding the objects in a user's inputs to a .monty file."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from monty_ros import store
from monty_ros.agents import configured_agents
from monty_ros.bodies.recordings.frames import Recording
from monty_ros.bodies.recordings.inputs import RECORDINGS, Input, name_inputs
from monty_ros.bodies.recordings.recording import open_recording
from monty_ros.cortex.memory import Memory
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.files import default_memory
from monty_ros.geometry import Array, invert
from monty_ros.learner import learn_in_place, teach
from monty_ros.loading import Paths, listed, sense_contacts, sense_file
from monty_ros.progress import Progress, quietly
from monty_ros.teaching.choosing import Choice
from monty_ros.teaching.studies import Study, study

log = logging.getLogger(__name__)


def learn(
    inputs: Paths,
    model: str | Path | None = None,
    name: str | None = None,
    units: str | None = None,
    progress: Progress = quietly,
    *,
    at: Sequence[float] | None = None,
    box: Sequence[float] | None = None,
    frame: int | None = None,
    masks: bool = False,
    topics: Sequence[str] = (),
    tell: Callable[[str], object] = log.info,
) -> list[str]:
    """Add objects to a .monty file, all of them or none, and return their names.

    A mesh replaces the shape that its name had, and a recording extends it. In a recording, the
    object is the one `at` a pixel, in a `box`, or else at the centre, of one `frame` or the first.
    `tell` is told what was taken for the object.
    """
    found, choice = name_inputs(listed(inputs), name), Choice(at, box, frame)
    lessons: dict[str, list[Input]] = {}
    for each in found:
        lessons.setdefault(each.name, []).append(each)
    shown = {e.path: open_recording(e.source, masks, topics) for e in found if e.kind in RECORDINGS}
    pointed = any(part is not None for part in (at, box, frame))
    if not shown and (masks or topics or pointed):
        raise MontyError("--at, --box, --frame, --masks and --topic are for recordings.")
    if pointed and shown and all(recording.contacts for recording in shown.values()):
        raise MontyError("--at, --box and --frame need a recording that has depth images.")
    store.check_writable(path := Path(model or default_memory()))
    builds_on = store.is_begun(path) and (shown or lessons.keys() & store.names(path))
    memory = store.load(path) if builds_on else Memory()
    before = set(memory)
    for own_name, parts in progress(lessons.items(), "Learning"):
        if files := [sense_file(part, units) for part in parts if part.path not in shown]:
            teach(memory, own_name, Percepts.join(files))
        for recording in (shown[part.path] for part in parts if part.path in shown):
            if recording.contacts:
                teach(memory, own_name, _knocks(recording))
                continue
            studied = study(recording, choice, progress)
            learn_study(memory, own_name, studied)
            tell(_account(own_name, studied))
    taught, doubles = {name: memory[name] for name in lessons}, before - set(memory)
    store.save(path, taught, f"learn {', '.join(lessons)}", forgotten=doubles)
    return list(lessons)


def learn_study(memory: Memory, name: str, studied: Study) -> Array:
    """Start or extend a model. Returns its pose in the optical frame of the chosen picture."""
    try:
        return invert(studied.camera) @ learn_in_place(memory, name, studied.views)
    except MontyError as error:
        raise MontyError(f"{studied.source}: {error}") from None


def _knocks(recording: Recording) -> Percepts:
    """A few touches are no shape, so without a camera only the sound is learned."""
    assert recording.contacts
    heard = sense_contacts(recording.source, recording.contacts(), configured_agents())[0].knocks
    if not len(heard):
        raise MontyError(f"{recording.source}: it has no depth images or knocks to learn from.")
    return Percepts(knocks=heard)


def _account(name: str, studied: Study) -> str:
    location = Percepts.join(studied.views).surface["location"]
    size = " x ".join(f"{100 * side:.0f}" for side in np.ptp(location, axis=0))
    return (
        f"{studied.source}: {name} is what lies in the box {','.join(map(str, studied.box))} "
        f"of frame {studied.frame}. In {len(studied.views)} of its views, it spans {size} cm."
    )
