"""What makes a recorded run repeatable: each tick's readings to the last bit, and its movements.

Standard messages round poses to quaternions and forces to 32 bits, which is enough to change a
close decision. So a tick has its small fields again, as JSON, and points to its images and sound.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from monty_ros import readings
from monty_ros.actions import Action, Result
from monty_ros.codecs.streams import bulk_topics
from monty_ros.components.resources import URDF
from monty_ros.errors import MontyError
from monty_ros.motor.rig import Rig
from monty_ros.readings import Intrinsics, Reading

TOLERANCE = 1e-4  # radians or metres, between two movements that are the same


def describe(reading: Reading, counts: Mapping[str, int]) -> dict[str, Any]:
    """`counts` are of the messages on each topic, with this reading's the last."""
    topics, described = bulk_topics(reading.sensor), {}
    for field in fields(reading):
        value = getattr(reading, field.name)
        if field.name in topics and value is not None:
            value = {"message": counts[topics[field.name]] - 1}
        described[field.name] = None if field.name == "masks" else value
    return {"kind": type(reading).__name__, "fields": described}


def to_json(value: Any) -> Any:
    """For what the json module cannot write itself."""
    if isinstance(value, np.ndarray):
        return {"array": value.tolist(), "dtype": value.dtype.str}
    return value.item()


def from_json(value: dict[str, Any]) -> Any:
    if value.keys() == {"array", "dtype"}:
        return np.array(value["array"], np.dtype(value["dtype"][:3]))
    return value


def restore_rig(settings: dict[str, Any]) -> Rig:
    """A built-in URDF lies elsewhere on another machine."""
    if (urdf := settings["urdf"]) and not Path(urdf).is_file():
        if not (built_in := URDF / Path(urdf).name).is_file():
            raise MontyError(f"its rig's URDF is no longer at {urdf}. Give the rig with --robot.")
        settings = settings | {"urdf": str(built_in)}
    return _rebuild(Rig, settings)


def restore(described: dict[str, Any], fetch: Callable[[str, str, int], Any]) -> Reading:
    """`fetch` takes a large field's name, its topic and a message's number."""
    given = dict(described["fields"])
    topics = bulk_topics(given["sensor"])
    for name, value in given.items():
        if name in topics and value is not None:
            given[name] = fetch(name, topics[name], value["message"])
        elif name == "intrinsics":
            given[name] = Intrinsics(*value)
    kinds = {kind.__name__: kind for kind in readings.Reading.__subclasses__()}
    return kinds[described["kind"]](**given)


def movements(actions: Iterable[Action]) -> list[tuple[str, list[float]]]:
    """Each action but the Results, as its kind and its numbers."""
    return [
        (type(action).__name__, [n for value in vars(action).values() for n in _numbers(value)])
        for action in actions
        if not isinstance(action, Result)
    ]


def same_movements(ours: list[Any], theirs: list[Any]) -> bool:
    return [(kind, len(numbers)) for kind, numbers in ours] == [
        (kind, len(numbers)) for kind, numbers in theirs
    ] and all(
        np.allclose(a, b, 0, TOLERANCE, equal_nan=True)
        for (_, a), (_, b) in zip(ours, theirs, strict=True)
    )


def _rebuild(kind: Any, value: Any) -> Any:
    """A dataclass, from what `asdict` and JSON made of it."""
    if isinstance(value, list):
        return tuple(value)
    kinds: list[Any] = [each for each in (kind, *get_args(kind)) if is_dataclass(each)]
    if value is None or not kinds:
        return value
    known = {field.name: field.type for field in fields(kinds[0])}
    return kinds[0](**{name: _rebuild(known[name], each) for name, each in value.items()})


def _numbers(value: Any) -> list[float]:
    array = np.ravel([*value.values()] if isinstance(value, dict) else value)
    return array.astype(float).tolist() if array.dtype.kind in "fiu" else []
