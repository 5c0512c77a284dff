"""Merging another robot's memory into one's own, finding the objects that both have met."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monty_ros.cortex.memory import Memory
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.cortex.percepts import Percepts
from monty_ros.cortex.registration import grown, register, rings_otherwise, shortlist
from monty_ros.names import MAX_LENGTH, is_provisional, provisional_name
from monty_ros.progress import Progress, quietly
from monty_ros.store.codec import encode
from monty_ros.store.memories import claim, load, save
from monty_ros.store.snapshots import MAX_OBJECTS


class Merger(NamedTuple):
    """Each is from a name in the other memory to the name that it has now."""

    shared: dict[str, str]
    added: dict[str, str]


def merge(path: str | Path, other: str | Path, progress: Progress = quietly) -> Merger:
    """The other file is only read. A taught name beats a provisional one, and ours beats theirs.

    Things that were taught under two names are kept apart, however alike they look.
    """
    theirs, held = load(other), claim(path)
    try:
        ours = load(path)
        before, unmatched, merger = dict(ours), dict(ours), Merger({}, {})
        for name in progress(sorted(theirs, key=is_provisional), "Merging"):
            if twin := _join(ours, name, theirs[name], unmatched):
                if is_provisional(twin) and not is_provisional(name):
                    unmatched.pop(twin)
                    ours.rename(twin, twin := _free(name, ours, theirs))
                merger.shared[name] = twin
            else:
                merger.added[name] = new = _free(name, ours, theirs)
                ours[new] = theirs[name]
        changed = {name: model for name, model in ours.items() if model is not before.get(name)}
        forgotten, seen = before.keys() - ours.keys(), ours.sightings
        save(path, changed, f"merge {other}", forgotten=forgotten, seen=seen, claim=held)
    finally:
        held.release()
    return merger


def _join(ours: Memory, name: str, model: ObjectModel, among: dict[str, ObjectModel]) -> str | None:
    """Join a model to the one of ours that it is sure to be, and return that one's name."""
    if not is_provisional(name):
        spellings = {*_spellings(name)}
        among = {own: among[own] for own in among if own in spellings or is_provisional(own)}
    for own in sorted(among, key=lambda own: own != name):
        if among[own].spacing == model.spacing and _data(among[own]) == _data(model):
            return own
    if name in among and not (len(model.points) and len(ours[name].points)):  # one was only heard
        fuller, other = sorted([ours[name], model], key=lambda each: -len(each.points))
        had = {knock.tobytes() for knock in fuller.knocks}
        new = np.array([knock.tobytes() not in had for knock in other.knocks], bool)
        ours[name] = fuller.extended(Percepts(knocks=other.knocks[new]))
        return name
    names = [own for own in shortlist(among, model) if not rings_otherwise(ours[own], model)]
    fits = {own: fit for own in names if (fit := register(ours[own], model)).clean}
    taught = [own for own in fits if not is_provisional(own)]
    if not fits or len(taught) > 1:
        return None
    own = (taught or [*fits])[0]
    ours[own] = grown(ours[own], model, fits[own])
    return own


def _spellings(name: str) -> Iterator[str]:
    """What an object is called where another has its name."""
    return chain([name], (f"{name[: MAX_LENGTH - 7]} ({n})" for n in range(2, MAX_OBJECTS + 2)))


def _free(name: str, ours: Memory, theirs: Memory) -> str:
    if is_provisional(name):
        return provisional_name([*ours, *ours.former])
    return next(
        new for new in _spellings(name) if new not in ours and (new == name or new not in theirs)
    )


def _data(model: ObjectModel) -> bytes:
    return encode(model.arrays())
