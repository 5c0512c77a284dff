"""Saving and loading."""

import logging
import sqlite3
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from monty_ros.cortex.memory import Memory, Sighting
from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.names import check_name
from monty_ros.store import models, sightings, snapshots
from monty_ros.store.database import (
    explained,
    is_begun,
    reading,
    split_version,
    whole_file,
    writing,
)
from monty_ros.store.locks import Claim, check_unclaimed

log = logging.getLogger(__name__)


def load(path: str | Path) -> Memory:
    """The latest version, or that of house.monty@tag. A damaged object is named, and left out."""
    file, version = split_version(path)
    with reading(file) as database:
        objects = snapshots.listing(database, snapshots.find(database, version))
        memory = Memory(models.get_all(database, objects))
        memory.sightings = {n: seen for n, seen in sightings.get(database).items() if n in memory}
        memory.former = snapshots.last_provisional(database)
    for name in objects:
        if name not in memory:
            log.warning(
                "%s: the object %r is damaged, and was left out. Learn it again, or check out an "
                "earlier version of it.",
                *(path, name),
            )
    return memory


def names(path: str | Path) -> list[str]:
    return list(last_seen(path))


def last_seen(path: str | Path) -> dict[str, Sighting | None]:
    """For each object, in order of name."""
    file, version = split_version(path)
    with reading(file) as database:
        objects = snapshots.listing(database, snapshots.find(database, version))
        seen = sightings.get(database)
    return {name: seen.get(name) for name in objects}


def save(
    path: str | Path,
    changed: Mapping[str, ObjectModel],
    message: str = "",
    taught: bool = True,
    *,
    forgotten: Collection[str] = (),
    seen: Mapping[str, Sighting] | None = None,
    claim: Claim | None = None,
) -> int:
    """Add a snapshot of the latest one's objects and these, if that differs. Returns its id."""
    if len({check_name(name) for name in changed}) < len(changed):
        raise MontyError("Two names differ only in how an accent is spelled. Rename one.")
    with writing(path, create=True, claimed=claim is not None) as database:
        objects = {n: m for n, m in snapshots.current(database).items() if n not in forgotten}
        objects |= {check_name(name): models.put(database, changed[name]) for name in changed}
        sightings.put(database, seen or {})
        return commit(database, objects, message, taught)


def commit(
    database: sqlite3.Connection, objects: snapshots.Listing, message: str, taught: bool = True
) -> int:
    snapshot = snapshots.add(database, objects, message, taught)
    sightings.drop_orphans(database, snapshot)
    if not taught:
        snapshots.thin(database)
    return snapshot


def check_writable(path: str | Path) -> None:
    """Fail as `save` would, before any long work. It changes nothing."""
    path = whole_file(path)
    with explained(path):
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()  # a save needs room for its journal
        check_unclaimed(path)
    if is_begun(path):
        with writing(path) as database:
            snapshots.current(database)


def claim(path: str | Path) -> Claim:
    """Become the file's only writer."""
    check_writable(path)
    with explained(Path(path)):
        return Claim(Path(path))
