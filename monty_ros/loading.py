"""The percepts in a mesh, a percept file, a WAV or a bag that has no camera."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from pathlib import Path

from monty_ros.agents import Agent
from monty_ros.bodies.recordings.inputs import Input, Kind
from monty_ros.components.settings import config
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.observation import observe
from monty_ros.readings import Reading, TouchReading

Paths = str | Path | Iterable[str | Path]

MAX_CONTACTS = 1000  # touches and knocks, after which a recording is read no further


def sense_file(found: Input, units: str | None) -> Percepts:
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

    return read_percepts(found.path, **config("percept_files"))


def sense_contacts(
    source: str, readings: Iterable[Reading], agents: Sequence[Agent]
) -> tuple[Percepts, str]:
    """The touches and knocks among some readings, and the frame that the touches are in."""
    agents = deepcopy(agents)  # an ear and a finger adapt to a recording
    contacts, frame_id = list[Percepts](), "world"
    for reading in readings:
        contacts += observe(agents, [reading]).contacts
        frame_id = reading.frame_id if isinstance(reading, TouchReading) else frame_id
        if len(contacts) >= MAX_CONTACTS:
            break
    if not contacts:
        raise MontyError(f"{source}: it has no depth images, and no touch or knock is in it.")
    return Percepts.join(contacts), frame_id


def listed(inputs: Paths) -> Sequence[str | Path]:
    return [inputs] if isinstance(inputs, str | Path) else list(inputs)
