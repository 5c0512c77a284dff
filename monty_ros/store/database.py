"""The SQLite file: its schema, its transactions, and its failures in a user's words."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monty_ros.errors import MontyError
from monty_ros.store.locks import beside, check_unclaimed, turn_in

APPLICATION_ID = int.from_bytes(b"MNTY", "big")
FORMAT = 1
PATIENCE = 5.0  # seconds to wait for another process

# A file must have this very text and nothing more, so that it can bring no trigger or view.
SCHEMA = (
    "CREATE TABLE models (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " time REAL NOT NULL, message TEXT NOT NULL, taught INTEGER NOT NULL, digest TEXT NOT NULL)",
    "CREATE TABLE objects (snapshot INTEGER, name TEXT, model TEXT NOT NULL,"
    " PRIMARY KEY (snapshot, name)) WITHOUT ROWID",
    "CREATE TABLE tags (name TEXT PRIMARY KEY, snapshot INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE sightings (name TEXT PRIMARY KEY, time REAL NOT NULL, frame_id TEXT NOT NULL,"
    " pose BLOB NOT NULL) WITHOUT ROWID",
)

ABSENT = "there is no such memory. Make one with `monty learn`."
NOT_OURS = "it is not a .monty file. Check the path."
DAMAGED = "it is cut off or damaged. Restore it from a copy."
_CAUSES = {  # by SQLite's message, as Python 3.10 gives no error codes
    "not a database": NOT_OURS,
    "locked": "it is locked by another process. Try again when that has finished.",
    "readonly": "it or its folder is read-only. Copy it to where you can write.",
    "unable to open": "it cannot be opened. Check its permissions, and its folder's.",
    "disk is full": "the disk is full. Free some space; nothing saved earlier is lost.",
    "disk I/O": "the disk failed or is full. Nothing saved earlier is lost.",
}
_OS_CAUSES = {
    errno.EACCES: "it or its folder is read-only, or not yours. Check their permissions.",
    errno.EROFS: _CAUSES["readonly"],
    errno.ENOSPC: _CAUSES["disk is full"],
}


def split_version(path: str | Path) -> tuple[Path, str | None]:
    """house.monty@tag is a file and a version, unless a file has that whole name."""
    path = Path(path)
    name, _, version = path.name.rpartition("@")
    with explained(path):
        if name and not path.exists():
            file = path.parent / name
            if file.suffix == ".monty" or file.is_file():
                return file, version
    return path, None


def whole_file(path: str | Path) -> Path:
    file, version = split_version(path)
    if version is not None:
        raise MontyError(
            f"{path}: a version can only be read. Leave out @{version}, or go back to it with "
            "`monty memory checkout`."
        )
    return file


def is_begun(path: Path) -> bool:
    """An empty file, such as `mktemp` leaves, counts as none."""
    with explained(path):
        return path.exists() and not (path.is_file() and path.stat().st_size == 0)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    with explained(path):
        if not path.exists():
            raise MontyError(ABSENT)
        # A writer that was killed leaves a journal, and SQLite must undo its half-made change.
        with _connect(path, "rw" if beside(path, "journal").exists() else "ro") as database:
            database.execute("BEGIN")
            _check(database, path)
            yield database


@contextmanager
def writing(
    path: str | Path, create: bool = False, claimed: bool = False
) -> Iterator[sqlite3.Connection]:
    """One transaction. `claimed` says that the caller is the robot that has claimed the file."""
    path = whole_file(path)
    begun = is_begun(path)
    with explained(path):
        if not (begun or create):
            raise MontyError(ABSENT)
        with turn_in(path) as folder:
            if not claimed:
                check_unclaimed(path)
            if not is_begun(path):
                yield from _create(path.resolve(), folder)
                return
        with _connect(path, "rw") as database:
            database.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut
            database.execute("BEGIN IMMEDIATE")
            _check(database, path)
            yield database
            database.commit()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MontyError as error:
        raise MontyError(f"{path}: {error}") from error
    except OSError as error:
        cause = _OS_CAUSES.get(error.errno or 0, f"{error.strerror}. Check its folder.")
        raise MontyError(f"{path}: {cause}") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        cause = next((cause for sign, cause in _CAUSES.items() if sign in str(error)), DAMAGED)
        raise MontyError(f"{path}: {cause}") from error


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    if path.exists() and not path.is_file():
        raise MontyError(NOT_OURS)
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    with closing(
        sqlite3.connect(uri, timeout=PATIENCE, isolation_level=None, uri=True)
    ) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        database.execute("PRAGMA cell_size_check = ON")
        yield database


def _create(path: Path, folder: int) -> Iterator[sqlite3.Connection]:
    """A new file gets its name only once it is whole."""
    draft = beside(path, "new")
    for stale in draft, beside(path, "journal"):
        stale.unlink(missing_ok=True)
    try:
        with _connect(draft, "rwc") as database:
            database.execute("PRAGMA journal_mode = MEMORY")
            database.execute("BEGIN")
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT}")
            for statement in SCHEMA:
                database.execute(statement)
            yield database
            database.commit()
        draft.replace(path)
        os.fsync(folder)
    finally:
        draft.unlink(missing_ok=True)


def _check(database: sqlite3.Connection, path: Path) -> None:
    application, version, pages, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count", "page_size")
    )
    if application != APPLICATION_ID:
        raise MontyError(NOT_OURS)
    if version > FORMAT:
        raise MontyError(f"its format, {version}, is newer than {FORMAT}. Upgrade monty_ros.")
    schema = database.execute(
        "SELECT sql FROM sqlite_master WHERE sql NOT NULL LIMIT ?", [len(SCHEMA) + 2]
    )
    expected = {*SCHEMA, "CREATE TABLE sqlite_sequence(name,seq)"}
    whole = path.stat().st_size >= pages * page_size
    if version != FORMAT or not whole or {sql for (sql,) in schema} != expected:
        raise MontyError(DAMAGED)
