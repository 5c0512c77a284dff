"""Snapshots: versions of a memory, each of which lists every object. They form one line."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from monty_ros.errors import MontyError
from monty_ros.names import MAX_LENGTH, check_name
from monty_ros.store.database import DAMAGED
from monty_ros.store.models import digest_of

MAX_OBJECTS = 2000
MAX_MESSAGE = 500  # characters kept
MAX_HISTORY = 100_000  # snapshots, and tags, that are listed

# Automatic snapshots that stay: the newest, and the last of each recent hour, day and week.
NEWEST = 10
PERIODS = {3600: 12, 86_400: 7, 604_800: 4}  # seconds, and how many of them

Listing = dict[str, str]  # each name's model digest


class Snapshot(NamedTuple):
    id: int
    time: float  # seconds since 1970
    message: str
    taught: bool  # by a user, rather than saved along the way
    tags: tuple[str, ...]


def newest_first(database: sqlite3.Connection) -> list[Snapshot]:
    tags = defaultdict(list)
    for name, snapshot in database.execute(
        "SELECT substr(CAST(name AS TEXT), 1, ?), CAST(snapshot AS INTEGER) FROM tags LIMIT ?",
        [MAX_LENGTH, MAX_HISTORY],
    ):
        tags[snapshot].append(name)
    rows = database.execute(
        "SELECT id, max(min(ifnull(CAST(time AS REAL), 0), 1e11), 0),"
        " ifnull(substr(CAST(message AS TEXT), 1, ?), ''), taught IS NOT 0"
        " FROM snapshots ORDER BY id DESC LIMIT ?",
        [MAX_MESSAGE, MAX_HISTORY],
    )
    return [Snapshot(n, at, text, bool(taught), (*tags[n],)) for n, at, text, taught in rows]


def find(database: sqlite3.Connection, version: str | int | None = None) -> int | None:
    """The snapshot of a tag or a number, by default the latest. A new file has none."""
    if version is None:
        latest: int | None = database.execute("SELECT max(id) FROM snapshots").fetchone()[0]
        return latest
    wanted, snapshots = check_name(str(version)), newest_first(database)
    for snapshot in snapshots:
        if wanted in (str(snapshot.id), *snapshot.tags):
            return snapshot.id
    raise MontyError(f"it has no version {wanted!r}. `monty memory log` lists those that it has.")


def listing(database: sqlite3.Connection, snapshot: int | None) -> Listing:
    if snapshot is None:
        if database.execute("SELECT 1 FROM objects LIMIT 1").fetchone():
            raise MontyError(DAMAGED)
        return {}
    row = database.execute("SELECT digest FROM snapshots WHERE id = ?", [snapshot]).fetchone()
    rows = database.execute(
        "SELECT substr(name, 1, ?), substr(model, 1, 64) FROM objects WHERE snapshot = ? LIMIT ?",
        [MAX_LENGTH, snapshot, MAX_OBJECTS],
    )
    objects = {str(name): str(digest) for name, digest in rows}
    if row is None or _digest(objects) != row[0]:
        raise MontyError(DAMAGED)
    return {check_name(name): objects[name] for name in sorted(objects)}


def current(database: sqlite3.Connection) -> Listing:
    return listing(database, find(database))


def last_provisional(database: sqlite3.Connection) -> set[str]:
    """The provisional name with the highest number in any version, if there is one."""
    (number,) = database.execute(
        "SELECT max(CAST(substr(name, 8, 9) AS INTEGER)) FROM objects WHERE length(name) < 14"
        " AND name GLOB 'object-[0-9]*' AND name NOT GLOB 'object-*[^0-9]*'"
    ).fetchone()
    return {f"object-{number}"} if number else set()


def add(database: sqlite3.Connection, objects: Listing, message: str, taught: bool = True) -> int:
    """Add a snapshot, unless the latest is the same. Returns its id."""
    if len(objects) > MAX_OBJECTS:
        raise MontyError(f"a memory holds at most {MAX_OBJECTS:,} objects. Start another.")
    same = database.execute(
        "SELECT id FROM snapshots WHERE id = ? AND digest = ?", [find(database), _digest(objects)]
    ).fetchone()
    if same:
        if taught:
            database.execute("UPDATE snapshots SET taught = 1 WHERE id = ? AND NOT taught", same)
        return int(same[0])
    text = message[:MAX_MESSAGE].encode(errors="replace").decode()  # it may quote a path
    snapshot = database.execute(
        "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?)",
        [time.time(), text, taught, _digest(objects)],
    ).lastrowid
    assert snapshot is not None
    rows = [(snapshot, name, digest) for name, digest in objects.items()]
    database.executemany("INSERT INTO objects VALUES (?, ?, ?)", rows)
    return snapshot


def thin(
    database: sqlite3.Connection, newest: int = NEWEST, periods: Mapping[int, int] = PERIODS
) -> int:
    """Drop automatic snapshots, and the models that only they had. Returns how many."""
    snapshots = newest_first(database)
    kept = {s.id for s in snapshots if s.taught or s.tags} | {s.id for s in snapshots[:newest]}
    # What a user's change replaced can always be checked out again.
    kept |= {older.id for newer, older in pairwise(snapshots) if newer.taught}
    for seconds, count in periods.items():
        last = {snapshot.time // seconds: snapshot.id for snapshot in reversed(snapshots)}
        kept |= {*sorted(last.values())[-count:]}
    if dropped := [(snapshot.id,) for snapshot in snapshots if snapshot.id not in kept]:
        database.executemany("DELETE FROM objects WHERE snapshot = ?", dropped)
        database.executemany("DELETE FROM snapshots WHERE id = ?", dropped)
        database.execute("DELETE FROM models WHERE digest NOT IN (SELECT model FROM objects)")
    return len(dropped)


def _digest(objects: Mapping[str, str]) -> str:
    return digest_of("".join(f"{objects[name]} {name}\n" for name in sorted(objects)).encode())
