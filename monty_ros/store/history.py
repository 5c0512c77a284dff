"""A memory's history: looking into it, and changing it. A change only ever adds a snapshot."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from monty_ros.errors import MontyError
from monty_ros.names import check_among, check_name
from monty_ros.store import models, snapshots
from monty_ros.store.database import reading, split_version, writing
from monty_ros.store.memories import commit
from monty_ros.store.snapshots import Snapshot

Version = str | int  # a tag, or a snapshot's id


class Difference(NamedTuple):
    added: list[str]
    changed: list[str]
    renamed: dict[str, str]  # from the old name to the new
    forgotten: list[str]


def log(path: str | Path) -> list[Snapshot]:
    """The snapshots, newest first."""
    file, version = split_version(path)
    with reading(file) as database:
        last = snapshots.find(database, version) or 0
        return [each for each in snapshots.newest_first(database) if each.id <= last]


def tag(path: str | Path, name: str, version: Version | None = None) -> int:
    """Name a snapshot, by default the latest, which is then never thinned. Returns its id."""
    if (name := check_name(name)).isdecimal() or {"@", "/"} & {*name}:
        raise MontyError(f"A tag cannot be a number, or hold @ or /, as {name!r} does.")
    file, own = split_version(path)
    with writing(file) as database:
        snapshot = snapshots.find(database, own if version is None else version)
        database.execute("INSERT OR IGNORE INTO tags VALUES (?, ?)", [name, snapshot])
        if (tagged := snapshots.find(database, name)) != snapshot or snapshot is None:
            raise MontyError(f"{name!r} is already the tag of version {tagged}. Choose another.")
        return snapshot


def untag(path: str | Path, name: str) -> None:
    with writing(path) as database:
        if not database.execute("DELETE FROM tags WHERE name = ?", [check_name(name)]).rowcount:
            raise MontyError(f"it has no tag {name!r}. `monty memory log` lists those that it has.")


def checkout(path: str | Path, version: Version, names: Iterable[str] = ()) -> int:
    """Make an earlier version the latest, or only these objects of it."""
    with writing(path) as database:
        objects = snapshots.listing(database, snapshots.find(database, version))
        if chosen := [check_among(name, objects) for name in _listed(names)]:
            objects = snapshots.current(database) | {name: objects[name] for name in chosen}
        return commit(database, objects, " ".join(["checkout", str(version), *chosen]))


def diff(path: str | Path, old: Version | None = None, new: Version | None = None) -> Difference:
    """What changed between two versions: by default the latest, and the one before it."""
    file, own = split_version(path)
    with reading(file) as database:
        last = snapshots.find(database, own if new is None else new)
        if old is None:
            earlier = (each.id for each in snapshots.newest_first(database))
            first = next((number for number in earlier if number < (last or 0)), None)
        else:
            first = snapshots.find(database, old)
        before = {} if first is None else snapshots.listing(database, first)
        after = snapshots.listing(database, last)
    added, gone = [n for n in after if n not in before], [n for n in before if n not in after]
    arrivals = {after[name]: name for name in added}
    renamed = {name: arrivals.pop(before[name]) for name in gone if before[name] in arrivals}
    return Difference(
        sorted({*added} - {*renamed.values()}),
        [name for name in after if before.get(name, after[name]) != after[name]],
        renamed,
        [name for name in gone if name not in renamed],
    )


def rename(path: str | Path, old: str, new: str) -> int:
    with writing(path) as database:
        objects = snapshots.current(database)
        old, new = check_among(old, objects), check_name(new)
        if new in objects:
            raise MontyError(f"it already has an object {new!r}. Forget or rename that first.")
        objects[new] = objects.pop(old)
        database.execute("UPDATE OR REPLACE sightings SET name = ? WHERE name = ?", [new, old])
        return commit(database, objects, f"rename {old} to {new}")


def forget(path: str | Path, names: Iterable[str]) -> int:
    """Earlier versions still have them."""
    with writing(path) as database:
        objects = snapshots.current(database)
        gone = [check_among(name, objects) for name in _listed(names)]
        kept = {name: digest for name, digest in objects.items() if name not in gone}
        return commit(database, kept, f"forget {', '.join(gone)}")


def verify(path: str | Path) -> list[str]:
    """What is damaged, in every version. Nothing, if the file is whole."""
    with reading(split_version(path)[0]) as database:
        faults = _structure(database)
        checked: set[tuple[str, str]] = set()
        sound: dict[str, bool] = {}
        for snapshot in snapshots.newest_first(database):
            try:
                objects = snapshots.listing(database, snapshot.id)
            except (MontyError, sqlite3.DatabaseError):
                faults.append(f"The list of objects of version {snapshot.id} is damaged.")
                continue
            for name, digest in sorted(objects.items() - checked):
                if digest not in sound:
                    sound[digest] = models.get(database, digest) is not None
                if not sound[digest]:
                    faults.append(f"The object {name!r} is damaged in version {snapshot.id}.")
            checked = {*objects.items()}
    return faults


def prune(path: str | Path, keep: int = 1) -> int:
    """Drop all but the newest automatic snapshots, and shrink the file. Returns how many."""
    if not isinstance(keep, int) or keep < 1:
        raise MontyError(f"keep is a whole number, 1 or more, not {keep!r}.")
    with writing(path) as database:
        snapshots.current(database)  # if that is damaged, the earlier ones are needed
        dropped = snapshots.thin(database, keep, {})
        database.commit()
        database.execute("VACUUM")
    return dropped


def _structure(database: sqlite3.Connection) -> list[str]:
    try:
        whole = database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        whole = False
    return [] if whole else ["The file's own structure is damaged."]


def _listed(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names
