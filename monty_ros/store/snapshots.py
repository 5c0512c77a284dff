"""Saving and loading. A snapshot lists every object, and a model is kept once, by its digest."""

import hashlib
import sqlite3
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.names import MAX_LENGTH, check_name
from monty_ros.store.codec import decode, encode
from monty_ros.store.database import DAMAGED, explained, reading, writing

MAX_OBJECTS = 2000
MAX_MODEL_BYTES = 1_000_000
MAX_MESSAGE = 500  # characters kept
MAX_HISTORY = 100_000  # snapshots listed


class Snapshot(NamedTuple):
    id: int
    parent: int | None
    time: float  # seconds since 1970
    message: str
    taught: bool  # by a user, rather than saved along the way


def load(path: str | Path, snapshot: int | None = None) -> dict[str, ObjectModel]:
    """The models of a snapshot, by default the latest, in order of name."""
    with reading(Path(path)) as database:
        objects = _objects(database, _latest(database) if snapshot is None else snapshot)
        return {name: _model(database, name, digest) for name, digest in objects.items()}


def names(path: str | Path) -> list[str]:
    with reading(Path(path)) as database:
        return list(_objects(database, _latest(database)))


def history(path: str | Path) -> list[Snapshot]:
    """The snapshots, newest first."""
    with reading(Path(path)) as database:
        rows = database.execute(
            "SELECT id, CAST(parent AS INTEGER), CAST(time AS REAL),"
            " substr(CAST(message AS TEXT), 1, ?), taught = 1"
            " FROM snapshots ORDER BY id DESC LIMIT ?",
            [MAX_MESSAGE, MAX_HISTORY],
        )
        return [Snapshot._make([*row, bool(taught)]) for *row, taught in rows]


def save(
    path: str | Path, models: Mapping[str, ObjectModel], message: str = "", taught: bool = True
) -> int:
    """Add a snapshot of the latest one's objects and these, if that differs. Returns its id."""
    if len({check_name(name) for name in models}) < len(models):
        raise MontyError("Two names differ only in how an accent is spelled. Rename one.")
    with writing(Path(path)) as database:
        snapshot = _latest(database)
        before = _objects(database, snapshot)
        after = before | {check_name(name): _put(database, models[name]) for name in models}
        if len(after) > MAX_OBJECTS:
            raise MontyError(f"a memory holds at most {MAX_OBJECTS:,} objects. Start another.")
        if snapshot is None or after != before:
            text = message[:MAX_MESSAGE].encode(errors="replace").decode()  # it may quote a path
            (snapshot,) = database.execute(
                "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
                [snapshot, time.time(), text, taught, _listing_digest(after)],
            ).fetchone()
            rows = [(snapshot, name, digest) for name, digest in after.items()]
            database.executemany("INSERT INTO objects VALUES (?, ?, ?)", rows)
        database.commit()
    return snapshot


def check_writable(path: str | Path) -> None:
    """Fail as `save` would, before any long work. It changes nothing."""
    path = Path(path)
    with explained(path):
        exists = path.exists()
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()  # a save needs room for its journal
    if exists:
        with writing(path) as database:
            _objects(database, _latest(database))


def _latest(database: sqlite3.Connection) -> int | None:
    latest: int | None = database.execute("SELECT max(id) FROM snapshots").fetchone()[0]
    return latest


def _objects(database: sqlite3.Connection, snapshot: int | None) -> dict[str, str]:
    """Each name's model digest. No snapshot at all is a new file."""
    if snapshot is None:
        if database.execute("SELECT 1 FROM objects LIMIT 1").fetchone():
            raise MontyError(DAMAGED)
        return {}
    row = database.execute("SELECT digest FROM snapshots WHERE id = ?", [snapshot]).fetchone()
    if row is None:
        raise MontyError(f"it has no snapshot {snapshot}.")
    rows = database.execute(
        "SELECT substr(name, 1, ?), substr(model, 1, 64) FROM objects WHERE snapshot = ? LIMIT ?",
        [MAX_LENGTH, snapshot, MAX_OBJECTS],
    )
    objects = {str(name): str(digest) for name, digest in rows}
    if _listing_digest(objects) != row[0]:
        raise MontyError(DAMAGED)
    return {check_name(name): objects[name] for name in sorted(objects)}


def _put(database: sqlite3.Connection, model: ObjectModel) -> str:
    data = encode(model.arrays())
    try:
        _unpack(data)
    except ValueError as error:
        raise MontyError(f"a model was not saved, as it could not be loaded: {error}.") from error
    digest = _digest(data)
    database.execute(  # saving a model again mends a damaged copy of it
        "INSERT INTO models VALUES (?, ?)"
        " ON CONFLICT (digest) DO UPDATE SET data = excluded.data WHERE data != excluded.data",
        [digest, data],
    )
    return digest


def _model(database: sqlite3.Connection, name: str, digest: str) -> ObjectModel:
    try:
        row = database.execute(
            "SELECT data FROM models"
            " WHERE digest = ? AND typeof(data) = 'blob' AND length(data) <= ?",
            [digest, MAX_MODEL_BYTES],
        ).fetchone()
        if row is None or _digest(row[0]) != digest:
            raise ValueError("it is not what was saved")
        return _unpack(row[0])
    except (ValueError, sqlite3.DatabaseError) as error:
        raise MontyError(f"the object {name!r} is damaged: {error}. Learn it again.") from error


def _unpack(data: bytes) -> ObjectModel:
    if len(data) > MAX_MODEL_BYTES:
        raise ValueError(f"it is over {MAX_MODEL_BYTES:,} bytes")
    return ObjectModel.from_arrays(decode(data))


def _listing_digest(objects: Mapping[str, str]) -> str:
    return _digest("".join(f"{objects[name]} {name}\n" for name in sorted(objects)).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
