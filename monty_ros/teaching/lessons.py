"""Adding the objects in a user's inputs to a .monty file."""

from pathlib import Path

from monty_ros import store
from monty_ros.ai import AI
from monty_ros.bodies.recordings.inputs import Input, Kind, name_inputs
from monty_ros.cortex.percepts import Percepts
from monty_ros.errors import MontyError
from monty_ros.files import default_memory
from monty_ros.loading import Paths, listed, sense_file
from monty_ros.progress import Progress, quietly


def learn(
    inputs: Paths,
    model: str | Path | None = None,
    name: str | None = None,
    units: str | None = None,
    progress: Progress = quietly,
) -> list[str]:
    """Add objects to a .monty file, all of them or none, and return their names."""
    lessons: dict[str, list[Input]] = {}
    for found in name_inputs(listed(inputs), name):
        if found.kind is Kind.SCENE:
            raise MontyError(f"{found.source}: a scene can be recognised, but not learned from.")
        lessons.setdefault(found.name, []).append(found)
    ai, path = AI(), Path(model or default_memory())
    store.check_writable(path)
    if path.exists() and path.stat().st_size and lessons.keys() & store.names(path):
        ai.load(path)  # for what is known of these objects by other senses
    for own_name, parts in progress(lessons.items(), "Learning"):
        ai.learn(own_name, Percepts.join([sense_file(part, units) for part in parts]))
    store.save(path, {name: ai.memory[name] for name in lessons}, f"learn {', '.join(lessons)}")
    return list(lessons)
