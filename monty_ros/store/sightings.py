"""Where and when each object was last seen. That is news, and has no versions."""

import sqlite3
from collections.abc import Mapping

import numpy as np

from monty_ros.cortex.memory import Sighting
from monty_ros.names import MAX_LENGTH
from monty_ros.store.snapshots import MAX_OBJECTS


def get(database: sqlite3.Connection) -> dict[str, Sighting]:
    """One that is damaged is left out, as it is only a hint."""
    rows = database.execute(
        "SELECT substr(name, 1, :length), time, substr(frame_id, 1, :length), pose FROM sightings"
        " WHERE typeof(pose) = 'blob' AND length(pose) = 96 AND time BETWEEN 0 AND 1e11"
        " LIMIT :count",
        {"length": MAX_LENGTH, "count": MAX_OBJECTS},
    )
    found = {}
    for name, time, frame_id, data in rows:
        pose = np.vstack([np.frombuffer(data, "<f8").reshape(3, 4), [0, 0, 0, 1]])
        if (np.abs(pose) < 1e6).all() and np.allclose(
            pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-3
        ):
            found[str(name)] = Sighting(pose, str(frame_id), float(time))
    return found


def put(database: sqlite3.Connection, sightings: Mapping[str, Sighting]) -> None:
    database.executemany(
        "INSERT INTO sightings VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE"
        " SET time = excluded.time, frame_id = excluded.frame_id, pose = excluded.pose"
        " WHERE time != excluded.time OR pose != excluded.pose",
        [
            (name, time, frame_id, pose[:3].astype("<f8").tobytes())
            for name, (pose, frame_id, time) in sightings.items()
        ],
    )


def drop_orphans(database: sqlite3.Connection, snapshot: int) -> None:
    database.execute(
        "DELETE FROM sightings WHERE name NOT IN (SELECT name FROM objects WHERE snapshot = ?)",
        [snapshot],
    )
