"""Object models in the file. Each is kept once, under the digest of its data."""

import hashlib
import os
import sqlite3
from collections.abc import Mapping

from monty_ros.cortex.object_model import ObjectModel
from monty_ros.errors import MontyError
from monty_ros.store.codec import decode, encode

MAX_MODEL_BYTES = 1_000_000
# A few points far apart need a large index, and any number of names may share one model.
ALLOWANCE = 300_000_000  # bytes of memory that any file may need
SWELLING = 100  # and more, for each byte of its models


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def put(database: sqlite3.Connection, model: ObjectModel) -> str:
    data = encode(model.arrays())
    try:
        _unpack(data)
    except ValueError as error:
        raise MontyError(f"a model was not saved, as it could not be loaded: {error}.") from error
    digest = digest_of(data)
    database.execute(  # saving a model again mends a damaged copy of it
        "INSERT INTO models VALUES (?, ?)"
        " ON CONFLICT (digest) DO UPDATE SET data = excluded.data WHERE data != excluded.data",
        [digest, data],
    )
    return digest


def get(database: sqlite3.Connection, digest: str) -> ObjectModel | None:
    """None if it is damaged."""
    try:
        row = database.execute(
            "SELECT data FROM models"
            " WHERE digest = ? AND typeof(data) = 'blob' AND length(data) <= ?",
            [digest, MAX_MODEL_BYTES],
        ).fetchone()
        return _unpack(row[0]) if row and digest_of(row[0]) == digest else None
    except (ValueError, sqlite3.DatabaseError):
        return None


def get_all(database: sqlite3.Connection, objects: Mapping[str, str]) -> dict[str, ObjectModel]:
    """The sound ones. They are refused as soon as they would need too much memory to be used."""
    found: dict[str, ObjectModel | None] = {}
    models, need, allowed = {}, 0, ALLOWANCE
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for name, digest in objects.items():
        if digest not in found:
            model = found[digest] = get(database, digest)
            allowed += SWELLING * model.points.nbytes if model else 0
        if model := found[digest]:
            models[name], need = model, need + model.footprint
        if need > min(allowed, machine // 2):
            raise MontyError(
                f"its first {len(models)} objects alone could need {need // 10**6:,} MB of memory. "
                "Forget some with `monty memory forget`."
            )
    return models


def _unpack(data: bytes) -> ObjectModel:
    if len(data) > MAX_MODEL_BYTES:
        raise ValueError(f"it is over {MAX_MODEL_BYTES:,} bytes")
    return ObjectModel.from_arrays(decode(data))
