"""The SQLite file: its schema, its transactions, and its failures in a user's words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monty_ros.errors import MontyError

APPLICATION_ID = int.from_bytes(b"MNTY", "big")
FORMAT = 1
PATIENCE = 5.0  # seconds to wait for another process

# A file must have this very text and nothing more, so that it can bring no trigger or view.
SCHEMA = (
    "CREATE TABLE models (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, parent INTEGER,"
    " time REAL NOT NULL, message TEXT NOT NULL, taught INTEGER NOT NULL, digest TEXT NOT NULL)",
    "CREATE TABLE objects (snapshot INTEGER, name TEXT, model TEXT NOT NULL,"
    " PRIMARY KEY (snapshot, name)) WITHOUT ROWID",
    "CREATE TABLE tags (name TEXT PRIMARY KEY, snapshot INTEGER NOT NULL) WITHOUT ROWID",
)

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


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    with explained(path):
        if not path.exists():
            raise MontyError("there is no such memory. Make one with `monty learn`.")
        # A writer that was killed leaves a journal, and SQLite must undo its half-made change.
        with _connect(path, "rw" if _journal(path).exists() else "ro") as database:
            database.execute("BEGIN")
            _check(database, path)
            yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """A transaction that is undone unless the caller commits it. An empty file counts as new."""
    with explained(path):
        new = not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _connect(path, "rwc") as database:
                database.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut
                database.execute("BEGIN IMMEDIATE")
                if path.stat().st_size == 0:
                    _create(database)
                else:
                    _check(database, path)
                yield database
        finally:
            if new and path.exists() and not path.stat().st_size and not _journal(path).exists():
                path.unlink()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MontyError as error:
        raise MontyError(f"{path}: {error}") from error
    except OSError as error:
        raise MontyError(f"{path}: {error.strerror}. Check its folder.") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        cause = next((cause for sign, cause in _CAUSES.items() if sign in str(error)), DAMAGED)
        raise MontyError(f"{path}: {cause}") from error


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    if path.exists() and not path.is_file():
        raise MontyError(NOT_OURS)
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    with closing(sqlite3.connect(uri, PATIENCE, isolation_level=None, uri=True)) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        database.execute("PRAGMA cell_size_check = ON")
        yield database


def _journal(path: Path) -> Path:
    return Path(f"{path.resolve()}-journal")


def _create(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in SCHEMA:
        database.execute(statement)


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
